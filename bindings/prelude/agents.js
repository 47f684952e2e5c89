// agent, role and the FINAL helpers.

/** @typedef {Record<string, any>} Options */

class AgentError extends Error {}
AgentError.prototype.name = 'AgentError'

/** @type {WeakMap<Function, Options>} */
const definitions = new WeakMap()

/**
 * @param {unknown} value
 * @returns {value is Options}
 */
const isObject = value => typeof value === 'object' && value !== null && !Array.isArray(value)

/**
 * Later sources win, except where they hold undefined.
 * @param {Options[]} sources
 */
function merge(...sources) {
  /** @type {Options} */
  const merged = {}
  for (const source of sources) {
    for (const key of Object.keys(source)) if (source[key] !== undefined) merged[key] = source[key]
  }
  return merged
}

/**
 * Turns roles into the definitions that the host takes.
 * @param {unknown} team
 * @returns {unknown}
 */
function describeTeam(team) {
  if (team == null) return undefined
  if (!Array.isArray(team)) throw new TypeError('agent: agents must be a list of roles, as in agents: [writer, reviewer]')
  return team.map(member => {
    if (typeof member !== 'function') return member
    const definition = definitions.get(member)
    if (!definition) throw new TypeError('agent: each of agents must be made by role({ name, system })')
    const { label: _label, phase: _phase, onError: _onError, ...options } = definition
    return { ...options, agents: describeTeam(options.agents) }
  })
}

/**
 * @param {unknown} prompt
 * @param {unknown} options
 * @param {{ name?: string, defaults?: Options, site?: unknown }} role
 */
function callAgent(prompt, options, { name, defaults = {}, site }) {
  if (prompt instanceof Promise) throw new TypeError('agent: the prompt is a promise; is an await missing?')
  if (options != null && !isObject(options)) {
    throw new TypeError("agent: the second argument must be an object of options, such as { label: 'review' }")
  }
  const { label, phase, onError: chosen, ...input } = merge(defaults, isObject(prompt) ? prompt : { prompt }, options ?? {})
  const onError = chosen ?? (host.onError() || 'throw')
  if (onError !== 'throw' && onError !== 'null') throw new TypeError("agent: onError must be 'throw' or 'null'")
  if (input.agents !== undefined) input.agents = describeTeam(input.agents)
  if (typeof input.prompt === 'string' && input.prompt.includes('[object Promise]')) {
    host.log('notice', 'a prompt contains "[object Promise]"; is an await missing?')
  }
  return host.call('agent', input, { label, phase, role: name, site }).catch(error => {
    // A mistake in the call itself has no kind, and never becomes null.
    if (error.kind === undefined) throw error
    Object.setPrototypeOf(error, AgentError.prototype)
    if (onError === 'throw' || error.kind === 'format') throw error
    host.absorb(error, error.label)
    return null
  })
}

/** @param {Parameters<typeof callAgent>[2]} role */
function caller(role) {
  return (/** @type {unknown} */ prompt, /** @type {unknown} */ options) => {
    try {
      return callAgent(prompt, options, role)
    } catch (error) {
      return Promise.reject(error)
    }
  }
}

/** @param {unknown} definition */
function role(definition) {
  if (!isObject(definition) || typeof definition.name !== 'string' || !definition.name.trim()) {
    throw new TypeError("role: it needs a name, as in role({ name: 'reviewer', system: '...' })")
  }
  const { name, description: _description, ...defaults } = definition
  const call = caller({ name, defaults, site: host.site() })
  definitions.set(call, merge(definition))
  return Object.defineProperty(call, 'name', { value: name })
}

Object.assign(globalThis, {
  AgentError,
  agent: caller({}),
  role,
  /**
   * @param {unknown} text
   * @param {unknown} [contract]
   */
  parseFinal: (text, contract) => host.apply('parseFinal', { text, contract }),
  /** @param {unknown} fields */
  formatFinal: fields => host.apply('formatFinal', fields),
})
