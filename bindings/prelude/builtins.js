// What scripts expect of any JavaScript, and the engine lacks.

/** @type {Map<number, unknown>} */
const timers = new Map()
let lastTimer = 0

/**
 * @param {(...args: unknown[]) => void} callback
 * @param {unknown} delay
 * @param {unknown[]} args
 */
function setTimeout(callback, delay, ...args) {
  if (typeof callback !== 'function') throw new TypeError('setTimeout: the first argument must be a function')
  const id = ++lastTimer
  const timer = host.call('sleep', Math.max(0, Number(delay) || 0))
  timers.set(id, timer)
  timer.then(() => {
    timers.delete(id)
    callback(...args)
  })
  return id
}

/** @param {number} id */
function clearTimeout(id) {
  host.cancel(timers.get(id))
  timers.delete(id)
}

/**
 * @param {any} value
 * @param {Map<unknown, unknown>} copies
 * @returns {any}
 */
function clone(value, copies) {
  if (typeof value === 'function' || typeof value === 'symbol' || value instanceof Promise) {
    throw new TypeError(`structuredClone: ${value instanceof Promise ? 'a promise' : `a ${typeof value}`} cannot be cloned`)
  }
  if (typeof value !== 'object' || value === null) return value
  if (copies.has(value)) return copies.get(value)
  if (value instanceof Date) return new Date(value)
  if (value instanceof RegExp) return new RegExp(value)
  if (value instanceof Error) return Object.assign(new Error(value.message), { name: value.name })
  if (value instanceof ArrayBuffer) return value.slice(0)
  if (ArrayBuffer.isView(value)) return /** @type {Uint8Array} */ (value).slice()

  /** @type {any} */
  const copy = Array.isArray(value) ? [] : value instanceof Map ? new Map() : value instanceof Set ? new Set() : {}
  copies.set(value, copy)
  if (value instanceof Map) for (const [key, item] of value) copy.set(clone(key, copies), clone(item, copies))
  if (value instanceof Set) for (const item of value) copy.add(clone(item, copies))
  for (const [key, item] of Object.entries(value)) {
    Object.defineProperty(copy, key, { value: clone(item, copies), writable: true, enumerable: true, configurable: true })
  }
  return copy
}

/**
 * Formats as en-US does, whatever the locale, so that a prompt is the same on every machine.
 * @this {number}
 * @param {unknown} [_locale]
 * @param {{ minimumFractionDigits?: number, maximumFractionDigits?: number, style?: string }} [options]
 */
Number.prototype.toLocaleString = function (_locale, options = {}) {
  if ((options.style ?? 'decimal') !== 'decimal') {
    throw new RangeError(
      `toLocaleString: the style '${options.style}' is not available; format the number, and add the sign yourself`,
    )
  }
  const fewest = options.minimumFractionDigits ?? 0
  const [whole, fraction = ''] = this.toFixed(options.maximumFractionDigits ?? Math.max(3, fewest)).split('.')
  const digits = fraction.replace(/0+$/, '').padEnd(fewest, '0')
  return whole.replace(/\B(?=(\d{3})+$)/g, ',') + (digits && `.${digits}`)
}

/** @param {unknown} winner */
function leaveLosers(winner) {
  host.abandon()
  return winner
}

/** @param {unknown} error */
function leaveSiblings(error) {
  host.abandon()
  throw error
}

// When the script returns, the host cancels what these left behind, and waits for what was merely not awaited.
for (const name of /** @type {const} */ (['race', 'any', 'all'])) {
  const builtIn = Promise[name]
  /** @param {Iterable<unknown>} promises */
  Promise[name] = function (promises) {
    return Reflect.apply(builtIn, this, [promises]).then(name === 'all' ? undefined : leaveLosers, leaveSiblings)
  }
}

Object.assign(globalThis, {
  setTimeout,
  clearTimeout,
  /** @param {number | string} duration */
  sleep: (duration = 0) => host.call('sleep', typeof duration === 'number' ? Math.max(0, duration) : duration),
  /** @param {() => void} callback */
  queueMicrotask: callback => void Promise.resolve().then(callback),
  /** @param {unknown} value */
  structuredClone: value => clone(value, new Map()),
})
