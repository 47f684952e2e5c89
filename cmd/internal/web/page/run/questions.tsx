// A run's questions. One that has been in view stays where it is, at the same size, whatever becomes of it.

import { useMemo, useRef, useState } from 'preact/hooks'
import { post, runPath } from '../api.ts'
import { count, date } from '../format.ts'
import { useAction, useDraft } from '../hooks.ts'
import { Action, Complaint, Section } from '../parts.tsx'
import type { AskedQuestion } from '../types.ts'
import { Value } from '../value.tsx'

type Round = { round: number; draft: unknown; issues: unknown[] }

/** The rounds that a stuck reviewLoop hands over, if the context is that. */
function roundsOf(context: unknown) {
  const { status, history } = (context ?? {}) as { status?: string; history?: Round[] }
  const stuck = status === 'deadlock' || status === 'max_rounds'
  return stuck && Array.isArray(history) && history.every(round => Array.isArray(round?.issues)) ? history : undefined
}

function Context({ context, name }: { context: unknown; name: string }) {
  const rounds = roundsOf(context)
  if (!rounds) return context === null ? null : <Value value={context} name={name} exact />
  return (
    <>
      {rounds.map(({ round, draft, issues }) => (
        <Section key={round} title={`Round ${round}`} open={round === rounds.length}>
          <Value value={draft} name={`${name}-round-${round}`} exact />
          <ul>
            {issues.map((issue, i) => (
              <li key={i}>{String(issue)}</li>
            ))}
          </ul>
        </Section>
      ))}
    </>
  )
}

const notes = { pending: '', closed: 'Resume the run to answer', withdrawn: 'No longer asked' }

type Given = Pick<AskedQuestion, 'answer' | 'by' | 'expired' | 'left'>

function describe({ answer, by, expired, left }: Given) {
  const outcome = expired ? `Not answered in time${answer && `, so it is: ${answer}`}` : `Answered${by && ` by ${by}`}: ${answer}`
  return left ? `${outcome} (the run has yet to take it)` : outcome
}

function noteOf({ state, deadline }: AskedQuestion, given?: Given) {
  if (given) return describe(given)
  if (state === 'open' || state === 'answered') return deadline ? `Open until ${date(Date.parse(deadline))}` : ''
  return notes[state]
}

const storedName = () => localStorage.getItem('name') ?? ''

const Name = () => (
  <label class="controls name-field">
    <small>Answering as</small>
    <input
      id="by"
      placeholder="your name, if you like"
      autocomplete="name"
      defaultValue={storedName()}
      onInput={event => localStorage.setItem('name', event.currentTarget.value.trim())}
    />
  </label>
)

type QuestionProps = { run: string; asked: AskedQuestion; place: number; passed: boolean }

function Question({ run, asked, place, passed }: QuestionProps) {
  const { id, question, options, context } = asked
  const [typed, setTyped] = useDraft(`answer ${run} ${place}`, '')
  // The server has this answer, though the update that says so may not have come.
  const [sent, setSent] = useState<Given & { id: string }>()
  const action = useAction()
  const given = asked.state === 'answered' ? asked : sent?.id === id ? sent : undefined
  const answer = given?.answer
  const state = given ? 'answered' : asked.state
  const off = passed || (state !== 'open' && state !== 'pending')
  const note = action.busy && !given ? 'Sending…' : noteOf(asked, given)
  async function deliver(answer: string) {
    const by = storedName()
    await post(`${runPath(run)}/answer`, { question: id, answer, by })
    setSent({ id, answer, by, expired: false, left: false })
  }
  const send = (answer: string) => off || action.run(() => deliver(answer))
  return (
    <form
      id={`question-${id}`}
      class={`card question ${state}`}
      onSubmit={event => {
        event.preventDefault()
        send(typed)
      }}
    >
      <header class="line">
        <h2>Question {id}</h2>
        <small class="clip" role="status" title={note}>
          {note}
        </small>
      </header>
      <p class="asked">{question}</p>
      <Context context={context} name={`${run}-${id}`} />
      <div class="controls">
        {options ? (
          options.map(option => (
            <Action
              key={option}
              value={option}
              class={option === answer ? 'chosen' : ''}
              off={off}
              busy={action.busy}
              act={() => send(option)}
            >
              {option}
            </Action>
          ))
        ) : (
          <>
            <textarea
              class="grow"
              rows={1}
              required
              aria-label="Your answer"
              placeholder="Your answer"
              title="Enter sends it, and Shift+Enter starts a line"
              readOnly={state === 'answered'}
              value={typed || answer}
              onInput={event => setTyped(event.currentTarget.value)}
              onKeyDown={event => {
                if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return
                event.preventDefault()
                event.currentTarget.form?.requestSubmit()
              }}
            />
            <Action class="primary" off={off} busy={action.busy}>
              Answer
            </Action>
          </>
        )}
      </div>
      <Complaint problem={action.problem} />
    </form>
  )
}

export function Questions({ run, asked, passed }: { run: string; asked: AskedQuestion[]; passed: boolean }) {
  // Places in `asked`: those whose answers the run had when the page opened, and those in view, in the order of their coming.
  const earlier = useRef(asked.flatMap(({ state, left }, place) => (state === 'answered' && !left ? [place] : []))).current
  const inView = useRef(new Set<number>()).current
  return useMemo(() => {
    for (const [place, { state }] of asked.entries()) {
      if (state !== 'withdrawn' && !earlier.includes(place)) inView.add(place)
    }
    const show = (place: number) =>
      asked[place] && <Question key={place} run={run} asked={asked[place]} place={place} passed={passed} />
    return (
      <div class="stack">
        {earlier.length > 0 && (
          <Section class="answers" title={count(earlier.length, 'earlier answer')}>
            {earlier.map(show)}
          </Section>
        )}
        {inView.size > 0 && !passed && <Name />}
        {[...inView].map(show)}
      </div>
    )
  }, [asked, passed])
}
