// One call: what it was asked, what it did and what it answered.

import { asText, billed, count, duration, number, place } from '../format.ts'
import { callLink } from '../links.ts'
import { Badge, Facts, Section, Some } from '../parts.tsx'
import type { Approval, Call, CallLink, Passage } from '../types.ts'
import { Source, Value } from '../value.tsx'
import { Attachments } from './attachments.tsx'
import { callOf, Verdict } from './guards.tsx'
import { listingOf, Pack } from './pack.tsx'
import { Requests } from './requests.tsx'

function reuseOf({ reused, from, unchecked, why }: Call) {
  if (!reused && !from) return `Not reused: ${why === 'new' || !why ? 'there was no earlier result' : why}`
  const origin = from === 'cache' ? 'the cache' : `run ${from}`
  const source = `Reused from ${from ? origin : 'an earlier attempt'}, at no further cost`
  return unchecked ? `${source}. What it read could not be checked` : `${source}: the request and what it read are unchanged`
}

const turnsOf = ({ turns = 0, keptTurns, compactions }: Call) =>
  [
    (turns > 1 || keptTurns) && count(turns, 'turn'),
    keptTurns && `${number(keptTurns)} kept`,
    compactions && count(compactions, 'compaction'),
  ]
    .filter(Boolean)
    .join(', ')

const costOf = ({ usage }: Call) =>
  usage.inputTokens + usage.outputTokens > 0 && billed({ ...usage, costUsd: usage.unpriced ? null : (usage.cost ?? 0) })

const LinkTo = ({ run, call }: { run: string; call: CallLink }) => (
  <a class="link" href={callLink(run, call.id)}>
    {call.name} (call {call.id})
  </a>
)

function CallFacts({ run, call }: { run: string; call: Call }) {
  const { usage, startedAt, finishedAt, caller } = call
  const facts = {
    'Made by': caller && <LinkTo run={run} call={caller} />,
    Role: call.role,
    Model: call.model,
    Phase: call.phase,
    Place: place(call.site),
    Time: startedAt && finishedAt && duration(finishedAt - startedAt),
    Turns: turnsOf(call),
    Pack: call.items && count(call.items, 'item'),
    Batch: call.batch,
    Tokens: costOf(call) && `${number(usage.inputTokens)} in, ${number(usage.outputTokens)} out`,
    Cost: costOf(call),
    Reuse: reuseOf(call),
  }
  return <Facts of={facts} />
}

const Part = ({ title, value, open }: { title: string; value: unknown; open?: boolean }) =>
  value === undefined ? null : (
    <Section title={title} open={open}>
      <Source value={value} />
    </Section>
  )

/** These say what the agent was given or denied, which no answer tells. */
const openKinds = ['instructions', 'refusal']

function PassageView({ run, passage, going }: { run: string; passage: Passage; going: boolean }) {
  const { kind, tool, text = '', result, delegate, attachments, kept } = passage
  const failed = passage.error || result?.error
  const isOpen = !!(failed || delegate || attachments) || openKinds.includes(kind)
  const title = (
    <>
      {kind.replace('_', ' ')}
      {tool && `: ${tool}`}{' '}
      {kept && (
        <span class="badge" title="This step is from an earlier attempt">
          kept
        </span>
      )}{' '}
      {failed && <span class="badge failed">error</span>}
      <small class="clip">{text.slice(0, 200)}</small>
    </>
  )
  return (
    <Section class={`passage ${kind}`} title={title} open={isOpen}>
      <Source value={text} />
      {delegate && (
        <p>
          Done by <LinkTo run={run} call={delegate} />
        </p>
      )}
      {(result || (kind === 'tool_call' && going)) && <small>{result ? 'result' : 'No result yet'}</small>}
      {result && <Source value={result.text ?? ''} />}
      <Attachments run={run} attachments={attachments} />
    </Section>
  )
}

const Links = ({ run, title, calls }: { run: string; title: string; calls?: CallLink[] }) =>
  calls ? (
    <Section title={title} open>
      <Some of={calls}>{call => <LinkTo key={call.id} run={run} call={call} />}</Some>
    </Section>
  ) : null

