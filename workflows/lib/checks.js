// A project's formatter, linter and tests.

import { argvOf, runCommand } from './code.js'

/** @typedef {import('./code.js').Tree} Tree */
/** @typedef {import('./code.js').Checked} Checked */
/** @typedef {{ test: string[], format?: string[], lint?: string[] }} Commands */

/** @param {Commands} commands */
export const commandsOf = ({ format, lint, test }) =>
  Object.entries({ format, lint, test }).flatMap(([name, command]) => (command ? [`${name}: ${argvOf(command).join(' ')}`] : []))

/**
 * Runs the formatter, if there is one. What it does to files that the work had not changed is undone, so that the branch
 * holds no unrelated edit. Call it under the tree's run.
 * @param {Tree} tree
 * @param {string} label
 * @param {Commands} commands
 * @returns {Promise<Checked>}
 */
export async function runFormat(tree, label, { format }) {
  if (!format) return { passed: true, output: '' }
  const changed = async () => (await tree.changes()).map(file => file.path)
  const own = new Set(await changed())
  const checked = await runCommand(tree, `format ${label}`, argvOf(format))
  const others = (await changed()).filter(path => !own.has(path))
  if (others.length) {
    const undo = ['git', '--literal-pathspecs', 'checkout', '-q', 'HEAD', '--pathspec-from-file=-', '--pathspec-file-nul']
    await exec(undo, { stdin: others.join('\0'), label: `undo the formatting of other files ${label}` })
  }
  return checked
}

/**
 * Runs the linter, if there is one, and the tests. Both always run, so that one repair can mend both.
 * @param {Tree} tree
 * @param {string} label
 * @param {Commands} commands
 * @returns {Promise<Checked & { problems: string[] }>}
 */
export async function runChecks(tree, label, { lint, test }) {
  const linted = lint && (await runCommand(tree, `lint ${label}`, argvOf(lint)))
  const tests = await runCommand(tree, `test ${label}`, argvOf(test))
  const problems = [
    ...(linted?.passed === false ? [`The linter fails:\n${linted.output}`] : []),
    ...(tests.passed ? [] : [`The tests fail:\n${tests.output}`]),
  ]
  return { passed: !problems.length, output: linted?.passed === false ? problems.join('\n\n') : tests.output, problems }
}
