// log, console and phase.

const lineWidth = 80
const deepest = 6

/**
 * @param {unknown} value
 * @param {unknown[]} around the objects that hold it
 * @returns {string}
 */
function inspect(value, around) {
  if (typeof value === 'string') return around.length ? JSON.stringify(value) : value
  if (typeof value === 'function') return `[Function ${value.name || 'anonymous'}]`
  if (typeof value !== 'object' || value === null || value instanceof Error || value instanceof RegExp) return String(value)
  if (value instanceof Date) return value.toJSON() ?? 'Invalid Date'
  if (value instanceof Promise) return '[Promise]'
  if (around.includes(value)) return '[Circular]'
  if (around.length >= deepest) return Array.isArray(value) ? '[Array]' : '[Object]'

  /** @param {unknown} item */
  const inner = item => inspect(item, [...around, value])
  if (Array.isArray(value)) return layOut('[', value.map(inner), ']')
  if (value instanceof Set) return layOut('Set {', [...value].map(inner), '}')
  const members =
    value instanceof Map
      ? [...value].map(([key, item]) => `${inner(key)} => ${inner(item)}`)
      : Object.entries(value).map(([key, item]) => `${key}: ${inner(item)}`)
  return layOut(value instanceof Map ? 'Map {' : '{', members, '}')
}

/**
 * @param {string} open
 * @param {string[]} items
 * @param {string} close
 */
function layOut(open, items, close) {
  const line = items.join(', ')
  if (!items.length) return open + close
  if (line.length <= lineWidth && !line.includes('\n')) return `${open} ${line} ${close}`
  return `${open}\n  ${items.join(',\n').replaceAll('\n', '\n  ')}\n${close}`
}

/** @param {unknown[]} values */
function format([first, ...rest]) {
  const head =
    typeof first === 'string' && rest.length
      ? first.replace(/%[sdifoOj]/g, placeholder => (rest.length ? inspect(rest.shift(), []) : placeholder))
      : inspect(first, [])
  return [head, ...rest.map(value => inspect(value, []))].join(' ')
}

/** @param {'info' | 'warn' | 'error'} level */
function printer(level) {
  return (/** @type {unknown[]} */ ...values) => host.log(level, values.length ? format(values) : '')
}

const [info, warn, error] = [printer('info'), printer('warn'), printer('error')]

/** @type {Map<unknown, number>} */
const starts = new Map()
/** @type {Map<unknown, number>} */
const counts = new Map()

/**
 * @param {unknown} [label]
 * @param {unknown[]} values
 */
function timeLog(label = 'default', ...values) {
  const start = starts.get(label)
  if (start === undefined) warn(`console.time(${JSON.stringify(label)}) has not been called`)
  else info(`${label}: ${Date.now() - start}ms`, ...values)
}

const console = {
  log: info,
  info,
  debug: info,
  dir: info,
  table: info,
  trace: info,
  group: info,
  groupCollapsed: info,
  groupEnd() {},
  warn,
  error,
  time: (label = 'default') => void starts.set(label, Date.now()),
  timeLog,
  timeEnd(label = 'default') {
    timeLog(label)
    starts.delete(label)
  },
  count: (label = 'default') => info(`${label}: ${counts.set(label, (counts.get(label) ?? 0) + 1).get(label)}`),
  countReset: (label = 'default') => void counts.delete(label),
  /**
   * @param {unknown} holds
   * @param {unknown[]} values
   */
  assert: (holds, ...values) => void (holds || error('Assertion failed', ...values)),
}

Object.assign(globalThis, {
  log: info,
  console,
  /** @param {unknown} title */
  phase: title => host.phase(String(title)),
})
