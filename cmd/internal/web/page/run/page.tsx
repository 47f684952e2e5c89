// The page of one run, kept up to date while it is in view.

import { useLayoutEffect, useState } from 'preact/hooks'
import { post, runPath } from '../api.ts'
import { useAction } from '../hooks.ts'
import { callLink, compareLink, runLink } from '../links.ts'
import { Panel } from '../panel.tsx'
import { Action, Badge, Card, Complaint, Some } from '../parts.tsx'
import { useTitle } from '../title.ts'
import type { GraphNode } from '../types.ts'
import { Value } from '../value.tsx'
import { Batches } from './batches.tsx'
import { Branches } from './branches.tsx'
import { CapsForm, isAtCap } from './caps.tsx'
import { Conversation } from './conversation.tsx'
import { Figures, Phases } from './figures.tsx'
import { Flow } from './graph.tsx'
import { Log } from './log.tsx'
import { Questions } from './questions.tsx'
import { Spending } from './spending.tsx'
import { type Run, useRun } from './state.ts'
import { Timeline } from './timeline.tsx'

/** Stop and Resume each have a place of their own, so a click that is meant for one never lands on the other. */
function Header({ run }: { run: Run }) {
  const [stopping, resuming] = [useAction(), useAction()]
  const send = (verb: string) => () => post(`${runPath(run.run)}/${verb}`, {})
  // Resuming under the same caps would only stop again.
  const resume = () =>
    isAtCap(run) ? document.querySelector<HTMLElement>('#caps .reached input')?.focus() : resuming.run(send('resume'))
  return (
    <>
      <header class="title">
        <div class="line">
          <h1 class="clip">{run.workflow}</h1>
          <span id="status" role="status">
            <Badge state={run.status} />
          </span>
        </div>
        <code class="muted clip">
          {run.run}
          {run.attempt > 1 && ` · attempt ${run.attempt}`}
          {run.offline && ' · offline: stand-in answers'}
        </code>
        <div class="controls">
          <a id="compare" class="button" href={compareLink(run.run)}>
            Compare
          </a>
          <Action id="resume" off={['running', 'done'].includes(run.status)} busy={resuming.busy} act={resume}>
            Resume
          </Action>
          <Action id="cancel" off={run.status !== 'running'} busy={stopping.busy} act={() => stopping.run(send('cancel'))}>
            Stop
          </Action>
        </div>
      </header>
      <Complaint problem={run.status === 'running' ? stopping.problem : resuming.problem} />
    </>
  )
}

const Failures = ({ run }: { run: Run }) => (
  <Card title="Failures" id="failures">
    <div class="failures">
      <Some of={run.failures} most={20}>
        {({ label, kind, message }, i) => (
          <a key={i} href={run.failedCalls[i] ? callLink(run.run, run.failedCalls[i]) : undefined}>
            <strong class="clip">{label}</strong>
            <span class="badge failed">{kind}</span>
            <span class="text">{message}</span>
          </a>
        )}
      </Some>
    </div>
  </Card>
)

function Body({ run, call }: { run: Run; call: number }) {
  const [picked, setPicked] = useState('')
  const node = run.graph.nodes.find(({ id }) => id === picked)
  function pick({ id }: GraphNode) {
    setPicked(id === picked ? '' : id)
    const rows = [...run.rows.values()].filter(row => row.node === id)
    if (id !== picked && rows.length === 1) location.hash = callLink(run.run, rows[0].id)
  }
  // What comes and goes is below the questions, so that it cannot move one under the pointer.
  return (
    <>
      <Header run={run} />
      <Questions run={run.run} asked={run.asked} />
      {isAtCap(run) ? (
        <CapsForm key={run.attempt} run={run} />
      ) : (
        run.error &&
        run.status !== 'waiting' && (
          <Card title="Why it ended" id="ending">
            <Complaint problem={run.error} />
          </Card>
        )
      )}
      <Figures run={run} />
      {run.batches && <Batches run={run} batches={run.batches} />}
      {run.status !== 'running' && run.failures.length > 0 && <Failures run={run} />}
      {run.result !== null && (
        <Card title="Result" id="result">
          <Value value={run.result} name={`${run.workflow}-${run.run}`} />
        </Card>
      )}
      {run.worktrees.length > 0 && <Branches run={run} />}
      <Card title="Flow">
        <Phases run={run} />
        <Flow graph={run.graph} picked={picked} onPick={pick} />
      </Card>
      <Timeline run={run} node={node} open={call} />
      <Spending run={run} />
      {run.log.length > 0 && <Log lines={run.log} />}
      {run.args !== null && (
        <Card title="Arguments" id="arguments">
          <Value value={run.args} name={`${run.workflow}-${run.run}-args`} exact />
        </Card>
      )}
    </>
  )
}

export function RunPage({ id, call }: { id: string; call: number }) {
  const { run, problem } = useRun(id)
  useTitle(run ? `${run.workflow}: ${run.status}` : id)
  useLayoutEffect(() => void dispatchEvent(new Event('runschanged')), [run?.status, run?.asked])
  return (
    <div class="split">
      <div class="page">
        {run && <Body run={run} call={call} />}
        {problem && (
          <div class={run ? 'card toast' : ''}>
            <Complaint problem={problem} />
          </div>
        )}
      </div>
      {run && call > 0 && (
        <Panel id="call" name="Call" shows={call} closesTo={runLink(run.run)}>
          <Conversation key={call} run={run} id={call} />
        </Panel>
      )}
    </div>
  )
}
