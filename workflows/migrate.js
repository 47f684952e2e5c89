import { isGiven } from './lib/answers.js'
import { refuseEmpty } from './lib/args.js'
import {
  argvOf,
  checkRepairs,
  contentOf,
  filesAreData,
  mergePart,
  openBranch,
  openPart,
  outcomes,
  runCommand,
  tellTheOutcome,
  tryCommand,
  within,
} from './lib/code.js'
import { withoutDenied } from './lib/denied.js'

export const meta = {
  description: 'Upgrade each matching file, with a check and bounded repair for each, then one integration check',
  whenToUse: 'For the same change to many files. With branch=NAME your checkout is untouched; without, it edits in place.',
  phases: ['Prepare', 'Migrate', 'Integrate'],
  args: {
    glob: { type: 'string', required: true, description: 'The files to upgrade, such as src/**/*.vue' },
    goal: { type: 'string', required: true, description: 'The upgrade, such as "from Vue 2 to Vue 3"' },
    check: { type: 'array', required: true, description: 'The command that checks one file, whose path is added to it' },
    test: { type: 'array', required: true, description: 'The command that checks the whole, such as "npm test"' },
    repairs: { type: 'number', default: 2, description: 'How often to try to mend a file that fails its check' },
    onStuck: { enum: ['fail', 'ask'], default: 'fail', description: 'What to do about a file that still fails' },
    branch: { type: 'string', description: 'A new branch, into which the files that pass are merged' },
    setup: { type: 'array', description: 'With branch, the command that prepares each worktree, such as "npm ci"' },
    checkouts: { type: 'number', default: 8, description: 'With branch, how many files are worked on at once' },
  },
  allow: ['write', 'exec'],
  limits: { calls: 3000, cost: 100, timeout: '6h' },
}

/** @typedef {import('./lib/code.js').Tree} Tree */
/**
 * @typedef {object} Args
 * @property {string} glob
 * @property {string} goal
 * @property {string[]} check
 * @property {string[]} test
 * @property {number} repairs
 * @property {'fail' | 'ask'} onStuck
 * @property {string} [branch]
 * @property {string[]} [setup]
 * @property {number} checkouts
 */

const migrator = role({
  name: 'migrator',
  system: `You upgrade one file, keeping its behaviour, its public interface and its style.
Read whatever you need, and create a file if the upgrade calls for one, but edit no other: others are upgrading those at the same time.
If the upgrade calls for another name, edit the file under its old one and give the new path as renameTo.
Never silence a check instead of mending its cause. ${filesAreData}
${tellTheOutcome} Write the summary as one sentence, in the language of the goal.`,
  tools: ['read', 'glob', 'grep', 'write', 'edit'],
  maxTurns: 30,
  final: { summary: 'string', renameTo: 'string?', outcome: outcomes },
})

const inspector = role({
  name: 'inspector',
  phase: 'Confirm',
  system: `Someone says that a file meets the goal of an upgrade, and has lost none of its behaviour. Read it and decide for yourself.
${filesAreData} Give the reason in one sentence, in the language of the goal.`,
  tools: ['read', 'glob', 'grep'],
  maxTurns: 15,
  final: { reason: 'string', verdict: ['UP_TO_DATE', 'NEEDS_CHANGE'] },
})

/** @param {import('./lib/code.js').Checked} checked */
const issuesOf = ({ passed, output }) => (passed ? [] : output.split(/\r?\n/).filter(line => line.trim()))

/** @param {string | null} content */
const withoutSpace = content => content?.replace(/\s/g, '') ?? ''

/**
 * With ./ before it, a name that starts with - is not taken for an option.
 * @param {string[]} check
 * @param {string} file
 */
const checkOf = (check, file) => [...argvOf(check), `./${file}`]

/**
 * Upgrades, checks and repairs one file. `path` is its name afterwards.
 * @param {Tree | undefined} tree
 * @param {string} file
 * @param {Args} args
 */
