// The plan of a change, which a model or a person writes.

/** @typedef {{ name: string, task: string, stage?: number }} Part */
/** @typedef {{ shared?: string, notes?: string, parts: Part[] }} Plan */

/** @param {number} most */
export const planSchema = most => ({
  type: 'object',
  properties: {
    shared: { type: 'string', description: 'What all parts must agree on, such as names and signatures' },
    notes: {
      type: 'string',
      description: 'What you have learnt that spares a coder a search: files, helpers, conventions, pitfalls',
    },
    parts: {
      type: 'array',
      minItems: 1,
      maxItems: most,
      items: {
        type: 'object',
        properties: {
          name: { type: 'string', maxLength: 40, description: 'One or two words' },
          task: { type: 'string', description: 'What to change, in which files, and how to test it' },
          stage: { type: 'integer', minimum: 1 },
        },
        required: ['name', 'task', 'stage'],
      },
    },
  },
  required: ['shared', 'parts'],
})

/**
 * Says what is wrong with a plan, a model's or a person's.
 * @param {any} plan
 */
export function checkPlan(plan) {
  if (!Array.isArray(plan?.parts) || !plan.parts.length) return 'A plan is an object whose "parts" is a list that is not empty.'
  const names = new Set()
  for (const [i, part] of plan.parts.entries()) {
    const missing = ['name', 'task'].find(key => typeof part?.[key] !== 'string' || !part[key].trim())
    if (missing) return `Part ${i + 1} has no "${missing}".`
    if (!Number.isInteger(part.stage ?? 1)) return `The "stage" of part ${i + 1} must be a whole number.`
    if (names.has(part.name)) return `Two parts are named "${part.name}".`
    names.add(part.name)
  }
  return undefined
}

/**
 * @param {string} file
 * @returns {Promise<Plan>}
 */
export async function readPlan(file) {
  const text = await fs.read(file)
  let plan
  try {
    plan = JSON.parse(text)
  } catch (error) {
    fail(`plan=${file} is not JSON: ${/** @type {Error} */ (error).message}`)
  }
  const problem = checkPlan(plan)
  return problem ? fail(`plan=${file}: ${problem}`) : plan
}
