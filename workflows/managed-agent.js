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
  system: 'You plan work for someone else to do. You never do the work yourself.',
  tools: [],
})

const worker = role({
  name: 'worker',
  system: 'You produce finished deliverables. Where a fact is unknown, you say so instead of inventing it.',
  tools: ['read', 'glob', 'grep'],
  final: { summary: 'string', checklist: 'list', verdict: ['READY', 'NEEDS_REVIEW'] },
  keepText: true,
})

const reviewer = role({
  name: 'reviewer',
  system: 'You review work that someone else did. You raise only what must change, each point in one sentence.',
  tools: ['read', 'glob', 'grep'],
  final: { verdict: ['APPROVED', 'REWORK'], issues: 'list?' },
})

/** @param {{ query: string, onStuck: 'fail' | 'ask' }} args */
export default async function ({ query, onStuck }) {
  phase('Plan')
  const plan = await planner({
    label: 'plan',
    task: 'Turn the request into a numbered checklist of three to seven steps, each with a result that can be checked.',
    context: { request: query },
  })

  phase('Work')
  const { status, draft, rounds, history } = await reviewLoop({
    maxRounds: 4,
    onStuck: onStuck === 'ask' ? 'ask' : 'return',
    work: feedback =>
      worker({
        label: feedback ? `rework ${feedback.round}` : 'work',
        task: `Write the whole deliverable, following the plan${feedback ? ' and mending every issue in your last draft' : ''}.
After it, give a one-sentence summary and the steps that you completed. Say READY only if nothing is left open.`,
        context: { request: query, plan, lastDraft: feedback?.draft.text, issues: feedback?.issues, note: feedback?.note },
      }),
    async review({ text, value }) {
      const { verdict, issues } = await reviewer({
        label: 'review',
        task: 'Check the draft for format (is it what was asked for?), accuracy (is anything wrong or invented?) and omissions (is each step of the plan done?).',
        context: { request: query, plan, draft: text },
      })
      if (value.verdict !== 'READY')
        return { approved: false, issues: [...issues, 'Close the points for which you said NEEDS_REVIEW.'] }
      return verdict === 'APPROVED' ? { approved: true } : { approved: false, issues }
    },
  })

  const ok = status === 'approved' || status === 'accepted'
  const { issues } = history[rounds - 1]
  const result = { ok, query, plan, draft: draft.text, review: { ok, ...draft.value, status, rounds, issues } }
  return ok ? result : fail(`The reviewer did not approve (${status}): ${issues.join(' ')}`, result)
}
