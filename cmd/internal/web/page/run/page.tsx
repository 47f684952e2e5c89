// The page of one run, kept up to date while it is in view.

import { useLayoutEffect, useState } from 'preact/hooks'
import { post, runPath } from '../api.ts'
import { useAction, useWindowEvent } from '../hooks.ts'
import { callLink, compareLink, runLink } from '../links.ts'
import { Panel } from '../panel.tsx'
import { Action, Badge, Card, Complaint } from '../parts.tsx'
import { useSteady } from '../steady.ts'
import { useTitle } from '../title.ts'
import type { GraphNode } from '../types.ts'
import { Unbegun } from '../unattended/queue.tsx'
import { Value } from '../value.tsx'
import { Batches } from './batches.tsx'
import { Branches } from './branches.tsx'
import { CapsForm, isAtCap } from './caps.tsx'
import { Conversation } from './conversation.tsx'
import { Ending, Failures } from './endings.tsx'
import { Figures, Phases } from './figures.tsx'
import { Findings } from './findings.tsx'
import { Flow } from './graph.tsx'
import { Guards } from './guards.tsx'
import { Log } from './log.tsx'
import { Questions } from './questions.tsx'
import { Spending } from './spending.tsx'
import { type Run, useRun } from './state.ts'
import { Timeline } from './timeline.tsx'
import { Wasted } from './waste.tsx'

/** Stop and Resume each have a place of their own, so a click that is meant for one never lands on the other. */
function Header({ run }: { run: Run }) {
  const [stopping, resuming] = [useAction(), useAction()]
  const send = (verb: string) => () => post(`${runPath(run.run)}/${verb}`, {})
  const isGoing = run.status === 'running' || run.status === 'queued'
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
          {(run.attempt > 1 || run.passed) && ` · attempt ${run.attempt}`}
          {run.offline && ' · offline: stand-in answers'}
        </code>
        <div class="controls">
          <a id="compare" class="button" href={compareLink(run.address)}>
            Compare
          </a>
          <Action id="resume" off={isGoing || run.passed} busy={resuming.busy} act={resume}>
            Resume
          </Action>
          <Action
            id="cancel"
            off={(!isGoing && run.status !== 'waiting') || run.passed}
            busy={stopping.busy}
            act={() => stopping.run(send('cancel'))}
          >
            Stop
          </Action>
        </div>
      </header>
      <Complaint
        problem={isGoing ? stopping.problem : (resuming.problem ?? (run.status === 'waiting' ? stopping.problem : null))}
      />
      {run.passed && (
        <p class="card notice" id="passed">
          <span>
            This is attempt {run.attempt}, and the run has gone on since.{' '}
            <a class="link" href={runLink(run.run)}>
              Open the latest attempt
            </a>
          </span>
        </p>
      )}
    </>
  )
}

function Body({ run, call }: { run: Run; call: number }) {
  const [picked, setPicked] = useState('')
  const node = run.graph.nodes.find(({ id }) => id === picked)
  function pick({ id }: GraphNode) {
    setPicked(id === picked ? '' : id)
    const rows = [...run.rows.values()].filter(row => row.node === id)
    if (id !== picked && rows.length === 1) location.hash = callLink(run.address, rows[0].id)
  }
  // What comes and goes is below the questions, so that it cannot move one under the pointer.
  return (
    <>
      <Header run={run} />
      <Questions run={run.run} asked={run.asked} passed={run.passed} />
      {isAtCap(run) && !run.passed ? (
        <CapsForm key={run.attempt} run={run} />
      ) : (
        run.error && run.status !== 'waiting' && <Ending run={run} />
      )}
      <Figures run={run} />
      {run.projection?.warning && (
        <p class="card notice" id="projection" role="status">
          {run.projection.warning}
        </p>
      )}
      {run.batches && <Batches run={run} batches={run.batches} />}
      {run.status !== 'running' && run.failures.length > 0 && <Failures run={run} />}
      <Guards run={run} />
      <Findings result={run.result} name={`${run.workflow}-${run.run}`} />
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
      {run.waste && <Wasted waste={run.waste} />}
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

export function RunPage({ address, call }: { address: string; call: number }) {
  const { run, problem } = useRun(address)
  const page = useSteady()
  // A person who resumes the attempt that they came for wants to see what follows.
  useWindowEvent('runposted', () => run && !run.passed && address.includes('@') && location.replace(runLink(run.run)))
  useTitle(run ? `${run.workflow}: ${run.status}` : address)
  useLayoutEffect(() => void dispatchEvent(new Event('runschanged')), [run?.status, run?.asked])
  return (
    <div class="split">
      <div class="page" ref={page}>
        {run ? <Body run={run} call={call} /> : <Unbegun run={address} />}
        {problem && (
          <div class={run ? 'card toast' : ''}>
            <Complaint problem={problem} />
          </div>
        )}
      </div>
      {run && call > 0 && (
        <Panel id="call" name="Call" shows={call} closesTo={runLink(run.address)}>
          <Conversation key={call} run={run} id={call} />
        </Panel>
      )}
    </div>
  )
}
