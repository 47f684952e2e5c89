// How each model of an eval did, and what has changed since an earlier eval.

import { billed, duration, number, percent } from '../format.ts'
import { caseLink, compareLink, evalLink } from '../links.ts'
import { Card, Some, Table } from '../parts.tsx'
import type { Baseline, Comparison, Tally } from './types.ts'

const fraction = ({ passed, count }: Tally) => `${number(passed)}/${number(count)}`

/** The pass rate as a point in its interval, on a line from 0 to 100%. */
const Interval = ({ rate, interval: [low, high] }: { rate: number; interval: [number, number] }) => (
  <span class="interval" aria-hidden="true">
    <span style={{ left: percent(low), right: percent(1 - high) }} />
    <span style={{ left: percent(rate) }} />
  </span>
)

export const Models = ({ comparisons, versus }: { comparisons: Comparison[]; versus: string[] }) => (
  <Card title="Models" id="models">
    <Table
      name="Models"
      head={['Model', 'Passed', 'Rate', '95% interval', 'Flaky cases', 'Mean score', 'Cost', 'Median time']}
      figures={[1, 2, 4, 5, 6, 7]}
    >
      {comparisons.map(({ model, count, pass_count, pass_rate, interval, flaky, mean_score, usage, seconds }, i) => (
        <tr key={i}>
          <th scope="row">{model}</th>
          <td class="figure">{fraction({ passed: pass_count, count })}</td>
          <td class="figure">{count > 0 && percent(pass_rate)}</td>
          <td class="share">
            {count > 0 && <Interval rate={pass_rate} interval={interval} />}
            <small>{interval.map(percent).join(' to ')}</small>
          </td>
          <td class="figure">{number(flaky)}</td>
          <td class="figure">{count > 0 && mean_score.toFixed(2)}</td>
          <td class="figure">{billed(usage)}</td>
          <td class="figure">{seconds > 0 && duration(1000 * seconds)}</td>
        </tr>
      ))}
    </Table>
    {versus.map(
      (contrast, i) =>
        contrast && (
          <p key={i}>
            {comparisons[i].model} against {comparisons[0].model}: {contrast}
          </p>
        ),
    )}
  </Card>
)

export const Since = ({ id, baseline, contrast }: { id: string; baseline: Baseline; contrast: string }) => (
  <Card title="Since an earlier eval" id="since">
    <p>
      From {fraction(baseline.before)} in{' '}
      <a class="link" href={evalLink(baseline.eval)}>
        {baseline.eval}
      </a>{' '}
      to {fraction(baseline.after)}: {contrast}
    </p>
    <Some of={baseline.changes} most={5}>
      {({ number, title, model, before, after, worse, reason, cause, runs }) => (
        <div key={`${number} ${model}`} class="change">
          <span class={`badge ${worse ? 'failed' : 'done'}`}>{worse ? 'worse' : 'better'}</span>
          <p>
            <a class="link" href={caseLink(id, number)}>
              {number}. {title}
            </a>
            {model && ` on ${model}`}, from {fraction(before)} to {fraction(after)}
            {worse && reason && `: ${reason}`}
          </p>
          {runs && (
            <small>
              {cause && `Cause: ${cause} · `}
              <a class="link" href={compareLink(...runs)}>
                Compare the runs
              </a>
            </small>
          )}
        </div>
      )}
    </Some>
  </Card>
)
