// worktree: a git checkout that the script works in, commits and merges.
//
// What is done to one tree takes turns. Code that has the turn can ask for it again, and then waits only for what
// it has started itself.

/** @type {InTurn} */
const inTurn = host.load('sessions').inTurn

/**
 * @typedef {object} Tree
 * @property {string} id
 * @property {string} label
 * @property {{ base: string, time: number }} from
 * @property {string} head The branch's commit.
 * @property {boolean} [unnamed] The head is a commit that the script did not ask for, and no other tree has it.
 * @property {boolean} [closed]
 * @property {Promise<void>} [last] Ends when every turn asked for so far has.
 */

/**
 * @typedef {object} Turn What host.tree() gives while code runs in a tree.
 * @property {string} id
 * @property {Tree} tree
 * @property {Turn | undefined} outer
 * @property {boolean} merging A merge into the tree has this turn, or one around it.
 * @property {unknown[]} [absorbed] While verify runs, the failures under it that have become null.
 * @property {boolean} [over]
 * @property {Promise<void>} [last]
 */

/** @type {WeakMap<object, Tree>} */
const trees = new WeakMap()
/** @type {Map<string, Promise<{ base: string, time: number }>>} */
const pinned = new Map()
/** @type {Map<string, number>} */
const madeByLabel = new Map()
/** @type {Set<string>} */
const namedBranches = new Set()

/**
 * Returns the turn that the running code has in a tree, if it has one.
 * @param {Tree} tree
 */
function heldTurn(tree) {
  /** @type {Turn | undefined} */
  let turn = host.tree()
  while (turn && (turn.tree !== tree || turn.over)) turn = turn.outer
  return turn
}

/**
 * @template T
 * @param {Tree} tree
 * @param {(turn: Turn) => T | Promise<T>} work
 * @returns {Promise<T>}
 */
function takeTurn(tree, work) {
  const held = heldTurn(tree)
  /** @type {Turn} */
  const turn = { id: tree.id, tree, outer: host.tree(), merging: held?.merging ?? false }
  return inTurn(held ?? tree, () =>
    host.inTree(turn, async () => {
      try {
        return await work(turn)
      } finally {
        while (turn.last) await turn.last
        turn.over = true
      }
    }),
  )
}

/**
 * @param {Tree} tree
 * @param {unknown} site
 */
function checkOpen(tree, site) {
  if (tree.closed) throw host.typeError(`worktree ${tree.label} is closed; start another with it as base`, site)
}

/**
 * @param {Tree} tree
 * @param {unknown} site
 * @param {{ message?: string, close?: boolean }} [options]
 */
const commit = (tree, site, { message, close } = {}) =>
  takeTurn(tree, async turn => {
    // A merge commits its own result, once no conflict markers remain.
    if (turn.merging) return
    checkOpen(tree, site)
    const input = { message, close, reword: message && tree.unnamed ? tree.head : undefined }
    const { head, made } = await host.call('worktree.commit', input, { label: `commit ${tree.label}`, site })
    Object.assign(tree, { head, closed: close, unnamed: made ? !message : tree.unnamed && head === tree.head })
  })

/**
 * @param {Tree} tree
 * @param {unknown} site
 * @param {() => unknown} work
 */
const run = (tree, site, work) =>
  takeTurn(tree, async () => {
    checkOpen(tree, site)
    try {
      return await work()
    } finally {
      await commit(tree, site)
    }
  })

/**
 * Returns the commit that another tree takes from this one. The code's own work in it so far is part of that.
 * @param {Tree} tree
 * @param {unknown} site
 */
async function share(tree, site) {
  if (heldTurn(tree)) await commit(tree, site)
  tree.unnamed = false
  return tree.head
}

/**
 * Compares a tree with its base: its files for code that has the turn, and otherwise its latest commit.
 * @param {Tree} tree
 * @param {'diff' | 'changes'} form
 */
function compare(tree, form) {
  const inside = heldTurn(tree)
  const naming = { label: `${form} ${tree.label}`, site: host.site() }
  const input = () => ({ base: tree.from.base, commit: inside ? undefined : tree.head })
  return takeTurn(tree, () => host.call(`worktree.${form}`, input(), naming))
}

