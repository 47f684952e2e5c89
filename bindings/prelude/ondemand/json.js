// JSON for many values, which the host's own encoder takes several times as long over.

/**
 * Gives what the host would make of a value, or undefined if JSON cannot hold it.
 * @param {unknown} value
 * @returns {string | undefined}
 */
provided.stringify = value => {
  const text = JSON.stringify(value)
  // JSON.stringify makes {} of a Map, a Set, an error or a promise.
  return text?.includes('{}') ? host.apply('toJSON', value) : text
}
