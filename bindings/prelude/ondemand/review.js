// reviewLoop.

/** @typedef {import('../../baton').ReviewRound<unknown>} Round */

/** @param {any} review */
function checked(review) {
  const issues = review?.issues ?? []
  if (typeof review?.approved !== 'boolean' || !Array.isArray(issues) || issues.some(issue => typeof issue !== 'string')) {
    const given = String(JSON.stringify(review)).slice(0, 200)
    throw new TypeError(`reviewLoop: review must give { approved: true or false, issues: [strings] }, not ${given}`)
  }
  return { approved: review.approved, issues: [...issues] }
}

/**
 * Says why a loop whose last review was not an approval should stop, if it should.
 * @param {Round[]} history
 * @param {number} maxRounds
 */
function stuckBecause(history, maxRounds) {
  const earlier = history.slice(0, -1)
  const { issues } = history[history.length - 1]
  if (earlier.length && issues.length >= earlier[earlier.length - 1].issues.length) {
    const repeated = host.apply('repeatedIssue', { issues, earlier: earlier.flatMap(round => round.issues) })
    if (repeated !== null) return { status: 'deadlock', reason: `the reviewer keeps raising the same issue: ${repeated}` }
  }
  if (history.length >= maxRounds) return { status: 'max_rounds', reason: `${history.length} reviews did not approve it` }
  return undefined
}

/** @param {import('../../baton').ReviewLoopOptions<unknown>} options */
async function reviewLoop(options) {
  const { work, review, maxRounds = 3, onStuck = 'ask', label = 'The review loop' } = options ?? {}
  if (typeof work !== 'function' || typeof review !== 'function')
    throw new TypeError('reviewLoop: work and review must be functions')
  if (!Number.isInteger(maxRounds) || maxRounds < 1)
    throw new TypeError('reviewLoop: maxRounds must be a whole number, 1 or more')
  if (onStuck !== 'ask' && onStuck !== 'return') throw new TypeError("reviewLoop: onStuck must be 'ask' or 'return'")

  const site = host.site()
  /** @type {Round[]} */
  const history = []
  let feedback
  for (let round = 1; ; round++) {
    /** @type {unknown} */
    const draft = await work(feedback)
    /** @type {Round} */
    const latest = { round, draft, ...checked(await review(draft)) }
    history.push(latest)
    /** @param {string} status */
    const ending = status => ({ status, draft, rounds: round, history })
    if (latest.approved) return ending('approved')

    const stuck = stuckBecause(history, maxRounds)
    if (stuck && onStuck === 'return') return ending(stuck.status)
    if (stuck) {
      const question = `${label} is stuck (${stuck.status}): ${stuck.reason}\nAnswer "accept" to take the last draft, "abort" to give up, or write a note for one more round.`
      const answer = await host.call(
        'ask',
        { question, context: { status: stuck.status, history } },
        { site, label: options.label },
      )
      const word = answer.toLowerCase().replace(/^["']|["'.!]+$/g, '')
      if (word === 'accept') return ending('accepted')
      if (word === 'abort') throw new Error(`${label} was aborted by a person after ${round} reviews: ${stuck.reason}`)
      latest.note = answer
    }
    feedback = { draft, issues: latest.issues, round, note: latest.note }
  }
}

Object.assign(provided, { reviewLoop })
