// agent.map: many items in one request. Each pack is an ordinary agent call, whose key has its items' IDs.
//
// host.pack sends an item back to a pack that has had it, so that the journal or the cache serves that pack again. What a
// pack leaves unanswered goes into a smaller one, until an item is alone. Only then can it fail.

/**
 * An agent.map in progress. Items are known by their places in its list.
 * @typedef {object} Job
 * @property {AgentCall} call
 * @property {string} options The JSON members that each pack's call has besides its items.
 * @property {number} most The most items in a pack.
 * @property {unknown[]} items
 * @property {string[]} texts The items' JSON, as it was at the start.
 * @property {unknown[]} answers
 * @property {(place: number) => string} title
 * @property {(error: any, places: number[]) => void} fail
 * @property {((usage: Bill & { items: number }) => void) | undefined} onUsage
 */

/**
 * @typedef {object} Pack
 * @property {string} like Names all of the request but its items.
 * @property {string} ids Divided by spaces.
 * @property {number[]} places That of each ID's item, or -1 if its answer is not wanted.
 * @property {string[] | undefined} notes What was wrong with an earlier answer to each.
 */

/** @typedef {{ id: string, place: number, note?: string }} Wanted An item of a pack. */

/** @typedef {{ answers?: Record<string, unknown>, failure?: any, usage: Bill }} Ending */

const defaultPack = 50

/** The options that a pack cannot have, each with what to do instead. */
const refused = {
  tools: 'its agents have no tools; use pipeline() with agent() for items that need some',
  agents: 'its agents have no tools, and so no roles; use pipeline() with agent()',
  isolation: 'its agents have no tools, and so need no worktree',
  final: 'give the form of one answer as schema',
  keepText: 'give the form of one answer as schema',
  handoff: 'give the form of one answer as schema',
}

/**
 * The packs that this attempt has asked for with some of their items. Two maps may each want a part of one
 * earlier pack, and a second request for it would be a second vote, and paid for.
 * @type {Map<string, Promise<Ending>>}
 */
const partlyUsed = new Map()

const { stringify } = host.load('json')

/**
 * @param {any} items
 * @param {unknown} prompt
 * @param {any} given
 * @param {AgentRole} role
 * @returns {Job}
 */
function newJob(items, prompt, given, role) {
  if (items instanceof Promise) throw new TypeError('agent.map: the first argument is a promise; is an await missing?')
  if (typeof items !== 'object' || typeof items?.[Symbol.iterator] !== 'function') {
    throw new TypeError("agent.map: the first argument must be a list, as in agent.map(rows, 'Sort this ticket.')")
  }
  if (typeof prompt !== 'string') {
    throw new TypeError('agent.map: the prompt must be one text for all the items; put what differs into the items')
  }
  if (given != null && (typeof given !== 'object' || Array.isArray(given))) {
    throw new TypeError('agent.map: the third argument must be an object of options, such as { schema }')
  }
  const { pack = defaultPack, onUsage, locate, onError = role.defaults?.onError ?? 'null', ...common } = given ?? {}
  if (!Number.isInteger(pack) || pack < 1) throw new TypeError('agent.map: pack must be a whole number above 0')
  for (const [name, value] of Object.entries({ onUsage, locate })) {
    if (value != null && typeof value !== 'function') throw new TypeError(`agent.map: ${name} must be a function`)
  }
  if (onError !== 'null' && onError !== 'throw' && typeof onError !== 'function') {
    throw new TypeError("agent.map: onError must be 'null', 'throw' or a function")
  }
  const call = host.agents.prepare(prompt, { ...common, onError: 'throw' }, role)
  for (const [name, instead] of Object.entries(refused)) {
    const value = name === 'tools' && call.tools.length ? call.tools : call.input[name]
    if (value && value.length !== 0) throw new TypeError(`agent.map cannot have the option ${name}: ${instead}`)
  }
  call.naming.site = host.site(call.naming.site)

  const list = [...items]
  const answers = new Array(list.length).fill(null)
  /** @type {Job['title']} */
  const title = place =>
    String(locate?.(list[place], place) ?? host.rows?.locate(items, list[place]) ?? `row ${place + 1} (items[${place}])`)
  const texts = list.map((item, place) => {
    try {
      const text = item == null ? 'null' : stringify(item)
      if (text === undefined) throw new TypeError(`it is a ${typeof item}`)
      return text
    } catch (/** @type {any} */ error) {
      throw new TypeError(`agent.map: ${title(place)} cannot be sent as JSON: ${error.message}`)
    }
  })
  /** @type {Job['fail']} */
  const fail = (error, places) => {
    if (onError === 'throw') throw error
    if (onError === 'null') host.absorb(error, title(places[0]))
    else for (const place of places) answers[place] = onError(error, list[place], place) ?? null
  }
  if (call.parse) call.input.$chain = { byLibrary: true }
  // The script may change its own objects while the packs wait.
  const options = host.apply('toJSON', { ...call.input, tools: [] }).slice(1, -1)
  return { call, options, most: pack, items: list, texts, answers, title, fail, onUsage }
}

