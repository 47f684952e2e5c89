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
 * Copies what is not undefined: the options that name a call into one object, and the others into a second.
 * @param {Options} source
 * @param {Options} naming
 * @param {Options} input
 */
function sortOptions(source, naming, input) {
  for (const key in source) {
    const target = key === 'label' || key === 'phase' || key === 'onError' ? naming : input
    if (source[key] !== undefined) target[key] = source[key]
  }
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
    const options = { agents: undefined }
    sortOptions(definition, {}, options)
    return { ...options, agents: describeTeam(options.agents) }
  })
}

/**
 * Reports whether a role cannot work without the script: it is a session, or has the script's functions or a revision.
 * @param {any} member
 * @returns {boolean}
 */
function needsScript(member) {
  const { session, check, schema, tools, agents, revision } = definitions.get(member) ?? {}
  const has = (/** @type {unknown} */ list, /** @type {(item: any) => boolean} */ test) => Array.isArray(list) && list.some(test)
  const isSpecial = Boolean(session || check || revision || schema?.['~standard'])
  return isSpecial || has(tools, host.functions.isTool) || has(agents, needsScript)
}

/**
 * Gives a supervisor such a role as a tool of the script.
 * @param {Function} member
 * @param {string} [revision] The supervisor's, which holds for a role that has none.
 * @returns {ScriptTool}
 */
function asTool(member, revision) {
  const { name, description = '', revision: own } = definitions.get(member) ?? {}
  if (!name) throw new TypeError("agent: a session in agents needs a name, as in session({ name: 'coder' })")
  return {
    name: name.replace(/[^\w-]+/g, '_').slice(0, 64),
    description: `Gives a task to the agent "${name}" and returns its answer. ${description}`.trim(),
    schema: {
      type: 'object',
      properties: { task: { type: 'string', description: 'What to do, with all that is needed to do it' } },
      required: ['task'],
    },
    run: ({ task }) => member(task, { onError: 'throw', revision: own ?? revision }),
    delegates: true,
  }
}

/**
 * Takes the script's own functions out of a call's options.
 * @param {Options} input
 * @returns {ScriptTool[]}
 */
function takeTools(input) {
  const tools = []
  if (Array.isArray(input.tools)) {
    tools.push(...input.tools.filter(host.functions.isTool))
    input.tools = input.tools.filter(item => !host.functions.isTool(item))
  }
  if (Array.isArray(input.agents)) {
    tools.push(...input.agents.filter(needsScript).map(member => asTool(member, input.revision)))
    input.agents = input.agents.filter(member => !needsScript(member))
  }
  return tools
}

/**
 * Puts JSON Schema in the place of a library's schema, and returns that library's own check.
 * @param {Options} input
 * @returns {Parse | undefined}
 */
function takeParser(input) {
  if (!input.schema['~standard']) return undefined
  const { convert, inHandoff } = host.load('standard')
  const { schema, parse } = convert(input.schema, 'agent')
  input.schema = schema
  return input.handoff ? inHandoff(parse) : parse
}

/** @param {Error} failure */
function rethrow(failure) {
  throw Object.setPrototypeOf(failure, AgentError.prototype)
}

/** @param {Error & { kind: string, label: string }} failure */
function toNull(failure) {
  if (failure.kind === 'format') rethrow(failure)
  host.absorb(failure, failure.label)
  return null
}

/** @type {typeof host.agents.prepare} */
function prepare(prompt, options, role) {
  if (prompt instanceof Promise) throw new TypeError('agent: the prompt is a promise; is an await missing?')
  if (options != null && !isObject(options)) {
    throw new TypeError("agent: the second argument must be an object of options, such as { label: 'review' }")
  }
  /** @type {Options} */
  const naming = { role: role.name, site: role.site }
  /** @type {Options} */
  const input = {}
  if (role.defaults) sortOptions(role.defaults, naming, input)
  if (isObject(prompt)) sortOptions(prompt, naming, input)
  else if (prompt !== undefined) input.prompt = prompt
  if (options) sortOptions(options, naming, input)

  const onError = naming.onError ?? (host.onError() || 'throw')
  if (onError !== 'throw' && onError !== 'null') throw new TypeError("agent: onError must be 'throw' or 'null'")
  const { check } = input
  if (check != null) {
    if (typeof check !== 'function')
      throw new TypeError('agent: check must be a function, which returns what is wrong with an answer')
    input.check = undefined
  }
  const parse = input.schema ? takeParser(input) : undefined
  const tools = input.tools || input.agents ? takeTools(input) : []
  if (input.agents !== undefined) input.agents = describeTeam(input.agents)
  if (typeof input.prompt === 'string' && input.prompt.includes('[object Promise]')) {
    host.log('notice', 'a prompt contains "[object Promise]"; is an await missing?')
  }
  naming.recover = onError === 'null' ? toNull : rethrow
  return { input, naming, tools, check: check ?? undefined, parse }
}

/** @param {AgentRole} role */
function caller(role) {
  const call = (/** @type {unknown} */ prompt, /** @type {unknown} */ options) => {
    try {
      const call = prepare(prompt, options, role)
      if (!call.tools.length && !call.check && !call.parse) return host.functions.runPlain(call)
      return host.functions.run(call, {}).then(part => (part ? part.answer : null))
    } catch (error) {
      return Promise.reject(error)
    }
  }
  const map = (/** @type {unknown[]} */ ...args) => host.load('map').map(role, ...args)
  map.check = (/** @type {unknown[]} */ ...args) => host.load('map').checkMap(role, ...args)
  return Object.assign(call, { map })
}

/** @param {unknown} definition */
function role(definition) {
  if (!isObject(definition) || typeof definition.name !== 'string' || !definition.name.trim()) {
    throw new TypeError("role: it needs a name, as in role({ name: 'reviewer', system: '...' })")
  }
  const { name, description: _description, ...defaults } = definition
  const call = caller({ name, defaults, site: host.site() })
  definitions.set(call, { ...definition })
  return Object.defineProperty(call, 'name', { value: name })
}

host.agents = { prepare, definitions }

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
