import { checkReview, isGiven } from './lib/answers.js'
import { refuseEmpty } from './lib/args.js'

export const meta = {
  description: 'Plan a task, carry it out, and have a separate reviewer check the result',
  whenToUse: 'For one written deliverable that should be checked before anyone relies on it.',
  phases: ['Plan', 'Work'],
  args: {
    query: { type: 'string', required: true, description: 'What to produce' },
    onStuck: { enum: ['fail', 'ask'], default: 'fail', description: 'What to do when the reviewer does not approve' },
  },
  limits: { calls: 20, timeout: '30m' },
}

const planner = role({
  name: 'planner',
  system: 'You plan work for someone else to do. You never do the work yourself. Write in the language of the request.',
  tools: [],
  instructions: true,
})

const worker = role({
  name: 'worker',
  system: `You produce finished deliverables, in the language of the request. Where a fact is unknown, you say so instead of inventing it.
After the deliverable, give a one-sentence summary, the steps that you completed, and the points that only a person can settle.
Say READY only if there is no such point.`,
  tools: ['read', 'glob', 'grep'],
  final: { summary: 'string', checklist: 'list', open: 'list?', verdict: ['READY', 'NEEDS_REVIEW'] },
  keepText: true,
  check({ text, value }) {
    // With the i flag, the engine takes 60 ms to compile \W, and no time for [^\w].
    if (/^[^\w]*FINAL[^\w]*:/i.test(text)) return 'The deliverable is missing. Write all of it before the FINAL line.'
    return value.verdict === 'READY' && value.open.some(isGiven) ? 'You say READY, but list points that are open.' : undefined
  },
})

const reviewer = role({
  name: 'reviewer',
  system: `You review work that someone else did. You raise only what must change, each point in one sentence, in the language of the request.
A fact that the draft states as unknown is no fault, unless you can find it.`,
  tools: ['read', 'glob', 'grep'],
  final: { verdict: ['APPROVED', 'REWORK'], issues: 'list?' },
  check: checkReview,
})

const maxRounds = 4

const settleWhatYouCan = `The reviewer approves, but you said NEEDS_REVIEW. Settle the open points that the request or the files can settle.
Invent nothing: leave the others stated as unknown, and say NEEDS_REVIEW again.`

/** @param {{ query: string, onStuck: 'fail' | 'ask' }} args */
export default async function (args) {
  refuseEmpty(args)
  const { query, onStuck } = args
  phase('Plan')
  const plan = await planner({
    label: 'plan',
    task: 'Turn the request into a numbered checklist of three to seven steps, each with a result that can be checked.',
    context: { request: query },
  })

  phase('Work')
  // One conversation keeps the files that the worker has read, and its earlier drafts.
  const write = session(worker)
  let reviews = 0
  let askedToSettle = false
  /** @type {string[] | undefined} The worker's open points, once the reviewer has approved and no rework will close them. */
  let open
  let accepted = false
  const loop = await reviewLoop({
    maxRounds,
    onStuck: onStuck === 'ask' ? 'ask' : 'return',
    work: feedback =>
      write({
        label: feedback ? `rework ${feedback.round}` : 'work',
        task: feedback
          ? 'Write the whole deliverable again, with these issues mended.'
          : 'Write the whole deliverable, following the plan.',
        context: feedback ? { issues: feedback.issues, note: feedback.note } : { request: query, plan },
      }),
    async review({ text, value }) {
      const { verdict, issues } = await reviewer({
        label: 'review',
        task: 'Check the draft for format (is it what was asked for?), accuracy (is anything wrong or invented?) and omissions (is each step of the plan done?).',
        context: { request: query, plan, draft: text },
      })
      reviews++
      if (verdict !== 'APPROVED') return { approved: false, issues }
      if (value.verdict === 'READY') return { approved: true }
      if (!askedToSettle && reviews < maxRounds) {
        askedToSettle = true
        return { approved: false, issues: [settleWhatYouCan] }
      }
      const points = value.open.some(isGiven) ? value.open : [value.summary]
      if (onStuck === 'ask') {
        const question = `The reviewer approves, but the worker needs a person for: ${points.join('; ')}
Answer "accept" to take the draft, "abort" to give up, or write what the worker needs to know.`
        const answer = await ask(question, { context: { draft: text, open: points } })
        accepted = /^[^\w]*accept[^\w]*$/i.test(answer)
        if (!accepted && !/^[^\w]*abort[^\w]*$/i.test(answer)) return { approved: false, issues: [`A person says: ${answer}`] }
      }
      open = points
      return { approved: true }
    },
  })

  const { draft, rounds, history } = loop
  const status = !open ? loop.status : accepted ? 'accepted' : 'needs_review'
  const ok = status === 'approved' || status === 'accepted'
  const issues = open ?? history[rounds - 1].issues
  const result = { ok, query, plan, draft: draft.text, review: { ok, ...draft.value, status, rounds, issues } }
  if (status === 'needs_review') fail(`The reviewer approves, but the worker needs a person for: ${issues.join('; ')}`, result)
  return ok ? result : fail(`The reviewer did not approve (${status}): ${issues.join(' ')}`, result)
}
