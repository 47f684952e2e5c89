// What the project has spent, beside its budget.

import { useState } from 'preact/hooks'
import { cost, count, number } from '../format.ts'
import { useInterval, useLoad } from '../hooks.ts'
import { Card, Choice, Complaint, Meter, More, Table } from '../parts.tsx'
import { Figure } from '../run/figures.tsx'
import { useTitle } from '../title.ts'
import type { Period, Spending, Sum } from './types.ts'

const groupings: Record<string, string> = { workflow: 'Workflow', model: 'Model', day: 'Day' }

const spans = { '7d': '7 days', '30d': '30 days', '365d': 'A year' }

const PeriodFigure = ({ name, period: { costUsd, setAsideUsd, budgetUsd } }: { name: string; period: Period }) => (
  <Figure
    name={name}
    used={costUsd}
    cap={budgetUsd ?? 0}
    write={cost}
    notes={[
      budgetUsd === null ? 'no budget' : costUsd + setAsideUsd >= budgetUsd && 'the budget is used up',
      setAsideUsd > 0 && `${cost(setAsideUsd)} set aside for open batches and killed requests`,
    ]}
  />
)

const Row = ({ name, sum, dearest }: { name: string; sum: Sum; dearest?: number }) => (
  <tr>
    <th scope="row">
      {name}
      {!!dearest && <Meter whole={dearest} parts={{ running: sum.costUsd }} />}
    </th>
    <td class="figure">{number(sum.runs)}</td>
    <td class="figure">{number(sum.inputTokens + sum.outputTokens)}</td>
    <td class="figure">
      {cost(sum.costUsd)}
      {sum.unpriced && <small> and a model without a price</small>}
    </td>
    <td class="figure">{cost(sum.savedUsd)}</td>
  </tr>
)

function Sums({ spending: { by, rows, total } }: { spending: Spending }) {
  const [shown, setShown] = useState(50)
  if (!rows.length) return <p class="muted">Nothing has been spent in this time.</p>
  const dearest = rows.reduce((most, row) => Math.max(most, row.costUsd), 0)
  const latestFirst = by === 'day' ? [...rows].reverse() : rows
  return (
    <>
      <Table name="Spending" head={[groupings[by], 'Runs', 'Tokens', 'Cost', 'Reuse saved']} figures={[1, 2, 3, 4]}>
        {latestFirst.slice(0, shown).map(sum => (
          <Row key={sum.name} name={sum.name || 'unknown'} sum={sum} dearest={dearest} />
        ))}
        <Row name="Total" sum={total} />
      </Table>
      <More left={rows.length - shown} onClick={() => setShown(shown * 5)} />
    </>
  )
}

export function SpendPage() {
  useTitle('Spending')
  const [by, setBy] = useState('workflow')
  const [since, setSince] = useState('30d')
  const { data, problem, reload } = useLoad<Spending>(`spend?${new URLSearchParams({ by, since })}`)
  useInterval(5000, () => document.hidden || reload())
  return (
    <div class="page">
      <h1>Spending</h1>
      <Complaint problem={problem} />
      {data && (
        <>
          <div class="figures" id="budget">
            <PeriodFigure name="Today, in UTC" period={data.today} />
            <PeriodFigure name="This month" period={data.month} />
            <Figure
              name={`Since ${data.since}`}
              used={data.total.costUsd}
              write={cost}
              notes={[count(data.total.runs, 'run'), `${cost(data.total.savedUsd)} saved by reuse`]}
            />
          </div>
          <Card
            title="Where it went"
            id="spending"
            tools={
              <>
                <Choice of={groupings} value={by} onChoose={setBy} />
                <Choice of={spans} value={since} onChoose={setSince} />
              </>
            }
          >
            <Sums spending={data} />
          </Card>
        </>
      )}
    </div>
  )
}
