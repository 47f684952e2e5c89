// What the machine itself needs in JavaScript. It runs before any script can replace the built-ins.

const { parse, stringify } = JSON

/**
 * Keeps what JSON.stringify would silently turn into {}.
 * @param {string} key
 * @param {unknown} value
 */
function keepContent(key, value) {
  if (typeof value !== 'object' || value === null) return value
  if (value instanceof Promise) {
    throw new TypeError(`${key ? `"${key}"` : 'the value'} is a promise; is an await missing?`)
  }
  if (value instanceof Map) return Object.fromEntries(value)
  if (value instanceof Set) return [...value]
  if (value instanceof Error) return { ...value, name: value.name, message: value.message }
  return value
}

Object.assign(host, {
  /** @param {unknown} value */
  encode: value => stringify(value, keepContent),
  decode: parse,
  newError: Error,
  /** @param {unknown} value */
  rethrow: value => {
    throw value
  },
})