/**
 * Runs one of a merge's steps, and returns what was wrong.
 * @param {string} name
 * @param {() => unknown} step
 * @returns {Promise<{ problem: string, cause?: unknown } | undefined>}
 */
async function attempt(name, step) {
  try {
    await step()
    return undefined
  } catch (/** @type {any} */ cause) {
    return { problem: `${name} failed: ${cause?.message ?? cause}`, cause }
  }
}

/**
 * Says how a value tells of a failure, if it does.
 * @param {any} value
 * @param {Set<unknown>} seen
 * @returns {string | undefined}
 */
function failureIn(value, seen = new Set()) {
  if (value === false) return 'it returned false'
  if (typeof value !== 'object' || value === null || seen.has(value)) return undefined
  seen.add(value)
  if (value instanceof Error) return value.message
  if (value.status === 'rejected' && 'reason' in value) return String(value.reason?.message ?? value.reason)
  if (typeof value.code === 'number' && typeof value.stderr === 'string') {
    const output = (value.stderr.trim() || String(value.stdout ?? '').trim()).slice(-2000)
    return value.code === 0 ? undefined : `a command exited with code ${value.code}\n${output}`.trim()
  }
  if (value.ok === false) return 'it returned ok: false'
  // A field that is false, as in { flaky: false }, is no verdict.
  const parts = Array.isArray(value) ? value : Object.values(value).filter(part => part !== false)
  return parts.map(part => failureIn(part, seen)).find(Boolean)
}

/**
 * Throws unless verify passes, and all that it waits for.
 * @param {Turn} turn
 * @param {() => unknown} verify
 */
async function runVerify(turn, verify) {
  turn.absorbed = []
  const problem = failureIn(await verify())
  if (turn.absorbed.length) throw turn.absorbed[0]
  if (problem) throw new Error(problem)
}

// parallel, pipeline and onError turn a failure into null, which verify might return or ignore.
const absorb = host.absorb
host.absorb = (failure, ...rest) => {
  /** @type {Turn | undefined} */
  let turn = host.tree()
  while (turn && !turn.absorbed) turn = turn.outer
  turn?.absorbed?.push(failure)
  absorb(failure, ...rest)
}

/**
 * @param {Tree} tree
 * @param {Tree} other
 * @param {unknown} site
 * @param {import('../../baton').MergeOptions} steps
 */
function merge(tree, other, site, { resolve, verify }) {
  // Both turns are asked for at once, so merges keep the order of their calls.
  const shared = heldTurn(other) ? share(other, site) : inTurn(other, () => share(other, site))
  return takeTurn(tree, async turn => {
    const input = { from: other.label, commit: await shared, conflicts: /** @type {string[]} */ ([]) }
    checkOpen(tree, site)
    if (turn.merging) throw host.typeError(`merge: a merge into ${tree.label} cannot start from its own resolve or verify`, site)
    turn.merging = true
    /** @type {(op: string, verb: string, more?: object) => Promise<any>} */
    const call = (op, verb, more) =>
      host.call(op, { ...input, ...more }, { label: `${verb} ${other.label} into ${tree.label}`, site })

    let wrong = await attempt('git', async () => {
      const begun = await call('worktree.begin', 'begin to merge')
      Object.assign(tree, { head: begun.head, unnamed: false })
      input.conflicts = begun.conflicts
    })
    if (input.conflicts.length) {
      wrong = resolve
        ? await attempt('resolve', () => resolve([...input.conflicts]))
        : { problem: `there are conflicts in ${input.conflicts.join(', ')}, and no resolve function` }
      if (!wrong) {
        const resolved = await call('worktree.resolved', 'check the merge of').catch(error => ({ problem: error.message }))
        if (resolved.problem) wrong = { problem: resolved.problem }
      }
    }
    if (verify && !wrong) wrong = await attempt('verify', () => runVerify(turn, verify))
    try {
      tree.head = (await call('worktree.merge', 'merge', { problem: wrong?.problem })).head
    } catch (/** @type {any} */ error) {
      throw wrong?.cause === undefined ? error : Object.assign(error, { cause: wrong.cause })
    }
    return { conflicts: input.conflicts }
  })
}

