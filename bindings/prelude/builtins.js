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

const species = /** @type {PropertyDescriptor} */ (Object.getOwnPropertyDescriptor(Promise, Symbol.species))
const ignore = () => {}

/** @param {(resolve: () => void, reject: () => void) => void} executor */
function Unused(executor) {
  executor(ignore, ignore)
  return Unused
}

/**
 * Promise.all and the like call `then` on each item, and never use the promise that this makes. In this engine that
 * promise takes 1.5 KB for as long as the item waits, so for a long list none is made.
 * @param {Function} builtIn
 * @param {unknown} owner
 * @param {unknown} promises
 * @returns {Promise<unknown>}
 */
function combine(builtIn, owner, promises) {
  if (!Array.isArray(promises) || promises.length < 64) return Reflect.apply(builtIn, owner, [promises])
  Object.defineProperty(Promise, Symbol.species, { value: Unused, configurable: true })
  try {
    return Reflect.apply(builtIn, owner, [promises])
  } finally {
    Object.defineProperty(Promise, Symbol.species, species)
  }
}

// When the script returns, the host cancels what these left behind, and waits for what was merely not awaited.
for (const name of /** @type {const} */ (['race', 'any', 'all'])) {
  const builtIn = Promise[name]
  /** @param {Iterable<unknown>} promises */
  Promise[name] = function (promises) {
    return /** @type {any} */ (combine(builtIn, this, promises).then(name === 'all' ? undefined : leaveLosers, leaveSiblings))
  }
}

Object.assign(globalThis, {
  setTimeout,
  clearTimeout,
  /** @param {number | string} duration */
  sleep: (duration = 0) => host.call('sleep', typeof duration === 'number' ? Math.max(0, duration) : duration),
  /** @param {() => void} callback */
  queueMicrotask: callback => void Promise.resolve().then(callback),
})
