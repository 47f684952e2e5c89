// Posts findings on a pull request, each once. GitHub is the only memory: every comment ends in a hidden mark of its finding.

import { inputError } from './args.js'
import { linesOf } from './changes.js'
import { create, get, readReviews, resolveThread } from './github.js'
import { inert, titledList } from './text.js'

/** @typedef {import('./changes.js').Change} Change */
/**
 * @typedef {object} Finding
 * @property {string} aspect
 * @property {string} severity
 * @property {string} path
 * @property {number | null} line
 * @property {string} code The text of that line, which stays the same when the line moves.
 * @property {string} problem
 */
/** @typedef {Omit<Finding, 'line'> & { thread?: string, isResolved?: boolean }} Posted */
/**
 * @typedef {object} Judges They decide what the marks cannot.
 * @property {(earlier: Posted[], now: Finding[]) => Promise<{ earlier: number, now: number }[]>} pair Finds the same faults, by index.
 * @property {(earlier: Posted) => Promise<boolean>} isMended
 */

// The caps on what one run writes on a pull request: one review, with so many comments, and so many threads resolved.
const mostComments = 50
const mostResolved = 50
/** GitHub takes 65,536 characters. */
const longestSummary = 60_000

const reviewMark = '<!-- baton review -->'

/** @param {Finding} finding */
function markOf({ aspect, severity, path, code, problem }) {
  const json = JSON.stringify({ aspect, severity, path, code, problem })
  return `<!-- baton ${json.replace(/[<>@]|-(?=-)/g, sign => `\\u00${sign.charCodeAt(0).toString(16)}`)} -->`
}

/**
 * @param {string} body
 * @returns {Posted[]}
 */
const marksIn = body =>
  [...body.matchAll(/<!-- baton (\{[^<>]*\}) -->/g)].flatMap(([, json]) => {
    try {
      const mark = JSON.parse(json)
      return ['aspect', 'severity', 'path', 'code', 'problem'].every(key => typeof mark[key] === 'string') ? [mark] : []
    } catch {
      return [] // A person has edited the comment.
    }
  })

/**
 * Compares the findings with those that are on the pull request. It returns the new ones, the threads that are mended, and
 * the faults that this review missed although they are still there.
 * @param {string} number
 * @param {Change} change
 * @param {Finding[]} findings
 * @param {Judges} judges
 */
export async function compareWithPosted(number, change, findings, judges) {
  const { threads, summaries } = await readReviews(number)
  const renamed = new Map(change.files.map(file => [file.from, file.path]))
  const posted = [
    ...threads.flatMap(({ id, isResolved, body }) => marksIn(body).map(mark => ({ ...mark, thread: id, isResolved }))),
    ...summaries.flatMap(marksIn),
  ]
  const earlier = new Set(posted.map(mark => ({ ...mark, path: renamed.get(mark.path) ?? mark.path })))
  const fresh = new Set(findings)
  /** @type {(old: Posted, now: Finding) => void} */
  const pairOff = (old, now) => {
    if (earlier.has(old) && fresh.delete(now)) earlier.delete(old)
  }

  for (const now of fresh) {
    const old = [...earlier].find(mark => mark.path === now.path && mark.problem === now.problem)
    if (old) pairOff(old, now)
  }
  for (const now of fresh) {
    const isOnItsLine = (/** @type {Posted} */ other) =>
      other.path === now.path && other.code === now.code && other.aspect === now.aspect
    const olds = [...earlier].filter(isOnItsLine)
    // A line such as "}", or one with several faults, does not say which finding is which.
    if (olds.length === 1 && [...fresh].filter(isOnItsLine).length === 1 && /\p{L}/u.test(now.code)) pairOff(olds[0], now)
  }
  if (earlier.size && fresh.size) {
    const olds = [...earlier]
    const nows = [...fresh]
    for (const pair of await judges.pair(olds, nows)) pairOff(olds[pair.earlier], nows[pair.now])
  }

  const notReviewed = new Set([...change.unseen, ...change.skipped.map(file => file.path)])
  const open = [...earlier].filter(old => old.thread && !old.isResolved && !notReviewed.has(old.path))
  /** @type {string[]} */
  const mended = []
  /** @type {Finding[]} */
  const missed = []
  const verdicts = await Promise.all(open.map(old => lineIfUnmended(change, old, judges)))
  for (const [i, { thread, isResolved: _, ...old }] of open.entries()) {
    const line = verdicts[i]
    if (line === undefined) mended.push(String(thread))
    else missed.push({ ...old, line })
  }
  return { fresh: [...fresh], mended, missed, isFirst: !summaries.some(body => body.includes(reviewMark)) }
}