/**
 * @param {string} name
 * @param {any} given
 * @param {Record<string, string>} types
 */
function checkOptions(name, given, types) {
  const known = Object.keys(types).join(', ')
  if (typeof given !== 'object' || given === null || Array.isArray(given) || given instanceof Promise) {
    throw new TypeError(`${name}: its options are an object, with any of ${known}`)
  }
  for (const [key, value] of Object.entries(given)) {
    if (!Object.hasOwn(types, key)) throw new TypeError(`${name}: there is no option ${key}; it has ${known}`)
    if (value != null && types[key] && (typeof value !== types[key] || value === '')) {
      throw new TypeError(`${name}: ${key} must be a ${types[key]}${value === '' ? ' that is not empty' : ''}`)
    }
  }
}

/**
 * @param {Tree} tree
 * @param {string} branch
 */
function handleOf(tree, branch) {
  const handle = Object.freeze({
    branch,
    /** @param {unknown} work */
    async run(work) {
      if (typeof work !== 'function') throw new TypeError('run: pass a function, as in tree.run(() => agent(task))')
      return run(tree, host.site(), () => work())
    },
    /** @param {unknown} message */
    async commit(message) {
      if (typeof message !== 'string' || !message.trim()) throw new TypeError('commit: pass a message')
      return commit(tree, host.site(), { message })
    },
    async close() {
      if (heldTurn(tree)) throw new TypeError('close: a worktree cannot be closed from inside its own run or merge')
      return tree.closed ? undefined : commit(tree, host.site(), { close: true })
    },
    diff: () => compare(tree, 'diff'),
    changes: () => compare(tree, 'changes'),
    /**
     * @param {any} other
     * @param {any} [steps]
     */
    async merge(other, steps = {}) {
      const from = trees.get(other)
      if (!from || from === tree)
        throw new TypeError(`merge: pass another worktree${other instanceof Promise ? '; is an await missing?' : ''}`)
      checkOptions('merge', steps, { resolve: 'function', verify: 'function' })
      return merge(tree, from, host.site(), steps)
    },
  })
  trees.set(handle, tree)
  return handle
}

/**
 * @param {any} base
 * @param {unknown} site
 */
async function resolveBase(base, site) {
  // Under run, the workspace is that tree, and so is its HEAD.
  /** @type {Tree | undefined} */
  const parent = base === 'HEAD' ? host.tree()?.tree : trees.get(base)
  if (parent) return { base: await share(parent, site), time: parent.from.time, parent: parent.id }
  if (typeof base !== 'string' || !base) {
    throw new TypeError(
      `worktree: base must be a git revision or a worktree${base instanceof Promise ? '; is an await missing?' : ''}`,
    )
  }
  const resolved = pinned.get(base) ?? host.call('worktree.base', { revision: base }, { site })
  pinned.set(base, resolved)
  return resolved
}

/** @param {any} [options] */
async function worktree(options = {}) {
  checkOptions('worktree', options, { name: 'string', branch: 'string', base: '', setup: '' })
  const { name, branch, base, setup } = options
  const site = host.site()
  const label = name ?? branch ?? 'work'
  const nth = madeByLabel.get(label) ?? 0
  if (namedBranches.has(branch)) throw new TypeError(`worktree: another worktree of this run has the branch ${branch}`)
  if (branch) namedBranches.add(branch)
  else madeByLabel.set(label, nth + 1)
  try {
    const from = await resolveBase(base ?? 'HEAD', site)
    const made = await host.call('worktree.open', { label, nth, branch, base: from, setup: setup ?? undefined }, { site })
    return handleOf({ id: made.id, label, from, head: from.base }, made.branch)
  } catch (error) {
    namedBranches.delete(branch)
    throw error
  }
}

/** @type {PinWorkspace} */
const pinWorkspace = () => {
  /** @type {Tree | undefined} */
  const tree = host.tree()?.tree
  return work => {
    if (!tree) return host.inTree(undefined, work)
    const held = heldTurn(tree)
    return held ? host.inTree(held, work) : /** @type {any} */ (run(tree, host.site(), work))
  }
}

Object.assign(provided, { worktree, pinWorkspace })
