// One call in full. A call of a session is shown among the others, as one conversation.

import { useLayoutEffect, useMemo, useRef } from 'preact/hooks'
import { runPath } from '../api.ts'
import { cost, count } from '../format.ts'
import { useLoad } from '../hooks.ts'
import { Complaint } from '../parts.tsx'
import type { Call } from '../types.ts'
import { CallView } from './call.tsx'
import type { Run } from './state.ts'

function sessionTitle(calls: Call[]) {
  const unpriced = calls.some(({ usage }) => usage.unpriced)
  const spent = calls.reduce((sum, { usage }) => sum + (usage.cost ?? 0), 0)
  return `Session · ${count(calls.length, 'call')} · ${unpriced ? 'cost unknown' : cost(spent)}`
}

/** Changes whenever a call of the conversation does, or a new one follows. */
function versionOf(run: Run, ids: Set<number>) {
  const rows = [...run.rows.values()].filter(({ id, follows }) => ids.has(id) || ids.has(follows))
  return JSON.stringify([run.attempt, rows])
}

export function Conversation({ run, id }: { run: Run; id: number }) {
  const ids = useRef(new Set([id])).current
  const { data, problem } = useLoad<{ calls: Call[] }>(`${runPath(run.run)}/view/calls/${id}`, versionOf(run, ids))
  const calls = data?.calls ?? []
  for (const call of calls) ids.add(call.id)
  const session = calls.length > 1 || !!calls[0]?.request?.session
  useLayoutEffect(() => {
    if (calls[0]?.id !== id)
      document.getElementById(`shown-${id}`)?.scrollIntoView({ block: 'start', container: 'nearest' } as ScrollIntoViewOptions)
  }, [!!data])
  const shown = useMemo(
    () =>
      calls.map((call, i) => (
        <CallView key={call.id} run={run.run} call={call} before={calls[i - 1]} inSession={session} chosen={call.id === id} />
      )),
    [data],
  )
  return (
    <>
      <h2>{session ? sessionTitle(calls) : `Call ${id}`}</h2>
      <Complaint problem={problem} />
      {data || problem ? shown : <p class="muted">Loading…</p>}
    </>
  )
}
