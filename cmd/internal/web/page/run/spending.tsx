// A run's calls and cost by phase, role or model.

import { useState } from 'preact/hooks'
import { billed, number, tokensOf } from '../format.ts'
import { Card, Choice, Meter, More, Table } from '../parts.tsx'
import type { Run } from './state.ts'

export function Spending({ run }: { run: Run }) {
  const [chosen, setChosen] = useState('')
  const [shown, setShown] = useState(20)
  const groups = Object.entries({ phase: run.phaseTotals, role: run.roles, model: run.models }).filter(
    ([, totals]) => totals.length > 1,
  )
  // With one row, the table would only repeat the figures at the top.
  if (!groups.length) return null
  const [by, totals] = groups.find(([by]) => by === chosen) ?? groups[0]
  const { costUsd } = run.usage
  const choices = Object.fromEntries(groups.map(([by]) => [by, `By ${by}`]))
  return (
    <Card
      title={`Cost by ${by}`}
      id="spending"
      tools={groups.length > 1 && <Choice of={choices} value={by} onChoose={setChosen} />}
    >
      <Table
        name={`Cost by ${by}`}
        head={[by, 'Cost', costUsd ? 'Share' : 'Share of tokens', 'Tokens', 'Live', 'Reused', 'Failed']}
        figures={[1, 3, 4, 5, 6]}
      >
        {totals.slice(0, shown).map(({ phase, role, model, calls, usage }) => (
          <tr key={phase ?? role ?? model}>
            <th scope="row">{phase || role || model || <span class="muted">no {by}</span>}</th>
            <td class="figure">{billed(usage)}</td>
            <td class="share">
              <Meter
                whole={costUsd || tokensOf(run.usage)}
                parts={{ running: costUsd ? (usage.costUsd ?? 0) : tokensOf(usage) }}
              />
            </td>
            {[tokensOf(usage), calls.live, calls.reused, calls.failed].map((figure, i) => (
              <td key={i} class="figure">
                {number(figure)}
              </td>
            ))}
          </tr>
        ))}
      </Table>
      <More left={totals.length - shown} onClick={() => setShown(shown * 5)} />
      {run.attempt > 1 && <small>Cost and tokens are over all attempts. The calls are those of this one.</small>}
    </Card>
  )
}
