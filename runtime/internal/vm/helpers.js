// What the machine itself needs in JavaScript. It runs before any script can replace the built-ins.

/**
 * Keeps what JSON.stringify would silently turn into {}.
 * @param {string} key
 * @param {unknown} value
 */
function keepContent(key, value) {
  if (value instanceof Promise) {
    throw new TypeError(`${key ? `"${key}"` : 'the value'} is a promise; is an await missing?`)
  }
  if (value instanceof Map) return Object.fromEntries(value)
  if (value instanceof Set) return [...value]
  if (value instanceof Error) return { ...value, name: value.name, message: value.message }
  return value
}

Object.assign(host, {
  keepContent,
  stringify: JSON.stringify,
  parse: JSON.parse,
  newError: Error,
  /** @param {unknown} value */
  rethrow: value => {
    throw value
  },
})