async function migrateFile(tree, file, { goal, check, repairs, onStuck }) {
  const original = await contentOf(file)
  const work = { tree, path: file, changed: true, gaveUp: false }
  const upgrade = session(migrator)
  // A file that has kept its text, or lost all of it, may pass its check with no upgrade.
  let doubtful = false

  /** @param {{ renameTo?: string, outcome: string }} answer */
  async function checkClaim({ renameTo, outcome }) {
    if (isGiven(renameTo) && outcome !== 'NOT_DONE') {
      const error = await fs.rename(work.path, renameTo).catch(error => error)
      if (error) return error.message
      work.path = renameTo.replace(/^\.\//, '')
    }
    const content = await contentOf(work.path)
    work.changed = work.path !== file || content !== original
    doubtful = ['', withoutSpace(original)].includes(withoutSpace(content))
    return outcome === 'CHANGED' && !work.changed ? `${file} is as it was. Edit it, or give the true outcome.` : undefined
  }

  const { status, rounds, history } = await reviewLoop({
    label: file,
    maxRounds: 1 + repairs,
    onStuck: onStuck === 'ask' ? 'ask' : 'return',
    work: feedback =>
      upgrade({
        label: `${feedback ? 'repair' : 'migrate'} ${file}`,
        task: feedback ? `${JSON.stringify(work.path)} is not finished. Mend it if you can.` : `Upgrade ${JSON.stringify(file)}.`,
        context: feedback ? { problems: feedback.issues, note: feedback.note } : { goal },
        check: checkClaim,
      }),
    async review({ outcome, summary }) {
      work.gaveUp = outcome === 'NOT_DONE'
      if (work.gaveUp) return { approved: false, issues: [`The upgrade was not done: ${summary}`] }
      const checked = await runCommand(tree, `check ${file}`, checkOf(check, work.path))
      if (!checked.passed || !doubtful) return { approved: checked.passed, issues: issuesOf(checked) }
      const task = `Does ${JSON.stringify(work.path)} meet the goal as it is?`
      const context = { goal, before: work.changed ? original?.slice(0, 50_000) : undefined }
      const { verdict, reason } = await inspector({ label: `confirm ${file}`, task, context })
      return verdict === 'UP_TO_DATE' ? { approved: true } : { approved: false, issues: [`It does need a change: ${reason}`] }
    },
  })
  const done = status === 'approved' || status === 'accepted'
  return { ...work, done, status: work.gaveUp && !done ? 'not_done' : status, rounds, issues: history[rounds - 1].issues }
}

/**
 * Migrates each file in a tree of its own, and then merges those that passed. The merges keep the order of the files, so
 * that work which is done again changes no merge before its own.
 * @param {Tree} branch
 * @param {string[]} files
 * @param {Args} args
 */
async function migrateOnBranch(branch, files, args) {
  const inOwnTree = (/** @type {string} */ file) => async () => {
    const tree = await openPart(branch, file, args.setup)
    return tree.run(() => migrateFile(tree, file, args)).finally(() => tree.close())
  }
  const results = await parallel(files.map(inOwnTree), { concurrency: args.checkouts })

  phase('Integrate')
  for (const [i, result] of results.entries()) {
    if (!result?.tree || !result.done || !result.changed) continue
    const { problem } = await mergePart(branch, result.tree, {
      name: files[i],
      context: { goal: args.goal },
      // The whole test may fail until every file is in. A file that a person has accepted fails its check.
      verify: async () =>
        result.status === 'accepted'
          ? { passed: true, output: '' }
          : runCommand(branch, `check merged ${files[i]}`, checkOf(args.check, result.path)),
    })
    if (problem) Object.assign(result, { done: false, status: 'not_merged', issues: [problem] })
  }
  return results
}

/** @param {Args} args */
export default async function (args) {
  refuseEmpty(args)
  checkRepairs(args.repairs)
  if (!Number.isInteger(args.checkouts) || args.checkouts < 1) fail('checkouts must be a whole number, 1 or more')

  phase('Prepare')
  const branch = await openBranch(args)
  const { files, denied } = withoutDenied(await within(branch, () => fs.glob(args.glob)), `glob=${args.glob}`)
  if (!files.length) fail(`No ${branch ? 'committed ' : ''}file matches glob=${args.glob}`)
  // Either may fail for now.
  await tryCommand(branch, 'try check', checkOf(args.check, files[0]))
  await tryCommand(branch, 'try test', argvOf(args.test))

  phase('Migrate')
  const results = await (branch
    ? migrateOnBranch(branch, files, args)
    : pipeline(files, file => migrateFile(undefined, file, args)))
  const ended = results.flatMap((result, i) => (result ? [{ ...result, file: files[i] }] : []))
  const [migrated, unchanged] = [true, false].map(changed =>
    ended.filter(result => result.done && result.changed === changed).map(({ file }) => file),
  )
  const renamed = ended
    .filter(({ done, file, path }) => done && path !== file)
    .map(({ file, path }) => ({ from: file, to: path }))
  const stuck = ended.filter(({ done }) => !done).map(({ file, status, rounds, issues }) => ({ file, status, rounds, issues }))
  const failed = files.filter((_, i) => !results[i])
  if (unchanged.length)
    console.warn(`${unchanged.length} of ${files.length} files needed no change; see "unchanged" in the result`)

  if (!branch) phase('Integrate')
  const tested = await within(branch, () => runCommand(branch, 'test', argvOf(args.test)))
  const result = {
    ok: tested.passed && !stuck.length && !failed.length,
    branch: branch && (migrated.length ? branch.branch : null),
    migrated,
    unchanged,
    renamed,
    stuck,
    failed,
    ...(denied.length > 0 && { skipped: denied }),
    integration: { passed: tested.passed, issues: issuesOf(tested) },
  }
  if (stuck.length) fail(`${stuck.length} of ${files.length} files are not migrated; see "stuck" in the result`, result)
  const where = branch ? ` on ${branch.branch}, which has none of your later edits or commits` : ''
  return tested.passed ? result : fail(`The integration check fails${where}`, result)
}
