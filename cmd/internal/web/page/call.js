// The panel that shows one call in full.

import { request } from './api.js'
import { badge, drawer, h, valueBlock } from './dom.js'
import { cost, duration, number, place } from './format.js'

/** @param {Call} call */
function reuseOf({ reused, from, unchecked, why }) {
  if (!reused && !from) return `Not reused: ${why === 'new' || !why ? 'there was no earlier result' : why}`
  const origin = from === 'cache' ? 'the cache' : `run ${from}`
  const source = `Reused from ${from ? origin : 'an earlier attempt'}, at no further cost`
  return unchecked ? `${source}. What it read could not be checked` : `${source}: the request and what it read are unchanged`
}

/**
 * @param {string} title
 * @param {unknown} value
 * @param {boolean} open
 */
const part = (title, value, open = true) =>
  value !== undefined && h('details', { open }, h('summary', '', title), valueBlock(value))

/** @param {Call} call */
function partsOf(call) {
  const { usage, failure, startedAt, finishedAt } = call
  const { prompt, question, model: _model, backend: _backend, offline: _offline, ...rest } = call.request ?? {}
  const paid = usage.inputTokens + usage.outputTokens > 0
  const facts = Object.entries({
    Role: call.role,
    Model: call.model,
    Phase: call.phase,
    Place: place(call.site),
    Time: startedAt && finishedAt && duration(finishedAt - startedAt),
    Tokens: paid && `${number(usage.inputTokens)} in, ${number(usage.outputTokens)} out`,
    Cost: paid && cost(usage.unpriced ? null : (usage.cost ?? 0)),
    Reuse: reuseOf(call),
  })
  return [
    h('h3', '', call.label, ' ', badge(call.state)),
    h('dl', '', ...facts.flatMap(([name, value]) => (value ? [h('dt', '', name), h('dd', '', String(value))] : []))),
    part('prompt', prompt),
    part('question', question),
    ...Object.entries(rest).map(([name, value]) => part(name, value, !prompt)),
    ...(call.steps ?? []).map(({ kind, tool, text, error }) =>
      part(
        `${kind.replace('_', ' ')}${tool ? `: ${tool}` : ''}${error ? ' (error)' : ''}`,
        text ?? '',
        kind === 'tool_call' || !!error,
      ),
    ),
    part('files read', call.reads?.join('\n'), false),
    part('files written', call.wrote?.join('\n')),
    failure && part(`failure: ${failure.kind}`, failure.message),
    part('what the model said', failure?.text),
    part('answer', call.result),
  ]
}

/** @param {string} run */
export function callPanel(run) {
  const title = h('h2', 'grow')
  const content = h('div', 'stack')
  const closer = h('button', { className: 'quiet', ariaLabel: 'Close', title: 'Esc', onclick: close }, '✕')
  const element = h(
    'aside',
    { id: 'call', hidden: true, tabIndex: -1, ariaLabel: 'Call' },
    h('header', 'controls', title, closer),
    content,
  )
  const draw = drawer(content, (/** @type {Call | string} */ call) =>
    typeof call === 'string' ? [h('p', 'muted', call)] : partsOf(call),
  )
  let [shown, loading, stale] = [0, false, false]
  /** @type {HTMLElement | undefined} */
  let opener

  // Reading a call takes a pass over the journal, so there is one request at a time.
  async function load() {
    stale = true
    if (loading) return
    for (loading = true; stale && shown; ) {
      stale = false
      const wanted = shown
      const call = await request(`runs/${encodeURIComponent(run)}/calls/${wanted}`).catch(error => error.message)
      if (wanted === shown) draw(call)
    }
    loading = false
  }

  function close() {
    shown = 0
    element.hidden = true
    opener?.focus({ preventScroll: true })
  }
  element.onkeydown = event => {
    if (event.key === 'Escape') close()
  }

  return {
    element,
    /**
     * @param {number} call
     * @param {HTMLElement} from What gets the focus back.
     */
    open(call, from) {
      if (call !== shown) draw('Loading…')
      shown = call
      opener = from
      title.textContent = `Call ${call}`
      element.hidden = false
      element.focus({ preventScroll: true })
      load()
    },
    /** @param {Row[]} changed */
    notice(changed) {
      if (changed.some(({ id }) => id === shown)) load()
    },
  }
}
