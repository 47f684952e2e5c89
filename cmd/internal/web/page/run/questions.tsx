// A run's questions. One that has been in view stays where it is, at the same size, whatever becomes of it.

import { useMemo, useRef, useState } from 'preact/hooks'
import { post, runPath } from '../api.ts'
import { count } from '../format.ts'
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

const notes = { open: '', pending: '', closed: 'Resume the run to answer', withdrawn: 'No longer asked' }

function Question({ run, asked, place }: { run: string; asked: AskedQuestion; place: number }) {
  const { id, question, options, context } = asked
  const [typed, setTyped] = useDraft(`answer ${run} ${place}`, '')
  // The server has this answer, though the update that says so may not have come.
  const [sent, setSent] = useState<{ id: string; answer: string }>()
  const action = useAction()
  const answer = asked.state === 'answered' ? asked.answer : sent?.id === id ? sent.answer : undefined
  const state = answer === undefined ? asked.state : 'answered'
  const off = state !== 'open' && state !== 'pending'
  const send = (answer: string) =>
    off || action.run(() => post(`${runPath(run)}/answer`, { question: id, answer }).then(() => setSent({ id, answer })))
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
        <small class="clip" role="status">
          {state === 'answered' ? `Answered: ${answer}` : action.busy ? 'Sending…' : notes[state]}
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
              value={answer ?? typed}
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
      <Complaint problem={state === 'answered' ? undefined : action.problem} />
    </form>
  )
}

export function Questions({ run, asked }: { run: string; asked: AskedQuestion[] }) {
  // Places in `asked`: those that were answered when the page opened, and those in view, in the order of their coming.
  const earlier = useRef(asked.flatMap(({ state }, place) => (state === 'answered' ? [place] : []))).current
  const inView = useRef(new Set<number>()).current
  return useMemo(() => {
    for (const [place, { state }] of asked.entries()) {
      if (state !== 'withdrawn' && !earlier.includes(place)) inView.add(place)
    }
    const show = (place: number) => asked[place] && <Question key={place} run={run} asked={asked[place]} place={place} />
    return (
      <div class="stack">
        {earlier.length > 0 && (
          <Section class="answers" title={count(earlier.length, 'earlier answer')}>
            {earlier.map(show)}
          </Section>
        )}
        {[...inView].map(show)}
      </div>
    )
  }, [asked])
}
