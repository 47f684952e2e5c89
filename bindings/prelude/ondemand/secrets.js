// secret. A script holds only placeholders. Where one may stand, it reaches the host as { secret: NAME } in a template,
// so that a request's key holds the name alone. No call may carry one anywhere else.

/** @type {Map<string, string>} The names of the secrets, by placeholder. */
const names = new Map()
const placeholders = /(secret-[0-9a-f]{32})/i

/** @param {string} part */
const nameOf = part => names.get(part.toLowerCase())

/** @param {string} text */
const firstName = text => text.split(placeholders).map(nameOf).find(Boolean)

/**
 * Returns a text, or the list of its parts if it holds a secret.
 * @param {unknown} value
 */
function template(value) {
  const parts = String(value).split(placeholders).filter(Boolean)
  return parts.some(nameOf) ? parts.map(part => (nameOf(part) ? { secret: nameOf(part) } : part)) : String(value)
}

/**
 * Turns each member into a template. The host refuses what is not an object.
 * @param {unknown} values
 */
function templates(values) {
  if (typeof values !== 'object' || values === null || Array.isArray(values)) return String(values)
  const given = Object.entries(values).filter(([, value]) => value !== undefined)
  return Object.fromEntries(given.map(([key, value]) => [key, template(value)]))
}

function guardCalls() {
  const { call, log } = host
  host.secrets = { isIn: text => firstName(text) !== undefined }
  host.log = (level, text) =>
    log(
      level,
      text.replace(new RegExp(placeholders, 'gi'), part => (nameOf(part) ? '[secret]' : part)),
    )
  host.call = (op, input, options) => {
    let name
    try {
      name = firstName(host.apply('toJSON', input))
    } catch {
      // The call reports what JSON cannot hold.
    }
    if (!name) return call(op, input, options)
    const refusal = op === 'agent' ? 'cannot be sent to a model' : 'would go out as its placeholder'
    const places = "it works only in the URL and headers of fetch, and in exec's env"
    return Promise.reject(new TypeError(`${op}: secret('${name}') ${refusal}; ${places}`))
  }
}

/** @param {unknown} name */
function secret(name) {
  host.apply('checkSecret', name)
  if (!host.secrets) guardCalls()
  const placeholder = `secret-${host.random(`secret ${name}`).slice(0, 32)}`
  names.set(placeholder, String(name))
  return placeholder
}

Object.assign(provided, { secret, template, templates })
