// What the server has yet to do: its queued and waiting runs, its schedules and its webhooks.

import { useState } from 'preact/hooks'
import { post, runPath } from '../api.ts'
import { ago, asText, count, date, number } from '../format.ts'
import { useAction, useInterval, useLoad, useWindowEvent } from '../hooks.ts'
import { runLink, workflowLink } from '../links.ts'
import { Action, Badge, Card, Complaint, More, Table } from '../parts.tsx'
import { useTitle } from '../title.ts'
import type { Job, Queue, Schedule } from './types.ts'

function useQueue() {
  const loaded = useLoad<Queue>('queue')
  useInterval(2000, () => document.hidden || loaded.reload())
  useWindowEvent('runposted', loaded.reload)
  return loaded
}

const Link = ({ to, children }: { to: string; children: string }) => (
  <a class="link" href={to}>
    {children}
  </a>
)

function whatNext({ status, until, refusal }: Job) {
  if (refusal) return refusal.error.message
  if (status === 'queued') return 'Waits for a free place'
  if (status === 'waiting') return until ? `Waits for an answer until ${date(Date.parse(until))}` : 'Waits for an answer'
  return until ? `Goes on at ${date(Date.parse(until))}, when the provider’s limit is over` : ''
}

function JobAction({ job: { run, refusal } }: { job: Job }) {
  const action = useAction()
  const [verb, text] = refusal ? ['resume', 'Start'] : ['cancel', 'Cancel']
  return (
    <>
      <Action
        aria-label={`${text} run ${run}`}
        busy={action.busy}
        act={() => action.run(() => post(`${runPath(run)}/${verb}`, {}))}
      >
        {text}
      </Action>
      <Complaint problem={action.problem} />
    </>
  )
}

function Jobs({ queue: { runs, maxRuns } }: { queue: Queue }) {
  const [shown, setShown] = useState(50)
  const howMany = (status: string) => number(runs.filter(job => job.status === status).length)
  const tally = `${howMany('running')} going, of ${number(maxRuns)} at most · ${howMany('queued')} queued`
  return (
    <Card title="Runs" id="queue" tools={<small>{tally}</small>}>
      {runs.length === 0 ? (
        <p class="muted">Nothing is going, queued or waiting.</p>
      ) : (
        <Table name="Runs" head={['Workflow', 'Status', 'From', 'Since', 'Next', 'Action']}>
          {runs.slice(0, shown).map(job => (
            <tr key={job.run}>
              <th scope="row">
                <Link to={runLink(job.run)}>{job.workflow}</Link>
                <small>{job.run}</small>
              </th>
              <td>
                <Badge state={job.status} />
              </td>
              <td>{job.source}</td>
              <td>{ago(job.queuedAt)}</td>
              <td>{whatNext(job)}</td>
              <td>
                <JobAction job={job} />
              </td>
            </tr>
          ))}
        </Table>
      )}
      <More left={runs.length - shown} onClick={() => setShown(shown * 5)} />
    </Card>
  )
}

const ScheduleRow = ({ schedule: { workflow, args, cron, timezone, next, lastRun, skipped } }: { schedule: Schedule }) => (
  <tr>
    <th scope="row">
      <Link to={workflowLink(workflow)}>{workflow}</Link>
      {args !== null && <small>{asText(args, 0)}</small>}
    </th>
    <td>
      <code>{cron}</code> <small>{timezone}</small>
    </td>
    <td>{date(Date.parse(next))}</td>
    <td>
      {lastRun && <Link to={runLink(lastRun)}>{lastRun}</Link>}
      {skipped > 0 && <small> {count(skipped, 'tick')} skipped for it</small>}
    </td>
  </tr>
)

const Schedules = ({ queue: { schedules, firesSchedules } }: { queue: Queue }) => (
  <Card title="Schedules" id="schedules" tools={!firesSchedules && <small>Another server fires them</small>}>
    {schedules.length === 0 ? (
      <p class="muted">
        None. A <code>[[schedule]]</code> in baton.toml adds one.
      </p>
    ) : (
      <Table name="Schedules" head={['Workflow', 'When', 'Next, in your time', 'Last run']}>
        {schedules.map((schedule, i) => (
          <ScheduleRow key={i} schedule={schedule} />
        ))}
      </Table>
    )}
  </Card>
)

const Webhooks = ({ queue: { webhooks } }: { queue: Queue }) => (
  <Card title="Webhooks" id="webhooks">
    <Table name="Webhooks" head={['Workflow', 'Request']}>
      {webhooks.map(({ name, workflow }) => (
        <tr key={name}>
          <th scope="row">
            <Link to={workflowLink(workflow)}>{workflow}</Link>
          </th>
          <td>
            <code>POST /hooks/{name}</code>
          </td>
        </tr>
      ))}
    </Table>
  </Card>
)

export function QueuePage() {
  useTitle('Queue')
  const { data, problem } = useQueue()
  return (
    <div class="page">
      <h1>Queue and schedules</h1>
      <Complaint problem={problem} />
      {data && <Schedules queue={data} />}
      {data && <Jobs queue={data} />}
      {!!data?.webhooks.length && <Webhooks queue={data} />}
    </div>
  )
}

/** Stands in for the page of a run that has no journal yet. */
export function Unbegun({ run }: { run: string }) {
  const jobs = useQueue().data?.runs ?? []
  const at = jobs.findIndex(job => job.run === run && !job.begun)
  if (at < 0) return null
  const job = jobs[at]
  const ahead = jobs.slice(0, at).filter(other => other.status === 'queued').length
  return (
    <Card title={job.workflow} id="unbegun" tools={<JobAction job={job} />}>
      <p>
        <Badge state={job.status} />{' '}
        {job.refusal ? 'It never began.' : `It begins once a place is free, after ${count(ahead, 'queued run')}.`}{' '}
        <Link to="#/queue">See the queue</Link>
      </p>
    </Card>
  )
}
