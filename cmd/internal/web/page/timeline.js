// Lists a run's calls against time. Only the rows in view exist, so any number of calls stays fast.

import { fill, h } from './dom.js'
import { cost, duration, number } from './format.js'

const rowHeight = 30
const rowsInView = 14

/** @param {(call: number, opener: HTMLElement) => void} onOpen */
export function timeline(onOpen) {
  /** @type {Map<number, Row>} */
  const rows = new Map()
  /** @type {Row[]} */
  let matching = []
  let [start, now, active, node] = [0, 0, 0, '']

  const count = h('small', 'grow clip')
  const search = h('input', { type: 'search', placeholder: 'Find a call', ariaLabel: 'Find a call', oninput: filter })
  const states = ['running', 'queued', 'waiting', 'failed', 'done', 'reused'].map(state => h('option', '', state))
  const state = h('select', { ariaLabel: 'State', onchange: filter }, h('option', { value: '' }, 'any state'), ...states)
  const axis = h('span', 'axis')
  const sheet = h('div', 'sheet')
  const list = h(
    'div',
    { id: 'calls', className: 'calls', role: 'listbox', ariaLabel: 'Calls', tabIndex: 0, onscroll: () => draw(now) },
    sheet,
  )
  const columns = h(
    'div',
    'row columns',
    h('span', '', 'Call'),
    axis,
    h('span', '', 'Time'),
    h('span', '', 'Tokens'),
    h('span', '', 'Cost'),
  )
  const element = h(
    'section',
    'card timeline',
    h('header', 'controls', h('h2', '', 'Timeline'), count, search, state),
    columns,
    list,
  )
  let nodeTitle = ''

  // The list keeps the calls at work in view, until a person takes it over.
  let following = true
  for (const type of ['wheel', 'pointerdown', 'focus'])
    list.addEventListener(
      type,
      () => {
        following = false
      },
      { passive: true },
    )

  function filter() {
    const text = search.value.toLowerCase()
    /** @param {Row} row */
    const inState = row => !state.value || row.state === state.value || (state.value === 'reused' && row.reused)
    matching = [...rows.values()].filter(
      row => (!node || row.node === node) && inState(row) && row.name.toLowerCase().includes(text),
    )
    const some = matching.length < rows.size ? `${number(matching.length)} of ` : ''
    count.textContent = `${some}${number(rows.size)} call${rows.size === 1 ? '' : 's'}${node ? `, at ${nodeTitle}` : ''}`
    sheet.style.height = `${matching.length * rowHeight}px`
    list.style.maxHeight = `${rowsInView * rowHeight}px`
    draw(now)
  }

  /**
   * @param {string} kind
   * @param {number} from
   * @param {number} to
   */
  function span(kind, from, to) {
    const bar = h('span', `bar ${kind}`)
    const percent = (/** @type {number} */ ms) => `${(100 * ms) / Math.max(now - start, 1)}%`
    Object.assign(bar.style, { left: percent(Math.max(from - start, 0)), width: percent(to - Math.max(from, start)) })
    return bar
  }

  /** @param {Row} row */
  function cellsOf(row) {
    const open = ['queued', 'running', 'waiting'].includes(row.state)
    const end = row.finishedAt || now
    const began = row.startedAt || (row.state === 'queued' || row.state === 'cancelled' ? end : row.queuedAt)
    const note = row.tool || (row.state === 'done' || row.reused ? '' : row.state)
    const bars = row.reused
      ? [h('small', '', `reused${row.state === 'failed' ? ' failure' : ''}`)]
      : [span('queued', row.queuedAt, began), row.state !== 'queued' && span(row.state, began, end)]
    return [
      h('span', 'name', h('span', `dot ${row.state}`), h('span', 'clip', row.name), h('small', row.state, note)),
      h('span', 'track', ...bars),
      h('span', '', (open || row.finishedAt > 0) && row.state !== 'queued' && duration(end - began)),
      h('span', '', row.tokens > 0 && number(row.tokens)),
      h('span', '', row.tokens > 0 && cost(row.cost)),
    ]
  }

  /** @param {number} time */
  function draw(time) {
    now = time
    fill(axis, h('span', '', '0'), h('span', '', duration((now - start) / 2)), h('span', '', duration(now - start)))
    const first = Math.max(0, Math.floor(list.scrollTop / rowHeight) - rowsInView)
    const shown = matching.slice(first, first + 3 * rowsInView)
    while (sheet.children.length > shown.length) sheet.lastChild?.remove()
    // The rows stay and their cells change, so that an update in mid-click does not lose the click.
    shown.forEach((row, i) => {
      const line = /** @type {HTMLElement} */ (
        sheet.children[i] ?? sheet.appendChild(h('div', { className: 'row', role: 'option' }))
      )
      const position = { ariaPosInSet: String(first + i + 1), ariaSetSize: String(matching.length) }
      Object.assign(line, { id: `call-${row.id}`, ariaSelected: String(row.id === active), onclick: () => open(row) }, position)
      fill(line, ...cellsOf(row)).style.top = `${(first + i) * rowHeight}px`
    })
    list.setAttribute('aria-activedescendant', active ? `call-${active}` : '')
  }

  /** @param {Row} row */
  function open(row) {
    active = row.id
    draw(now)
    onOpen(row.id, list)
  }

  list.onkeydown = event => {
    const at = matching.findIndex(({ id }) => id === active)
    /** @type {Record<string, number>} */
    const moves = {
      ArrowDown: at + 1,
      ArrowUp: at - 1,
      PageDown: at + rowsInView,
      PageUp: at - rowsInView,
      Home: 0,
      End: matching.length,
      Enter: at,
      ' ': at,
    }
    if (!(event.key in moves) || !matching.length) return
    event.preventDefault()
    const next = Math.max(0, Math.min(moves[event.key], matching.length - 1))
    active = matching[next].id
    list.scrollTop = Math.min(Math.max(list.scrollTop, (next + 1 - rowsInView) * rowHeight), next * rowHeight)
    if (event.key === 'Enter' || event.key === ' ') open(matching[next])
    else draw(now)
  }

  return {
    element,
    draw,
    /** @param {Update} update */
    take(update) {
      if (update.fresh) rows.clear()
      for (const row of update.rows) rows.set(row.id, row)
      start = update.startedAt
      filter()
      const atWork = matching.findIndex(row => row.state === 'running' || row.state === 'waiting')
      if (following && atWork >= 0 && !list.matches(':hover')) list.scrollTop = Math.max(0, atWork - 3) * rowHeight
    },
    /** @param {GraphNode | undefined} picked */
    showNode(picked) {
      node = picked?.id ?? ''
      nodeTitle = picked?.title ?? ''
      list.scrollTop = 0
      filter()
      if (picked && matching.length === 1) open(matching[0])
    },
  }
}
