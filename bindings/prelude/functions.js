// tool and check: the script's own functions, which an agent's conversation waits for.
//
// Such an agent is a chain of calls, its parts. One ends when the model asks for a function or gives an answer, and
// the next has the function's outcome in its request. A resume runs this code again, and so the functions too.
// A part also ends at a tool call that needs a person's approval, and the next has the answer.

/** @type {WeakSet<object>} */
const made = new WeakSet()

/** @type {WeakSet<object>} The tools whose schema is a library's. */
const ofLibrary = new WeakSet()

/** @param {any} definition */
function tool(definition) {
  const { name, description, schema = { type: 'object', properties: {} }, run } = definition ?? {}
  if (typeof name !== 'string' || !/^[\w-]{1,64}$/.test(name)) {
    throw new TypeError("tool: it needs a name of at most 64 letters, digits, _ and -, as in tool({ name: 'lookup', run })")
  }
  if (typeof run !== 'function') throw new TypeError(`tool ${name}: run must be a function, which gets the model's input`)
  if (description !== undefined && typeof description !== 'string') throw new TypeError(`tool ${name}: description must be text`)
  for (const key in definition) {
    if (!['name', 'description', 'schema', 'run'].includes(key)) {
      throw new TypeError(`tool ${name}: there is no option ${key}; a tool has name, description, schema and run`)
    }
  }
  const result = { name, description, schema, run }
  if (schema?.['~standard']) {
    const standard = host.load('standard').convert(schema, `tool ${name}`)
    result.schema = standard.schema
    ofLibrary.add(result)
    result.run = async (/** @type {unknown} */ input) => {
      const { value, problem } = await standard.parse(input)
      if (problem) throw new Error(`the input of ${name} was not accepted: ${problem}`)
      return run(value)
    }
  }
  made.add(Object.freeze(result))
  return result
}

/**
 * @param {string} name
 * @param {unknown} value
 * @param {unknown} site
 * @returns {string}
 */
function resultText(name, value, site) {
  if (typeof value === 'string' || value === undefined) return value ?? ''
  let problem = `it is ${typeof value === 'number' ? value : `a ${typeof value}`}`
  try {
    const text = host.apply('toJSON', value)
    if (text && (text !== 'null' || value === null)) return text
  } catch (error) {
    problem = /** @type {Error} */ (error).message
  }
  throw host.typeError(
    `tool ${name}: its result is not JSON (${problem}); return text, or plain objects, lists and numbers`,
    site,
  )
}

/**
 * Runs a turn's tools in order. Those that stand for a supervisor's roles do not wait for each other.
 * @param {AgentCall} call
 * @param {NonNullable<Part['calls']>} calls
 */
function runTools({ tools, naming }, calls) {
  /** @type {Promise<unknown>} */
  let previous = Promise.resolve()
  return Promise.all(
    calls.map(({ index, name, input }) => {
      const { run, delegates } = /** @type {ScriptTool} */ (tools.find(known => known.name === name))
      const use = async () => {
        let value
        try {
          value = await run(input)
        } catch (/** @type {any} */ error) {
          // The model cannot mend the script, and may make up an answer instead.
          if ([ReferenceError, TypeError, SyntaxError, RangeError, URIError].some(kind => error instanceof kind)) {
            host.log('notice', `the script's tool ${name} threw, and the model was told so: ${host.explain(error)}`)
          }
          return { index, text: String(error?.message ?? error), error: true }
        }
        return { index, text: resultText(name, value, naming.site) }
      }
      if (delegates) return use()
      previous = previous.then(use)
      return previous
    }),
  )
}

/**
 * @param {AgentCall} call
 * @param {unknown} answer
 */
async function runCheck({ check, naming }, answer) {
  const problem = (await check?.(answer)) ?? ''
  if (typeof problem !== 'string') {
    const given = typeof problem === 'boolean' ? problem : `a value of type ${typeof problem}`
    throw host.typeError(
      `agent: check must return nothing to accept an answer, or text that says what is wrong, not ${given}`,
      naming.site,
    )
  }
  return problem.trim()
}

