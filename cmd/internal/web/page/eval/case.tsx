// One case of an eval: its arguments, and each trial's result with the reason for its verdict.

import { billed, duration, tokensOf } from '../format.ts'
import { useLoad } from '../hooks.ts'
import { attemptOf, compareLink, runLink } from '../links.ts'
import { Badge, Complaint, Facts, Section, Some } from '../parts.tsx'
import { Value } from '../value.tsx'
import type { Result } from './types.ts'

const titleOf = ({ model, repeat }: Result) => [model, repeat && `repeat ${repeat}`].filter(Boolean).join(', ')

const runOf = ({ run = '', attempt }: Result) => attemptOf(run, attempt)

const linkTo = (run?: string, attempt?: number) =>
  run && (
    <a class="link" href={runLink(attemptOf(run, attempt))}>
      {run}
    </a>
  )

function Trial({ trial, first, name }: { trial: Result; first: Result; name: string }) {
  const { run, verdict, reason, score, judge, usage, seconds, unused, result } = trial
  const facts = {
    Score: judge && score?.toFixed(2),
    Run: linkTo(run, trial.attempt),
    'Judge’s run': linkTo(judge?.run, trial.judge_attempt),
    Cost: tokensOf(usage) && billed(usage),
    Time: seconds && duration(1000 * seconds),
    'Unused replies': unused?.join('; '),
    Compare: trial !== first && run && first.run && (
      <a class="link" href={compareLink(runOf(first), runOf(trial))}>
        with {titleOf(first)}
      </a>
    ),
  }
  return (
    <article class="stack exchange">
      <h3>
        {titleOf(trial)} <Badge state={verdict} />
      </h3>
      {reason && <p class="text">{reason}</p>}
      <Facts of={facts} />
      {result !== null && (
        <Section class="answer" title="result" open>
          <Value value={result} name={name} />
        </Section>
      )}
    </article>
  )
}

export function CaseView({ id, number }: { id: string; number: number }) {
  const { data, problem } = useLoad<{ trials: Result[] }>(`view/evals/${encodeURIComponent(id)}/cases/${number}`)
  const first = data?.trials[0]
  return (
    <>
      <h2>Case {number}</h2>
      <Complaint problem={problem} />
      {first && (
        <>
          <article class="stack given">
            {first.name && <h3>{first.name}</h3>}
            {first.args !== null && (
              <Section class="answer" title="arguments" open>
                <Value value={first.args} name={`${id}-case-${number}-args`} exact />
              </Section>
            )}
          </article>
          <Some of={data.trials} most={20}>
            {(trial, i) => <Trial key={i} trial={trial} first={first} name={`${id}-case-${number}-${i + 1}`} />}
          </Some>
        </>
      )}
    </>
  )
}