/**
 * @param {Job} job
 * @param {number[]} places
 */
const textsAt = (job, places) => places.map(place => job.texts[place] ?? 'null')

/**
 * Returns the packs for some items, or nothing if the run has stopped.
 * @param {Job} job
 * @param {number[]} places
 * @param {object} order
 */
function plan(job, places, order) {
  const before = `${JSON.stringify({ most: job.most, ...order }).slice(0, -1)},"options":{${job.options},"$pack":{}},"items":[`
  const planned = host.pack(host.encoded(before, textsAt(job, places), ']}'))
  if (planned?.tooLarge) {
    const place = places[planned.tooLarge.place]
    const start = job.texts[place].slice(0, 60)
    const message = `agent.map: ${job.title(place)}, which starts ${start}…, is too large: ${planned.tooLarge.reason}`
    throw Object.assign(new RangeError(message), { kind: 'input', index: place })
  }
  return planned
}

/**
 * Gets the answers to some items, which are all new to this attempt, or all left over from one pack.
 * @param {Job} job
 * @param {number[]} places
 * @param {{ ids?: string[], notes?: string[], most?: number, measures?: boolean }} order
 * @returns {Promise<unknown>}
 */
function ask(job, places, order) {
  const planned = plan(job, places, order)
  if (!planned) return new Promise(() => {})
  return Promise.all(
    planned.packs.map(({ ids, places: within }) => {
      const pick = (/** @type {any[]} */ list, /** @type {unknown} */ otherwise) =>
        within.split(' ').map(at => list[+at] ?? otherwise)
      return settle(job, { like: planned.like, ids, places: pick(places, -1), notes: order.notes && pick(order.notes, '') })
    }),
  )
}

/**
 * Returns the input of a pack's call, in the pieces that host.encoded takes.
 * @param {Job} job
 * @param {Omit<Pack, 'like'>} pack
 * @returns {[string, string[], string]}
 */
function inputOf(job, { ids, places, notes }) {
  const details = JSON.stringify({ ids, notes, title: places.length === 1 ? job.title(places[0]) : undefined })
  return [`{${job.options},"$pack":${details.slice(0, -1)},"items":[`, textsAt(job, places), ']}}']
}

/**
 * @param {Job} job
 * @param {Pack} pack
 * @returns {Promise<Ending>}
 */
function send(job, pack) {
  // An attached file may have changed since another map asked, which only a call of this one's own can tell.
  const key = pack.places.includes(-1) && !job.call.input.attach ? `${pack.like} ${pack.ids}` : ''
  const asked = partlyUsed.get(key)
  if (asked) return asked.then(({ answers, usage }) => ({ answers, usage }))
  const ending = host.call('agent', host.encoded(...inputOf(job, pack)), job.call.naming).then(
    answers => ({ answers, usage: host.usage() }),
    failure => ({ failure, usage: host.usage() }),
  )
  if (key) partlyUsed.set(key, ending)
  return ending
}

/**
 * Sends one pack, and then sees to what it has left undone.
 * @param {Job} job
 * @param {Pack} pack
 */
async function settle(job, pack) {
  const { answers = {}, failure, usage } = await send(job, pack)
  const { check, parse } = job.call
  /** @type {Wanted[]} */
  const missing = []
  /** @type {(Wanted & { answer: unknown })[]} */
  const toJudge = []
  let answered = 0
  let unwanted = 0
  pack.ids.split(' ').forEach((id, at) => {
    const place = pack.places[at]
    const answer = answers[id]
    if (place < 0) {
      if (answer !== undefined) unwanted++
    } else if (answer === undefined) {
      missing.push({ id, place, note: pack.notes?.[at] })
    } else {
      answered++
      if (check || parse) toJudge.push({ id, place, note: pack.notes?.[at], answer })
      else job.answers[place] = shared(answer)
    }
  })
  report(job, usage, answered, unwanted ? answered / (answered + unwanted) : 1)
  if (failure && failure.kind !== 'split') return job.fail(failure, placesOf(missing))
  await Promise.all([
    missing.length && askAgain(job, missing, answered),
    toJudge.length && judgeAll(job, toJudge, '$standIn' in answers),
  ])
}

/** @type {Map<string, string>} */
const labels = new Map()

/**
 * Returns one copy of a short text that many items may have as their answer.
 * @param {unknown} answer
 */
