// What went wrong in an attempt: why it ended, and which calls failed.

import { callLink } from '../links.ts'
import { Card, Complaint, Some } from '../parts.tsx'
import type { Run } from './state.ts'

const Printed = ({ text }: { text?: string }) =>
  text ? (
    <div class="field text">
      <small>stdout</small>
      <code>{text}</code>
    </div>
  ) : null

export const Ending = ({ run: { address, error, endingCall, printed } }: { run: Run }) => (
  <Card title="Why it ended" id="ending">
    <Complaint problem={error} />
    <Printed text={printed?.[endingCall]} />
    {endingCall > 0 && (
      <p>
        <a class="link" href={callLink(address, endingCall)}>
          Open call {endingCall}
        </a>
      </p>
    )}
  </Card>
)

export const Failures = ({ run: { address, failures, failedCalls, printed } }: { run: Run }) => (
  <Card title="Failures" id="failures">
    <div class="failures">
      <Some of={failures} most={20}>
        {({ label, kind, message }, i) => (
          <a key={i} href={failedCalls[i] ? callLink(address, failedCalls[i]) : undefined}>
            <strong class="clip">{label}</strong>
            <span class="badge failed">{kind}</span>
            <span class="text">{message}</span>
            <Printed text={printed?.[failedCalls[i]]} />
          </a>
        )}
      </Some>
    </div>
  </Card>
)
