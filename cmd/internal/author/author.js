// Has a model write a workflow. baton new --goal runs it, and gives it the global tryDraft.

export const meta = { limits: { calls: 10, cost: 3, timeout: '20m' } }

const rules = `You write one workflow for baton, which runs multi-agent workflows in JavaScript. Reply with the whole file, in one code block.

- Start with "export const meta", a literal with a description, args for whatever a user would vary, limits, and in allow the permissions that it needs. End with a default-exported async function of the arguments.
- The script owns the loops and branches. Use an agent only for what needs judgement, and give each a label and the fewest tools that will do.
- Put data in context, not in the prompt. Get values through schema or final, never by parsing prose.
- parallel and pipeline leave null for what failed. Bound every loop. Call fail() when an input is missing or the work cannot be done.
- It does not run in Node. Use only the globals declared below, and import nothing unless the goal names a package.
- It is tried with stand-in answers, with no command or request really made: those give empty output. It must not throw then.`

/** @param {string} reply */
function codeIn(reply) {
  const block = /^(`{3,})\w*[ \t]*\n([\s\S]*)\n\1[ \t]*$/m.exec(reply.replaceAll('\r\n', '\n'))
  return `${(block?.[2] ?? reply).trim()}\n`
}

/** @param {{ goal: string, file: string, types: string, example: string }} args */
export default async function ({ goal, file, types, example }) {
  await agent(`Write ${file}, for this goal:\n\n${goal}`, {
    label: `write ${file}`,
    system: `${rules}\n\nThe globals:\n\n${types}\n\nA workflow to take as an example:\n\n${example}`,
    tools: [],
    check: (/** @type {string} */ reply) => tryDraft(codeIn(reply)),
  })
}