function shared(answer) {
  if (typeof answer !== 'string' || answer.length > 40) return answer
  if (labels.size < 1000 && !labels.has(answer)) labels.set(answer, answer)
  return labels.get(answer) ?? answer
}

/** @param {Wanted[]} items */
const placesOf = items => items.map(item => item.place)

/**
 * @param {Job} job
 * @param {Wanted[]} missing
 * @param {number} answered How many others of their pack were not.
 */
function askAgain(job, missing, answered) {
  // Halving finds a bad item, and bounds the requests when a model answers only a few of each pack.
  const most = missing.length > answered ? Math.ceil(missing.length / 2) : missing.length
  const notes = missing[0].note === undefined ? undefined : missing.map(item => item.note ?? '')
  return ask(job, placesOf(missing), { ids: missing.map(item => item.id), notes, most: Math.min(most, job.most) })
}

/**
 * @param {Job} job
 * @param {Bill} usage A pack's.
 * @param {number} items
 * @param {number} share The part of the pack that this map has used.
 */
function report({ onUsage }, { inputTokens, outputTokens, costUsd }, items, share) {
  onUsage?.({
    items,
    inputTokens: Math.round(inputTokens * share),
    outputTokens: Math.round(outputTokens * share),
    costUsd: costUsd === null ? null : costUsd * share,
  })
}

/**
 * Keeps an answer if the script accepts it, and otherwise returns what is wrong.
 * @param {Job} job
 * @param {number} place
 * @param {unknown} answer
 * @param {boolean} [isStandIn] No model gave it, so a check would only refuse it.
 * @returns {Promise<string>}
 */
async function judge({ call, items, answers }, place, answer, isStandIn) {
  const { value, problem } = call.parse ? await call.parse(answer) : { value: answer, problem: '' }
  if (isStandIn) {
    answers[place] = problem ? answer : value
    return ''
  }
  const check = /** @type {(...args: unknown[]) => unknown} */ (call.check)
  const wrong = problem || (await host.functions.runCheck({ ...call, check: () => check?.(value, items[place], place) }, value))
  if (!wrong) answers[place] = value
  return wrong
}

/**
 * Checks a pack's answers. Those that are refused go again together, with the reasons. One that is refused twice goes on
 * alone, with the corrections of any agent.
 * @param {Job} job
 * @param {(Wanted & { answer: unknown })[]} given
 * @param {boolean} areStandIns
 */
async function judgeAll(job, given, areStandIns) {
  /** @type {number[]} */
  const places = []
  /** @type {string[]} */
  const notes = []
  /** @type {[number, string, string][]} */
  const stubborn = []
  const problems = await Promise.all(
    given.map(({ place, answer }) => judge(job, place, answer, areStandIns).catch(error => job.fail(error, [place]))),
  )
  for (const [at, { place, id, note, answer }] of given.entries()) {
    if (!problems[at]) continue
    const next = `${JSON.stringify(answer)}: ${problems[at]}`
    if (note) {
      stubborn.push([place, id, next])
    } else {
      places.push(place)
      notes.push(next)
    }
  }
  await Promise.all([places.length && ask(job, places, { notes }), ...stubborn.map(item => correctAlone(job, ...item))])
}

/**
 * @param {Job} job
 * @param {number} place
 * @param {string} id
 * @param {string} note
 */
async function correctAlone(job, place, id, note) {
  const call = {
    input: JSON.parse(inputOf(job, { ids: id, places: [place], notes: [note] }).join('')),
    naming: { ...job.call.naming },
    tools: [],
    check: (/** @type {any} */ answers) => judge(job, place, answers[id]),
  }
  try {
    await host.functions.run(call, job.call.input.$chain ?? {}, () => report(job, host.usage(), 0, 1))
  } catch (error) {
    job.fail(error, [place])
  }
}

/**
 * Returns the places of the items that need an answer. null, as an earlier step leaves it, stays null.
 * @param {Job} job
 */
function unanswered({ texts }) {
  const all = texts.map((_, place) => place)
  return texts.includes('null') ? all.filter(place => texts[place] !== 'null') : all
}

/**
 * @param {AgentRole} role
 * @param {unknown} items
 * @param {unknown} prompt
 * @param {unknown} [options]
 */
provided.map = async (role, items, prompt, options) => {
  const job = newJob(items, prompt, options, role)
  await ask(job, unanswered(job), { measures: true })
  // The engine may hold on to the job for a while.
  job.texts = []
  return job.answers
}

/**
 * @param {AgentRole} role
 * @param {unknown} items
 * @param {unknown} prompt
 * @param {unknown} [options]
 */
provided.checkMap = (role, items, prompt, options) => {
  const job = newJob(items, prompt, options, role)
  plan(job, unanswered(job), { measures: true, onlyMeasures: true })
}
