// parallel, pipeline, and the globals that steer a run.

/**
 * @param {string} name
 * @param {any} items
 * @returns {unknown[]}
 */
function listOf(name, items) {
  if (items instanceof Promise) throw new TypeError(`${name}: the first argument is a promise; is an await missing?`)
  if (typeof items !== 'object' || typeof items?.[Symbol.iterator] !== 'function') {
    throw new TypeError(`${name}: the first argument must be a list`)
  }
  return [...items]
}

/**
 * @param {unknown} tasks
 * @param {{ concurrency?: number }} [options]
 */
async function parallel(tasks, options) {
  const results = listOf('parallel', tasks)
  const concurrency = options?.concurrency ?? Infinity
  if (!(concurrency >= 1)) throw new TypeError('parallel: concurrency must be 1 or more')
  let next = 0
  async function work() {
    while (next < results.length) {
      const index = next++
      const task = results[index]
      try {
        results[index] = await (typeof task === 'function' ? task() : task)
      } catch (error) {
        host.absorb(error, `parallel[${index}]`)
        results[index] = null
      }
    }
  }
  await Promise.all(Array.from({ length: Math.min(concurrency, results.length) }, work))
  return results
}

/** @param {unknown} item */
function describe(item) {
  try {
    const text = host.apply('toJSON', item) || typeof item
    return text.length > 80 ? `${text.slice(0, 80)}…` : text
  } catch {
    return typeof item
  }
}

/**
 * @param {unknown} items
 * @param {((previous: unknown, item: unknown, index: number) => unknown)[]} stages
 */
async function pipeline(items, ...stages) {
  const wrong = stages.findIndex(stage => typeof stage !== 'function')
  if (wrong >= 0) throw new TypeError(`pipeline: stage ${wrong + 1} is not a function; write pipeline(items, stage1, stage2)`)
  /**
   * @param {unknown} item
   * @param {number} index
   */
  async function flow(item, index) {
    let previous = item
    let reached = 0
    try {
      for (const stage of stages) {
        reached++
        previous = await stage(previous, item, index)
        if (previous === null) break
      }
      return previous
    } catch (error) {
      host.absorb(error, `pipeline[${index}]`, `in stage ${reached}, for the item ${describe(item)}`)
      return null
    }
  }
  return Promise.all(listOf('pipeline', items).map(flow))
}

/**
 * @param {any} reference
 * @param {unknown} [args]
 */
async function workflow(reference, args) {
  const name = reference?.scriptPath ?? reference?.name ?? reference
  if (typeof name !== 'string' || typeof reference === 'function') {
    throw new TypeError("workflow: pass a name, or { scriptPath: 'path/to/file.js' }")
  }
  return host.workflow(name, args)
}

Object.assign(globalThis, {
  parallel,
  pipeline,
  workflow,
  /**
   * @param {unknown} limits
   * @param {() => unknown} run
   */
  withLimits: async (limits, run) => host.withLimits(limits, run),
  /**
   * @param {unknown} question
   * @param {{ options?: unknown, context?: unknown, label?: string, timeout?: unknown, default?: unknown }} [details]
   */
  ask: async (question, details) => {
    if (Array.isArray(details)) throw new TypeError("ask: write the choices as { options: ['yes', 'no'] }")
    const { options, context, timeout, label } = details ?? {}
    return host.call('ask', { question, options, context, timeout, default: details?.default }, { label })
  },
  /**
   * @param {unknown} message
   * @param {unknown} [result]
   */
  fail: (message = 'the workflow called fail()', result = undefined) => host.fail(String(message), result),
  budget: Object.freeze({
    get total() {
      return host.tokens()[1] || null
    },
    spent: () => host.tokens()[0],
    remaining() {
      const [spent, total] = host.tokens()
      return total ? Math.max(0, total - spent) : Infinity
    },
  }),
})

Object.defineProperty(globalThis, 'args', { get: host.args, enumerable: true })
