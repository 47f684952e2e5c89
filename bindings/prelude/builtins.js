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
})
