// Builds the page. Text only ever becomes text nodes, never markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties A string is the class.
 * @param {...Child} children
 */
export function h(tag, properties = '', ...children) {
  const element = document.createElement(tag)
  Object.assign(element, typeof properties === 'string' ? { className: properties } : properties)
  return fill(element, ...children)
}

/**
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)))
  return parent
}

/**
 * Returns a function that redraws an element only when its data has changed, so that focus, selected
 * text and scrolling survive updates.
 * @template Data
 * @param {Element} parent
 * @param {(data: Data) => Child[]} draw
 * @returns {(data: Data) => void}
 */
export function drawer(parent, draw) {
  let shown = ''
  return data => {
    const next = JSON.stringify(data)
    if (next === shown) return
    shown = next
    const focused = parent.contains(document.activeElement) && document.activeElement?.id
    fill(parent, ...draw(data))
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true })
  }
}

/** @param {string} state */
export const badge = state => h('span', `badge ${state}`, state)

/**
 * @param {string} title
 * @param {...Child} children
 */
export const card = (title, ...children) => h('section', 'card', h('h2', '', title), ...children)

/**
 * Shows a string as it is and any other value as JSON. Long ones open on request.
 * @param {unknown} value
 */
export function valueBlock(value) {
  const shown = 20_000
  const text = typeof value === 'string' ? value : (JSON.stringify(value, null, 2) ?? '')
  const block = h('pre', { className: typeof value === 'string' ? 'prose' : '', tabIndex: 0 }, text.slice(0, shown))
  const onclick = () => fill(block, text).focus()
  if (text.length > shown) block.append('\n', h('button', { onclick }, `Show all ${text.length.toLocaleString('en')} characters`))
  return block
}

/**
 * A bar of parts, each a class and an amount.
 * @param {number} whole
 * @param {Record<string, number>} parts
 */
export function meter(whole, parts) {
  const bar = h('span', 'meter')
  for (const [name, amount] of Object.entries(parts)) {
    if (amount > 0) bar.appendChild(h('span', name)).style.width = `${Math.min(100, (100 * amount) / whole)}%`
  }
  return bar
}

/** @param {Tally} tally */
export const tallyMeter = ({ total, done, failed, running, waiting }) => meter(total, { done, failed, running, waiting })

/**
 * Runs what a person asked for, once at a time, and shows its failure.
 * @param {HTMLElement} control
 * @param {HTMLElement} complaint
 * @param {() => Promise<unknown>} action
 */
export async function act(control, complaint, action) {
  if (control.ariaBusy) return
  control.ariaBusy = 'true'
  complaint.textContent = ''
  try {
    await action()
  } catch (error) {
    complaint.textContent = /** @type {Error} */ (error).message
  }
  control.ariaBusy = null
}

export const complaintLine = () => h('p', { className: 'complaint', role: 'alert' })
