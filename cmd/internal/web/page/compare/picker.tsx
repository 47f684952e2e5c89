// Chooses the run and the attempt of one side.

import { useState } from 'preact/hooks'
import { ago } from '../format.ts'
import { useLoad } from '../hooks.ts'
import type { RunList } from '../types.ts'
import type { Side } from './types.ts'

/** `reference` is as the address has it. `side` is what the server made of that, once it has answered. */
type PickerProps = { name: string; reference: string; side?: Side; onPick: (reference: string) => void }

export function Picker({ name, reference, side, onPick }: PickerProps) {
  const [search, setSearch] = useState('')
  const runs = useLoad<RunList>(`view/runs?${new URLSearchParams({ search })}`).data?.runs ?? []
  const [named, numbered] = reference.split('@')
  const run = side?.run ?? named
  const listed = runs.find(summary => summary.run === run)
  const attempts = side?.attempts ?? listed?.attempts ?? 1
  return (
    <fieldset class="card picker" id={`side-${name}`}>
      <legend class="badge">{name}</legend>
      <select name="run" aria-label={`Run ${name}`} value={run} onChange={event => onPick(event.currentTarget.value)}>
        {!listed && <option value={run}>{side ? `${side.workflow} · ${run}` : run || 'Choose a run'}</option>}
        {runs.map(({ run, workflow, status, updated }) => (
          <option key={run} value={run}>
            {workflow} · {run} · {status} · {ago(updated)}
          </option>
        ))}
      </select>
      <select
        name="attempt"
        aria-label={`Attempt of run ${name}`}
        value={side?.attempt ?? numbered ?? attempts}
        onChange={event => onPick(`${run}@${event.currentTarget.value}`)}
      >
        {Array.from({ length: attempts }, (_, i) => (
          <option key={i} value={i + 1}>
            attempt {i + 1}
          </option>
        ))}
      </select>
      <input
        type="search"
        placeholder="Narrow the list"
        aria-label={`List for ${name} only the runs with these words`}
        value={search}
        onInput={event => setSearch(event.currentTarget.value)}
      />
    </fieldset>
  )
}
