// Sets two attempts, A and B, side by side: their totals, what differs in them, and their results.

import { useState } from 'preact/hooks'
import { cost, count, duration, number, percent, tokensOf } from '../format.ts'
import { useLoad } from '../hooks.ts'
import { attemptOf, callLink, compareLink, runLink } from '../links.ts'
import { Badge, Card, Complaint, More, Section, Table } from '../parts.tsx'
import { useTitle } from '../title.ts'
import { Value } from '../value.tsx'
import { Changes } from './lines.tsx'
import { Picker } from './picker.tsx'
import type { Comparison, Pair, Side } from './types.ts'

const referenceOf = (side: Side) => attemptOf(side.run, side.attempt)

type Figure = [name: string, read: (side: Side) => number | null, write: (figure: number) => string, from?: 'usage' | 'saved']

const figures: Figure[] = [
  ['Cost', side => side.usage.costUsd, cost, 'usage'],
  ['Saved by reuse', side => side.saved.costUsd, cost, 'saved'],
  ['Tokens', side => tokensOf(side.usage), number, 'usage'],
  ['Live calls', side => side.calls.live, number],
  ['Reused calls', side => side.calls.reused, number],
  ['Failed calls', side => side.calls.failed, number],
  ['Time', side => 1000 * side.seconds, duration],
]

function changeOf(from: number | null, to: number | null, write: (figure: number) => string) {
  if (from === null || to === null || Math.abs(to - from) < 1e-9) return ''
  const [sign, amount] = [to > from ? '+' : '−', Math.abs(to - from)]
  return `${sign}${write(amount)}${from ? ` (${percent(amount / from)})` : ''}`
}

const Totals = ({ sides }: { sides: Side[] }) => (
  <Table name="Totals" head={['Per attempt', 'A', 'B', 'Change']} figures={[1, 2, 3]}>
    <tr>
      <th scope="row">Run</th>
      {sides.map(({ run, attempt, status }, i) => (
        <td key={i} class="align-right">
          <a class="link" href={runLink(attemptOf(run, attempt))}>
            {run}
          </a>
          @{attempt} <Badge state={status} />
        </td>
      ))}
      <td />
    </tr>
    {figures.map(([name, read, write, bill]) => {
      const [from, to] = sides.map(read)
      return (
        <tr key={name}>
          <th scope="row">{name}</th>
          {[from, to].map((figure, i) => (
            <td key={i} class="figure">
              {figure === null ? 'unknown' : `${bill && sides[i][bill].estimated ? '~' : ''}${write(figure)}`}
            </td>
          ))}
          <td class="figure">{changeOf(from, to, write)}</td>
        </tr>
      )
    })}
  </Table>
)

function PairView({ pair, sides, open }: { pair: Pair; sides: Side[]; open: boolean }) {
  const title = (
    <>
      <span class="label">{pair.label}</span> <small>{pair.summary}</small>
    </>
  )
  return (
    <Section class="pair" title={title} open={open}>
      <div class="sides">
        {[pair.a, pair.b].map((call, i) => (
          <small key={i}>
            {call > 0 && (
              <a class="link" href={callLink(referenceOf(sides[i]), call)}>
                Call {call} of {'AB'[i]}
              </a>
            )}
          </small>
        ))}
      </div>
      <Changes changes={pair.changes} />
    </Section>
  )
}

function Differences({ comparison, onMore }: { comparison: Comparison; onMore: () => void }) {
  const { a, b, first, script, args, outcome, calls, differentCalls, sameCalls } = comparison
  const sides = [a, b]
  const counts = `${number(differentCalls)} different, ${number(sameCalls)} the same`
  return (
    <>
      <Card title={first ? 'First difference' : 'No difference'} id="totals">
        <p class="asked">{first || `The script, the arguments, ${count(sameCalls, 'call')} and the result are the same.`}</p>
        <Totals sides={sides} />
      </Card>
      {calls.length > 0 && (
        <Card title="Calls" id="pairs" tools={<small>{counts}</small>}>
          {calls.map((pair, i) => (
            <PairView key={`${pair.a} ${pair.b}`} pair={pair} sides={sides} open={i === 0} />
          ))}
          <More left={differentCalls - calls.length} onClick={onMore} />
        </Card>
      )}
      {Object.entries({ Script: script, Arguments: args, Outcome: outcome }).map(
        ([title, changes]) =>
          changes.length > 0 && (
            <Card key={title} title={title} id={title.toLowerCase()}>
              <Changes changes={changes} />
            </Card>
          ),
      )}
      <div class="sides" id="results">
        {sides.map(({ run, attempt, workflow, result }, i) => (
          <Card key={i} title={`Result of ${'AB'[i]}`}>
            {result === null ? <p class="muted">None</p> : <Value value={result} name={`${workflow}-${run}-${attempt}`} />}
          </Card>
        ))}
      </div>
    </>
  )
}

export function ComparePage({ a, b }: { a: string; b: string }) {
  useTitle('Compare runs')
  const [limit, setLimit] = useState(50)
  const { data, problem, outdated, reload } = useLoad<Comparison>(
    `view/compare?${new URLSearchParams({ a, b, limit: String(limit) })}`,
  )
  const shown = problem ? undefined : data
  const current = outdated ? undefined : shown
  const [first, second] = current ? [referenceOf(current.a), referenceOf(current.b)] : [a, b]
  // An arrow key in a list picks each run that it passes, and those should not fill the history.
  const show = (...sides: string[]) => location.replace(compareLink(...sides.filter(Boolean)))
  return (
    <div class="page">
      <header class="controls">
        <h1 class="grow">Compare runs</h1>
        {[shown?.a.status, shown?.b.status].includes('running') && (
          <button type="button" id="refresh" title="A run is still going" onClick={reload}>
            Refresh
          </button>
        )}
        <button type="button" id="swap" aria-disabled={!first} onClick={() => first && show(second, first)}>
          Swap A and B
        </button>
      </header>
      <div class="sides">
        <Picker name="A" reference={a} side={current?.a} onPick={picked => show(picked, second)} />
        <Picker name="B" reference={b} side={current?.b} onPick={picked => show(first, picked)} />
      </div>
      <Complaint problem={problem} />
      {shown && (
        <div key={`${referenceOf(shown.a)} ${referenceOf(shown.b)}`} class="stack" aria-busy={outdated}>
          <Differences comparison={shown} onMore={() => setLimit(limit * 5)} />
        </div>
      )}
    </div>
  )
}
