// What a run has used, in all and by phase.

import { billed, cost, count, duration, number, tokensOf } from '../format.ts'
import { Meter, TallyMeter } from '../parts.tsx'
import { type Run, useNow } from './state.ts'

type FigureProps = {
  name: string
  used: number | null
  cap?: number
  write: (n: number) => string
  estimated?: boolean
  notes: unknown[]
}

export const Figure = ({ name, used, cap, write, estimated, notes }: FigureProps) => (
  <div class="card">
    <h2>{name}</h2>
    <p>
      <strong>{used === null ? 'unknown' : `${estimated ? '~' : ''}${write(used)}`}</strong>
      {!!cap && <small> of {write(cap)}</small>}
    </p>
    <small>{[estimated && 'partly estimated', ...notes].filter(Boolean).join(' · ')}</small>
    {!!cap && used !== null && <Meter whole={cap} parts={{ [used >= 0.8 * cap ? 'waiting' : 'running']: used }} />}
  </div>
)

export function Figures({ run }: { run: Run }) {
  const { calls, usage, saved, limits, attempt, cacheHits, keptTurns, projection } = run
  const elapsed = useNow(run) - run.startedAt
  const reused = `${number(calls.reused)} reused${cacheHits ? `, ${number(cacheHits)} from the cache` : ''}`
  const costNote = saved.costUsd ? `${billed(saved)} saved by reuse` : 'over all attempts'
  return (
    <div class="figures">
      {/* The cap also counts the calls of earlier attempts, which this figure does not. */}
      <Figure
        name="Live calls"
        used={calls.live}
        cap={attempt === 1 ? limits.calls : 0}
        write={number}
        notes={[reused, `${number(calls.failed)} failed`]}
      />
      <Figure
        name="Cost"
        used={usage.costUsd}
        cap={limits.cost}
        write={cost}
        estimated={usage.estimated}
        notes={[projection?.costUsd ? `about ${cost(projection.costUsd)} projected` : costNote]}
      />
      <Figure
        name="Tokens"
        used={tokensOf(usage)}
        cap={limits.tokens}
        write={number}
        estimated={usage.estimated}
        notes={[
          projection ? `about ${number(projection.tokens)} projected` : `${number(usage.outputTokens)} output`,
          keptTurns && `${count(keptTurns, 'turn')} kept`,
        ]}
      />
      <Figure name="Time" used={elapsed} cap={limits.timeout} write={duration} notes={['this attempt']} />
    </div>
  )
}

export function Phases({ run: { phases, phaseTotals } }: { run: Run }) {
  const paid = new Map(phaseTotals.filter(({ usage }) => tokensOf(usage)).map(({ phase, usage }) => [phase, billed(usage)]))
  return (
    <div class="phases">
      {phases
        .filter(({ title }) => title)
        .map(phase => (
          <div key={phase.title}>
            <span class="clip">{phase.title}</span>
            <small>{phase.total > 0 && `${number(phase.done + phase.failed)}/${number(phase.total)}`}</small>
            <TallyMeter tally={phase} />
            <small>{paid.get(phase.title)}</small>
          </div>
        ))}
    </div>
  )
}
