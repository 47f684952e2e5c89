// The questions that a run is waiting on. A form stays as it is while other things change.

import { request } from './api.js'
import { act, complaintLine, h, valueBlock } from './dom.js'

/** @param {string} run */
export function questionList(run) {
  const element = h('div', 'stack')
  /** @type {Map<string, HTMLElement>} */
  const forms = new Map()
  /** @param {Question[]} questions */
  function show(questions) {
    const open = new Set(questions.map(({ id }) => id))
    for (const [id, form] of forms) {
      if (!open.has(id) && forms.delete(id)) form.remove()
    }
    for (const question of questions) {
      if (!forms.has(question.id)) forms.set(question.id, element.appendChild(questionForm(run, question)))
    }
  }
  return { element, show }
}

/**
 * @param {string} run
 * @param {Question} question
 */
function questionForm(run, { id, question, options, context }) {
  const complaint = complaintLine()
  const input = h('input', { className: 'grow', required: true, ariaLabel: 'Your answer', placeholder: 'Your answer' })
  const controls = options ? options.map(value => h('button', { value }, value)) : [input, h('button', 'primary', 'Answer')]
  const form = h(
    'form',
    'card question',
    h('h2', '', `Question ${id}`),
    h('p', 'asked', question),
    ...contextOf(context),
    h('div', 'controls', ...controls),
    complaint,
  )
  form.onsubmit = event => {
    event.preventDefault()
    const answer = options ? /** @type {HTMLButtonElement} */ (event.submitter).value : input.value
    act(form, complaint, () => request(`runs/${encodeURIComponent(run)}/answer`, { question: id, answer }))
  }
  return form
}

/**
 * Lays out the rounds that a stuck reviewLoop hands over, and any other context as it is.
 * @param {any} context
 */
function contextOf(context) {
  /** @type {{ round: number, draft: unknown, issues: string[] }[]} */
  const rounds = context?.history
  if (
    !['deadlock', 'max_rounds'].includes(context?.status) ||
    !Array.isArray(rounds) ||
    !rounds.every(round => Array.isArray(round?.issues))
  ) {
    return context === null ? [] : [valueBlock(context)]
  }
  return rounds.map(({ round, draft, issues }) =>
    h(
      'details',
      { open: round === rounds.length },
      h('summary', '', `Round ${round}`),
      valueBlock(draft),
      h('ul', '', ...issues.map(issue => h('li', '', String(issue)))),
    ),
  )
}
