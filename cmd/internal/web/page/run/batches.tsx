// The batches that a run has submitted and not yet collected.

import { count, duration, number } from '../format.ts'
import { Card, Some } from '../parts.tsx'
import type { Batch } from '../types.ts'
import { type Run, useNow } from './state.ts'

const dates = new Intl.DateTimeFormat('en-GB', { dateStyle: 'medium', timeStyle: 'short' })

export function Batches({ run, batches }: { run: Run; batches: Batch[] }) {
  const now = useNow(run)
  const going = run.status === 'running'
  return (
    <Card title="Open batches" id="batches">
      <ul class="items">
        <Some of={batches} most={20}>
          {({ number: n, id, model, submittedAt, requests, done }) => (
            <li key={n}>
              Batch {n}: {count(requests, 'request')} to {model}, {!!done && `${number(done)} done, `}
              waiting since {dates.format(submittedAt)} {going && `(${duration(now - submittedAt)})`} {id && <code>{id}</code>}
            </li>
          )}
        </Some>
      </ul>
      {!going && <p class="muted">A batch goes on without baton, and is not in the cost until a resume collects it.</p>}
    </Card>
  )
}
