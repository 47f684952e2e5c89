// The small web globals. Those that vary follow the run's seed and clock, so they give the same values on resume.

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

let uuids = 0

function randomUUID() {
  const hex = host.random(`uuid ${++uuids}`)
  const variant = '89ab'[Number.parseInt(hex[16], 16) % 4]
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-4${hex.slice(13, 16)}-${variant}${hex.slice(17, 20)}-${hex.slice(20, 32)}`
}

Object.assign(provided, {
  crypto: { randomUUID },
  performance: { now: () => Date.now() - host.started(), timeOrigin: host.started() },
  /** @param {unknown} value */
  structuredClone: value => clone(value, new Map()),
  /** @param {unknown[]} args */
  atob: (...args) => host.load('base64.min').atob(...args),
  /** @param {unknown[]} args */
  btoa(...args) {
    if (host.secrets?.isIn(String(args[0]))) {
      throw new TypeError(
        'btoa: a secret cannot be encoded; for basic authentication, put it in the URL: https://user:SECRET@host',
      )
    }
    return host.load('base64.min').btoa(...args)
  },
  /**
   * @param {any} items
   * @param {(item: unknown, index: number) => unknown} [map]
   */
  async fromAsync(items, map = item => item) {
    /** @type {unknown[]} */
    const list = []
    const iterator = items[Symbol.asyncIterator]?.()
    if (!iterator) for (const item of Array.from(items)) list.push(await map(await item, list.length))
    for (let step = await iterator?.next(); step && !step.done; step = await iterator.next()) {
      list.push(await map(step.value, list.length))
    }
    return list
  },
})
