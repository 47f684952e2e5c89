// session: a chain of calls, each of which follows the last one that succeeded.

const fixedOptions = ['model', 'system', 'tools', 'disallowedTools', 'agents', 'agentType', 'isolation', 'instructions', 'skills']

/**
 * @typedef {object} Queue A session's calls, which go one at a time.
 * @property {string | undefined} follows The ID of the last call that succeeded.
 * @property {Promise<void> | undefined} last Ends when every call made so far has. It is undefined if they have.
 * @property {string | undefined} running The ID of the part whose functions may be running.
 * @property {Queue | undefined} parent The session that a fork still waits for.
 */

/**
 * Runs work once the earlier calls have ended. Its promise is left unhandled, so that an ignored failure counts.
 * @template T
 * @param {{ last?: Promise<void> }} queue
 * @param {() => T | Promise<T>} work
 */
async function inTurn(queue, work) {
  const before = queue.last
  let release = () => {}
  /** @type {Promise<void>} */
  const own = new Promise(resolve => {
    release = resolve
  })
  queue.last = own
  try {
    if (before) await before
    return await work()
  } finally {
    if (queue.last === own) queue.last = undefined
    release()
  }
}

/**
 * @param {Queue | undefined} queue
 * @param {string[]} callbacks
 * @returns {boolean}
 */
const waitsForCaller = (queue, callbacks) =>
  queue !== undefined && (callbacks.includes(queue.running ?? '') || waitsForCaller(queue.parent, callbacks))

/**
 * @param {AgentRole & { scope: unknown, inWorkspace: ReturnType<PinWorkspace> }} role
 * @param {Queue} queue
 * @param {string} forkID
 */
function newSession(role, queue, forkID) {
  let forks = 0

  /**
   * @param {any} prompt
   * @param {any} [options]
   */
  async function ask(prompt, options) {
    const fixed = fixedOptions.find(name => (options?.[name] ?? (typeof prompt === 'object' ? prompt?.[name] : null)) != null)
    if (fixed) throw new TypeError(`session: ${fixed} is fixed when a session starts; give it to session(), or start another`)
    if (waitsForCaller(queue, host.callbacks())) {
      throw new Error('session: it was called from its own tool or check, and would wait for itself; use agent() there')
    }
    const call = host.agents.prepare(prompt, options, role)
    Object.assign(call.naming, { scope: role.scope, site: host.site(call.naming.site) })
    if (queue.last) call.input = JSON.parse(host.apply('toJSON', call.input))
    return inTurn(queue, async () => {
      try {
        const part = await role.inWorkspace(() =>
          host.functions.run(call, { session: true, follows: queue.follows, fork: forkID }, id => {
            queue.running = id
          }),
        )
        if (part) queue.follows = part.id
        return part ? part.answer : null
      } finally {
        queue.running = undefined
      }
    })
  }

  function fork() {
    /** @type {Queue} */
    const own = { follows: undefined, last: undefined, running: undefined, parent: queue }
    const copied = inTurn(queue, () => {
      own.follows = queue.follows
      own.parent = undefined
    })
    if (own.parent) inTurn(own, () => copied)
    return newSession(role, own, `${forkID}.${++forks}`)
  }

  host.agents.definitions.set(ask, { name: role.name, description: role.description, session: true })
  return Object.defineProperties(ask, { name: { value: role.name ?? '' }, fork: { value: fork } })
}

/** @param {any} [from] */
function session(from = {}) {
  const definition = typeof from === 'function' ? host.agents.definitions.get(from) : from
  if (definition?.session) throw new TypeError('session: to branch off from a session, call its fork()')
  if (typeof definition !== 'object' || definition === null || Array.isArray(definition) || definition instanceof Promise) {
    throw new TypeError("session: pass agent options or a role, as in session({ name: 'coder', system: '...' })")
  }
  const { name, description, ...defaults } = definition
  const queue = { follows: undefined, last: undefined, running: undefined, parent: undefined }
  return newSession(
    { name, description, defaults, scope: host.scope(), inWorkspace: host.load('worktrees').pinWorkspace() },
    queue,
    '',
  )
}

Object.assign(provided, { session, inTurn })