/** These parts of an agent's request are shown elsewhere, or mean nothing to a person. */
const unlisted = [
  'prompt',
  'model',
  'backend',
  'offline',
  'session',
  'follows',
  'fork',
  'check',
  'guidance',
  'instructions',
  'worktree',
  'items',
]

const Outdated = ({ run, call: { attempt, successor } }: { run: string; call: Call }) => (
  <p class="notice outdated">
    This is from attempt {attempt}.{' '}
    {successor ? (
      <>
        It was replaced by <LinkTo run={run} call={successor} />.
      </>
    ) : (
      'The attempt in view has not made this call.'
    )}
  </p>
)

const ApprovalView = ({ approval }: { approval: Approval }) => (
  <Section
    class="approval"
    open
    title={
      <>
        approval <Verdict approval={approval} />
      </>
    }
  >
    <p>{approval.question}</p>
    <Source value={callOf(approval)} />
  </Section>
)

/** `before` is the call above this one in its session. What they share is shown only there. */
type CallProps = { run: string; call: Call; before?: Call; inSession: boolean; chosen: boolean; approvals: Approval[] }

export function CallView({ run, call, before, inSession, chosen, approvals }: CallProps) {
  const { request = {}, failure } = call
  const agent = call.class === 'agent'
  const listing = listingOf(call)
  const shared = (name: string) =>
    name !== 'attach' && name !== 'context' && asText(before?.request?.[name]) === asText(request[name])
  const settings = Object.entries(request).filter(
    ([name, value]) => value !== null && !(agent && unlisted.includes(name)) && !shared(name),
  )
  const brief = [call.reused && (call.from === 'cache' ? 'from the cache' : 'reused'), turnsOf(call), costOf(call)]
    .filter(Boolean)
    .join(' · ')
  return (
    <article id={`shown-${call.id}`} class={`stack${inSession ? ' exchange' : ''}${chosen ? ' current' : ''}`}>
      <h3>
        {inSession ? `Call ${call.id}` : call.label} <Badge state={call.state} /> {call.successor && <Badge state="replaced" />}
      </h3>
      {call.outdated && <Outdated run={run} call={call} />}
      {inSession ? (
        <Section
          title={
            <>
              details <small class="clip">{brief}</small>
            </>
          }
        >
          <CallFacts run={run} call={call} />
        </Section>
      ) : (
        <CallFacts run={run} call={call} />
      )}
      {agent && <Part title="prompt" value={request.prompt} open />}
      <Attachments run={run} attachments={call.attachments?.filter(({ step }) => step === 0)} />
      {settings.map(([name, value]) => (
        <Part key={name} title={name} value={value} open={request.prompt === undefined} />
      ))}
      {call.transcript
        .filter(({ kind }) => kind !== 'items')
        .map((passage, i) => (
          <PassageView key={i} run={run} passage={passage} going={call.state === 'running'} />
        ))}
      {approvals.map((approval, i) => (
        <ApprovalView key={i} approval={approval} />
      ))}
      <Links run={run} title="delegates" calls={call.delegates} />
      <Part title="files read" value={call.reads?.join('\n')} />
      <Part title="files written" value={call.wrote?.join('\n')} open />
      <Part title={`failure: ${failure?.kind}`} value={failure?.message} open />
      <Part title="stdout" value={call.stdout} open />
      <Part title="stderr" value={call.stderr} open />
      <Part title="what the model said" value={failure?.text} open />
      {failure && inSession && <small>A failed call is left out of the conversation.</small>}
      {listing && <Pack call={call} listing={listing} name={`${run}-call-${call.id}`} />}
      {call.result !== undefined && !listing && (
        <Section class="answer" title="answer" open>
          <Value value={call.result} name={`${run}-call-${call.id}`} exact={!agent} />
        </Section>
      )}
      {agent && (
        <Section class="requests" title="requests as sent">
          <Requests run={run} call={call} />
        </Section>
      )}
      <Links run={run} title="forks from here" calls={call.forks} />
    </article>
  )
}
