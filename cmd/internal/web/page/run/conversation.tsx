// One call in full. A call of a session is shown among the others, as one conversation.

import { useLayoutEffect, useMemo, useRef } from 'preact/hooks'
import { attemptPath } from '../api.ts'
import { billed, count } from '../format.ts'
import { useLoad } from '../hooks.ts'
import { Complaint } from '../parts.tsx'
import type { Call } from '../types.ts'
import { CallView } from './call.tsx'
import type { Run } from './state.ts'

function sessionTitle(calls: Call[]) {
  const unpriced = calls.some(({ usage }) => usage.unpriced)
  const spent = calls.reduce((sum, { usage }) => sum + (usage.cost ?? 0), 0)
  const estimated = calls.some(({ usage }) => usage.estimated)
  const kind = calls.at(-1)?.fork ? 'Fork of a session' : 'Session'
  return `${kind} · ${count(calls.length, 'call')} · ${unpriced ? 'cost unknown' : billed({ costUsd: spent, estimated })}`
}

/** Changes whenever a call of the conversation does, a new one follows, or one may have been replaced. */
function versionOf(run: Run, ids: Set<number>) {
  const rows = [...run.rows.values()].filter(({ id, follows }) => ids.has(id) || ids.has(follows))
  const isOutdated = [...ids].some(id => !run.rows.has(id))
  return JSON.stringify([run.attempt, rows, isOutdated && [run.rows.size, run.status]])
}

export function Conversation({ run, id }: { run: Run; id: number }) {
  const ids = useRef(new Set([id])).current
  const { data, problem } = useLoad<{ calls: Call[] }>(attemptPath(run.address, `view/calls/${id}`), versionOf(run, ids))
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
        <CallView
          key={call.id}
          run={run.address}
          call={call}
          before={calls[i - 1]}
          inSession={session}
          chosen={call.id === id}
          approvals={run.approvals?.filter(approval => approval.call.id === call.id) ?? []}
        />
      )),
    [data, run.approvals],
  )
  return (
    <>
      <h2>{session ? sessionTitle(calls) : `Call ${id}`}</h2>
      <Complaint problem={problem} />
      {data || problem ? shown : <p class="muted">Loading…</p>}
    </>
  )
}
