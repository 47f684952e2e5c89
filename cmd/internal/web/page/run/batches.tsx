// The batches that a run has submitted and not yet collected.

import { count, date, duration, number } from '../format.ts'
import { Card, Meter, Some } from '../parts.tsx'
import type { Batch } from '../types.ts'
import { type Run, useNow } from './state.ts'

function stateOf({ state, cancelled }: Batch) {
  if (state === 'submitting') return 'being submitted'
  return cancelled ? 'being cancelled, waiting' : 'waiting'
}

export function Batches({ run, batches }: { run: Run; batches: Batch[] }) {
  const now = useNow(run)
  const going = run.status === 'running'
  const show = (batch: Batch) => {
    const { id, model, submittedAt, requests, done = 0 } = batch
    return (
      <div key={batch.number} class="field">
        <p>
          Batch {batch.number}: {count(requests, 'request')} to {model}, {number(done)} done
        </p>
        <Meter whole={requests} parts={{ done }} />
        <small>
          {stateOf(batch)} since {date(submittedAt)} {going && `(${duration(now - submittedAt)})`} {id && <code>{id}</code>}
        </small>
      </div>
    )
  }
  return (
    <Card title="Open batches" id="batches">
      <Some of={batches} most={20}>
        {show}
      </Some>
      <p class="muted">
        {going
          ? 'A batch is not in the cost until it is collected, and Stop leaves it going.'
          : 'A batch goes on without baton, and is not in the cost until a resume collects it.'}{' '}
        To end it: <code>baton batch cancel {run.run}</code>
      </p>
    </Card>
  )
}