/**
 * Asks a person about each tool call that a part waits for.
 * @param {NonNullable<Part['approvals']>} approvals
 */
function askAbout(approvals) {
  return Promise.all(
    approvals.map(async ({ question, context, call }) => {
      const answer = await host.call('ask', { question, options: ['run', 'refuse'], context })
      return { call, run: answer === 'run' }
    }),
  )
}

/** Ends a function that would have an effect for a reply which another run paid for. */
const reuseMiss = Symbol('reuse miss')

/**
 * Runs the functions that a part waits for, and returns what the next part needs, or undefined after the last.
 * @param {AgentCall} call
 * @param {Part} part
 * @returns {Promise<object | undefined | typeof reuseMiss>}
 */
function respond(call, part) {
  const run = async () => {
    if (part.approvals) {
      const [verdicts, results] = await Promise.all([askAbout(part.approvals), runTools(call, part.calls ?? [])])
      return { verdicts, results }
    }
    if (part.calls) return { results: await runTools(call, part.calls) }
    const { value, problem } = call.parse ? await call.parse(part.answer) : { value: part.answer, problem: part.mismatch }
    if (problem && !part.standIn) return { correction: part.mismatch ?? problem }
    if (problem) host.log('notice', `a stand-in does not pass the schema's own rules, and is returned as it is: ${problem}`)
    else part.answer = value
    const correction = call.check && !part.standIn && (await runCheck(call, part.answer))
    return correction ? { correction } : undefined
  }
  return new Promise((resolve, reject) => {
    host.callback(
      part.id,
      () => resolve(reuseMiss),
      () => run().then(resolve, reject),
    )
  })
}

/** @type {typeof host.functions.run} */
async function run(call, start, onPart) {
  const functions = call.tools.map(({ name, description, schema }) => ({ name, description, schema }))
  const chain = { ...start, functions, check: Boolean(call.check || call.parse) }
  // The script may change its own objects while the agent works.
  const first = { ...JSON.parse(host.apply('toJSON', call.input)), $chain: chain }
  const parsed = call.tools.filter(item => ofLibrary.has(item)).map(({ name }) => name)
  if (call.parse || parsed.length) first.$libraries = { answer: Boolean(call.parse), functions: parsed }
  const { prompt: _prompt, task: _task, context: _context, attach: _attach, ...later } = first
  const naming = Object.assign(call.naming, { site: host.site(call.naming.site) })
  for (let input = first; ; ) {
    /** @type {Part | null} */
    const part = await host.call('agent', input, naming)
    if (part === null) return null
    naming.label ??= part.label
    onPart?.(part.id)
    const next = await respond(call, part)
    if (next === undefined) return part
    input = next === reuseMiss ? first : { ...later, $chain: { ...chain, follows: part.id, ...next } }
  }
}

// Being ready for an approval doubles the memory of a waiting call, so a run that can meet none goes without.
const mayMeetApprovals = host.metApproval() || host.apply('mayAsk', null)

/** @type {typeof host.functions.runPlain} */
function runPlain({ input, naming }) {
  if (!mayMeetApprovals) return host.call('agent', input, naming)
  const { prompt: _prompt, task: _task, context: _context, attach: _attach, ...later } = input
  return host.call('agent', input, naming).then(value => (value?.$paused ? goOn(value.$paused, later, naming) : value))
}

/**
 * Takes an agent that has no functions through the approvals that it meets, and gives its answer.
 * @param {Part} paused
 * @param {object} later The options of its later parts.
 * @param {AgentCall['naming']} naming
 */
async function goOn(paused, later, naming) {
  naming.label ??= paused.label
  /** @type {Part | null} */
  let part = paused
  while (part?.approvals) {
    const verdicts = await askAbout(part.approvals)
    part = await host.call('agent', { ...later, $chain: { follows: part.id, verdicts } }, naming)
  }
  return part ? part.answer : null
}

host.functions = { run, runPlain, runCheck, isTool: value => made.has(/** @type {object} */ (value)) }

Object.assign(globalThis, { tool })
