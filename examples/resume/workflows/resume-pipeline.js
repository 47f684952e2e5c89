import { makeRoles, readInputs, save } from './lib/resume.js'

export const meta = {
  description: 'Turn a work history into a resume and a portfolio for one role, in a fixed order of five roles',
  phases: ['Analyse', 'Match', 'Write', 'Review'],
  args: {},
  limits: { calls: 20, timeout: '20m' },
}

export default async function () {
  const { profile, workHistory, targetRole } = await readInputs()
  const { analyser, matcher, resumeWriter, portfolioWriter, reviewer } = makeRoles()

  phase('Analyse')
  const analysis = await analyser({ label: 'analysis', task: 'Analyse the work history.', context: { workHistory } })

  phase('Match')
  const match = await matcher({ label: 'match', task: 'Match the analysis to the role.', context: { analysis, targetRole } })

  phase('Write')
  const [resume, portfolio] = await Promise.all([
    resumeWriter({ label: 'resume', task: 'Write the resume.', context: { profile, analysis, match } }),
    portfolioWriter({ label: 'portfolio', task: 'Write the portfolio.', context: { analysis, match } }),
  ])

  phase('Review')
  const review = await reviewer({ label: 'review', task: 'Review both drafts.', context: { resume, portfolio, analysis, match } })

  return save({ analysis, match, resume, portfolio, review })
}
