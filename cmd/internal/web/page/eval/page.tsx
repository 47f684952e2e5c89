// The page of one eval: its verdict, and a table of its cases by model.

import { useState } from 'preact/hooks'
import { ago, billed, count, number } from '../format.ts'
import { useInterval, useLoad } from '../hooks.ts'
import { caseLink, evalLink } from '../links.ts'
import { Panel } from '../panel.tsx'
import { Badge, Card, Choice, Complaint, More, Table } from '../parts.tsx'
import { useSteady } from '../steady.ts'
import { useTitle } from '../title.ts'
import { CaseView } from './case.tsx'
import { Models, Since } from './totals.tsx'
import type { CaseCell, Report, ShownEval } from './types.ts'

const Cell = ({ cell: { verdict, reason, repeats, passed, count, score }, model }: { cell: CaseCell; model?: string }) => (
  <td class="verdict" data-model={model}>
    <span class={`badge ${verdict}`}>{repeats > 1 && count > 0 ? `${passed}/${count} passed` : verdict}</span>{' '}
    {score !== null && <small title="The judge’s score">{score.toFixed(2)}</small>}
    <p>{reason}</p>
  </td>
)

type Query = { only: string; search: string; limit: number }
type CasesProps = { shown: ShownEval; report: Report; open: number; query: Query; onQuery: (query: Query) => void }

function Cases({ shown: { summary, rows, matching, cases }, report, open, query, onQuery }: CasesProps) {
  const models = report.comparisons?.map(({ model }) => model || 'Verdict') ?? ['Verdict']
  const choices = { all: 'All', failing: 'Not passed', ...(models.length > 1 && { differing: 'Models differ' }) }
  const tools = (
    <>
      <small>
        {matching < cases && `${number(matching)} of `}
        {count(cases, 'case')}
      </small>
      <Choice of={choices} value={query.only} onChoose={only => onQuery({ ...query, only })} />
      <input
        type="search"
        placeholder="Find a case"
        aria-label="Find a case by its name, arguments or reasons"
        value={query.search}
        onInput={event => onQuery({ ...query, search: event.currentTarget.value })}
      />
    </>
  )
  return (
    <Card title="Cases" id="cases" tools={tools}>
      <Table name="Cases by model" head={['Case', ...models]}>
        {rows.map(row => (
          <tr key={row.number} class={row.number === open ? 'current' : ''}>
            <th scope="row">
              <a class="link" href={caseLink(summary.eval, row.number)}>
                {row.number}. {row.title}
              </a>
            </th>
            {row.cells.map((cell, i) => (
              <Cell key={i} cell={cell} model={models.length > 1 ? models[i] : undefined} />
            ))}
          </tr>
        ))}
      </Table>
      <More left={matching - rows.length} onClick={() => onQuery({ ...query, limit: query.limit * 5 })} />
    </Card>
  )
}

function Verdict({ shown: { verdict, summary, runs, report } }: { shown: ShownEval }) {
  if (!report)
    return (
      <Card title="No report yet" id="verdict">
        <p>
          It has begun {count(runs, 'run')}.{' '}
          {summary.status === 'running' ? 'The table comes when it ends.' : 'Its process was ended: repeat its command.'}
        </p>
      </Card>
    )
  const { usage, judge, note, warnings = [] } = report
  return (
    <Card title="Verdict" id="verdict">
      <p class="asked">{verdict}</p>
      <small>
        Cost {billed(usage)}
        {!!judge?.models.length &&
          ` · the judge’s share (${judge.workflow} on ${judge.models.join(', ')}): ${billed(judge.usage)}`}
      </small>
      {[note, ...warnings].filter(Boolean).map(text => (
        <p key={text} class="level-note">
          Note: {text}
        </p>
      ))}
    </Card>
  )
}

export function EvalPage({ id, open }: { id: string; open: number }) {
  const [query, setQuery] = useState<Query>({ only: 'all', search: '', limit: 100 })
  const { data, problem, reload } = useLoad<ShownEval>(
    `view/evals/${encodeURIComponent(id)}?${new URLSearchParams({ ...query, limit: String(query.limit) })}`,
  )
  useInterval(data?.summary.status === 'running' ? 1000 : 0, () => document.hidden || reload())
  const page = useSteady()
  useTitle(data ? `Eval of ${data.summary.workflow}: ${data.summary.status}` : id)
  if (!data)
    return (
      <div class="page">
        <Complaint problem={problem} />
      </div>
    )
  const { summary, report } = data
  return (
    <div class="split">
      <div class="page" ref={page}>
        <header class="title">
          <div class="line">
            <h1 class="clip">Eval of {summary.workflow}</h1>
            <span id="status" role="status">
              <Badge state={summary.status} />
            </span>
          </div>
          <code class="muted clip">
            {summary.eval} · {summary.input} · {ago(summary.started)}
          </code>
        </header>
        <Complaint problem={problem} />
        <Verdict shown={data} />
        {report?.comparisons && <Models comparisons={report.comparisons} versus={data.versus} />}
        {report?.baseline && <Since id={summary.eval} baseline={report.baseline} contrast={data.since} />}
        {report && <Cases shown={data} report={report} open={open} query={query} onQuery={setQuery} />}
      </div>
      {report && open > 0 && (
        <Panel id="case" name="Case" shows={open} closesTo={evalLink(summary.eval)}>
          <CaseView key={open} id={summary.eval} number={open} />
        </Panel>
      )}
    </div>
  )
}
