// Lists the project's evals, the latest first.

import { useState } from 'preact/hooks'
import { ago, billed, number } from '../format.ts'
import { useInterval, useLoad } from '../hooks.ts'
import { evalLink } from '../links.ts'
import { Badge, Complaint, More, Table } from '../parts.tsx'
import { useTitle } from '../title.ts'
import type { Summary } from './types.ts'

/** The summary of an eval that is going, or was killed, has no totals. */
const hasTotals = (status: string) => status !== 'running' && status !== 'interrupted'

const Row = ({
  summary: { eval: id, workflow, input, models, started, status, count, pass_count, error_count, usage },
}: {
  summary: Summary
}) => (
  <tr>
    <th scope="row">
      <a class="link" href={evalLink(id)}>
        {workflow}
      </a>
      <small>
        {id} · {input}
      </small>
    </th>
    <td>
      <Badge state={status} />
    </td>
    <td class="figure">
      {hasTotals(status) && `${number(pass_count)}/${number(count - error_count)}`}
      {error_count > 0 && <small> and {number(error_count)} without a verdict</small>}
    </td>
    <td class="figure">{hasTotals(status) && billed(usage)}</td>
    <td>{models?.join(', ')}</td>
    <td class="figure">{ago(started)}</td>
  </tr>
)

export function EvalList() {
  useTitle('Evals')
  const { data, problem, reload } = useLoad<{ evals: Summary[] }>('view/evals')
  useInterval(3000, () => document.hidden || reload())
  const [shown, setShown] = useState(50)
  const evals = data?.evals ?? []
  return (
    <div class="page">
      <h1>Evals</h1>
      <Complaint problem={problem} />
      {data && !evals.length && (
        <p class="muted">
          None yet. <code>baton eval WORKFLOW --input cases.json</code> starts one, which is listed here if it asks a model.
        </p>
      )}
      {evals.length > 0 && (
        <section class="card" id="evals">
          <Table name="Evals" head={['Workflow', 'Status', 'Passed', 'Cost', 'Models', 'Started']} figures={[2, 3, 5]}>
            {evals.slice(0, shown).map(summary => (
              <Row key={summary.eval} summary={summary} />
            ))}
          </Table>
          <More left={evals.length - shown} onClick={() => setShown(shown * 5)} />
        </section>
      )}
    </div>
  )
}
