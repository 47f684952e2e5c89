// What a call sent to its model, with the credentials blanked.

import { attemptPath } from '../api.ts'
import { clock } from '../format.ts'
import { useLoad } from '../hooks.ts'
import { Complaint, Section, Some } from '../parts.tsx'
import type { Call, Sent } from '../types.ts'
import { Source } from '../value.tsx'

export function Requests({ run, call }: { run: string; call: Call }) {
  const { data, problem } = useLoad<{ requests?: Sent[]; why?: string }>(
    attemptPath(run, `view/calls/${call.id}/requests`),
    `${call.state} ${call.transcript.length}`,
  )
  if (problem) return <Complaint problem={problem} />
  if (!data?.requests) return <p class="muted">{data?.why ?? 'Loading…'}</p>
  return (
    <Some of={data.requests}>
      {({ run: sender, time, head, body }, i) => (
        <Section
          key={i}
          open={i === 0}
          title={`request ${i + 1}, at ${clock(time)}${run.startsWith(sender) ? '' : ` by run ${sender}`}`}
        >
          <pre>{head}</pre>
          <Source value={body} />
        </Section>
      )}
    </Some>
  )
}
