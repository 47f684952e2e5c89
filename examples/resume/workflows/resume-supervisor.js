import { makeRoles, readInputs, save, titles } from './lib/resume.js'

export const meta = {
  description: 'The job of resume-pipeline, with a supervisor that calls the same five roles',
  phases: ['Supervise'],
  args: {},
  limits: { calls: 30, timeout: '30m' },
}

const sections = Object.keys(titles)

export default async function () {
  const team = makeRoles(await readInputs())
  const supervisor = role({
    name: 'supervisor',
    system: `You run a team that prepares a job application. You write none of it yourself.
The experience-analyser already has the work history, the job-matcher the target role, and the resume-writer the profile.
An agent sees nothing else but its task, so put each earlier answer that it needs into the task, in full.
Get the analysis, then the match, then the resume and the portfolio at once, then the review of both.
If an agent fails, try it once more. If it fails again, leave its section empty.`,
    temperature: 0.2,
    tools: [],
    agents: Object.values(team),
    maxTurns: 15,
    schema: {
      type: 'object',
      properties: Object.fromEntries(sections.map(name => [name, { type: 'string' }])),
      required: sections,
      additionalProperties: false,
    },
  })

  phase('Supervise')
  const result = await supervisor("Prepare the application, and return each agent's answer word for word.", {
    label: 'supervise',
  })
  const empty = sections.filter(name => !result[name].trim())
  return empty.length ? fail(`The team left out: ${empty.join(', ')}`, result) : save(result)
}