/**
 * A reviewer does not find the same faults each time, so its silence mends nothing while the line is still there.
 * @param {Change} change
 * @param {Posted} old
 * @param {Judges} judges
 */
async function lineIfUnmended(change, old, judges) {
  const lines = (await linesOf(change, old.path)) ?? []
  const line = [...lines].find(([, text]) => codeOf(text) === old.code)?.[0]
  return line === undefined || (await judges.isMended(old)) ? undefined : line
}

/** @param {string} line */
export const codeOf = line => line.trim().replace(/\s+/g, ' ').slice(0, 200)

/**
 * @param {Change} change
 * @param {string} summary
 * @param {Finding[]} findings Those that get no comment of their own.
 * @param {number} comments
 */
function summaryOf(change, summary, findings, comments) {
  const items = []
  let room = longestSummary - 10_000
  for (const finding of findings) {
    const place = inert(finding.line ? `${finding.path}:${finding.line}` : finding.path)
    const item = `${place}, **${finding.severity}** (${finding.aspect}): ${inert(finding.problem)} ${markOf(finding)}`
    room -= item.length
    if (room >= 0) items.push(item)
  }
  if (items.length < findings.length) items.push(`${findings.length - items.length} more are in the run's report.`)
  const leftOut = [...change.skipped, ...change.unseen.map(path => ({ path, reason: 'GitHub gives no diff' }))]
  const names = leftOut.slice(0, 20).map(({ path, reason }) => inert(`${path.slice(-150)} (${reason})`))
  if (leftOut.length > names.length) names.push(`${leftOut.length - names.length} more`)
  return [
    inert(summary.slice(0, 1200)),
    `New findings: ${findings.length + comments}.`,
    ...titledList('Findings without a comment in the diff', items),
    ...titledList('Not reviewed', names),
    reviewMark,
  ].join('\n\n')
}

/**
 * Posts the new findings as one review, which GitHub takes whole or not at all, and resolves the threads that are mended.
 * @param {string} number
 * @param {Change} change
 * @param {string} summary
 * @param {Awaited<ReturnType<typeof compareWithPosted>>} compared Its findings are in the order of their severity.
 */
export async function post(number, change, summary, { fresh, mended, isFirst }) {
  const { head } = await get(`/pulls/${number}`)
  if (head.sha !== change.head) {
    throw inputError(
      `#${number} has moved on to ${head.sha.slice(0, 8)}, so nothing was posted; resume to review what has changed`,
    )
  }
  /** @param {Finding[]} inline */
  async function submit(inline) {
    const comments = inline.map(finding => ({
      path: finding.path,
      line: finding.line,
      side: 'RIGHT',
      body: `**${finding.severity}** (${finding.aspect}): ${inert(finding.problem)}\n\n${markOf(finding)}`,
    }))
    const others = fresh.filter(finding => !inline.includes(finding))
    const review = { commit_id: change.head, event: 'COMMENT', body: summaryOf(change, summary, others, inline.length), comments }
    const made = await create(`/pulls/${number}/reviews`, review, `post on #${number}`)
    return { url: made?.html_url ?? null, comments: inline.length, inSummary: others.length }
  }

  const isInDiff = (/** @type {Finding} */ { path, line }) =>
    change.files.some(file => file.path === path && file.lines.has(line ?? 0))
  const inline = fresh.filter(isInDiff).slice(0, mostComments)
  let review = { url: null, comments: 0, inSummary: 0 }
  if (fresh.length || isFirst) {
    // GitHub refuses the whole review if its own diff lacks the line of one comment.
    review = await submit(inline).catch(error =>
      inline.length && /HTTP 422/.test(error.stderr) ? submit([]) : Promise.reject(error),
    )
  }
  const threads = mended.slice(0, mostResolved)
  for (const thread of threads) await resolveThread(thread)
  return { ...review, resolved: threads.length }
}
