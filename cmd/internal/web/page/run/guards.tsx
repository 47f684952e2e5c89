// The tool calls that were refused, and those that a person was asked to approve.

import { asText, count } from '../format.ts'
import { callLink } from '../links.ts'
import { Card, Some } from '../parts.tsx'
import type { Approval } from '../types.ts'
import type { Run } from './state.ts'

const verdicts: Record<string, [kind: string, text: string]> = { run: ['done', 'approved'], refuse: ['failed', 'not approved'] }

export function Verdict({ approval: { answer, by } }: { approval: Approval }) {
  const [kind, text] = verdicts[answer] ?? ['waiting', 'not answered']
  return <span class={`badge ${kind}`}>{by ? `${text} by ${by}` : text}</span>
}

export const callOf = ({ context }: Approval) => `${context?.tool} ${asText(context?.input, 0)}`

export function Guards({ run: { address, approvals, refused, refusals = 0 } }: { run: Run }) {
  if (!approvals && !refused) return null
  const counts = [refusals && count(refusals, 'refusal'), approvals && count(approvals.length, 'approval')].filter(Boolean)
  return (
    <Card title="Refusals and approvals" id="guards" tools={<small>{counts.join(' · ')}</small>}>
      <div class="failures">
        <Some of={approvals ?? []} most={10}>
          {(approval, i) => (
            <a key={i} href={callLink(address, approval.call.id)}>
              <strong class="clip">{approval.call.name}</strong>
              <Verdict approval={approval} />
              <code class="text">{callOf(approval).slice(0, 300)}</code>
            </a>
          )}
        </Some>
        <Some of={refused ?? []} most={10}>
          {({ call, tool, reason }, i) => (
            <a key={i} href={callLink(address, call.id)}>
              <strong class="clip">{call.name}</strong>
              <span class="badge failed">{tool} refused</span>
              <span class="text">{reason}</span>
            </a>
          )}
        </Some>
      </div>
    </Card>
  )
}
