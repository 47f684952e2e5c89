// Reads a change to review: a pull request, a git range or a patch file.

import { inputError } from './args.js'
import { generatedMark, parseDiff, topLines, whyNotReadable, whyNotWritten, whyWithheld } from './diff.js'
import { findClone, get, gh, gitOnline, list, looking, remotes } from './github.js'

/** @typedef {import('./diff.js').FileDiff} FileDiff */
/** @typedef {{ path: string, reason: string }} Skipped */
/**
 * @typedef {object} Change
 * @property {FileDiff[]} files Those to review.
 * @property {Skipped[]} skipped
 * @property {string[]} unseen The files whose diff could not be had.
 * @property {'applied' | 'base' | 'none'} code What a reviewer's tools can see: the changed code, a checkout that may lack
 *   the change, or nothing.
 * @property {string} [about] What its author says of it.
 * @property {string} [head] Its last commit. Without one, the changed code is in the workspace.
 * @property {Clone} [clone]
 * @property {string} [instructions] The base's, if the change has altered those of the workspace.
 */
/** @typedef {import('./github.js').Clone} Clone */

/**
 * Runs git at the top of the repository.
 * @param {Clone} clone
 * @param {string[]} words
 * @param {Parameters<typeof exec>[1]} [options]
 */
const git = ({ top }, words, options) =>
  exec(['git', '-C', top, '--literal-pathspecs', '-c', 'core.quotePath=false', ...words], {
    ...looking,
    label: `git ${words[0]}`,
    ...options,
  })

/** @type {(clone: Clone, words: string[]) => Promise<boolean>} */
const succeeds = async (clone, words) => (await git(clone, words, { check: false })).code === 0

/**
 * Runs a command on a few files at a time, since a command line has a limit, and joins what it prints.
 * @template T
 * @param {T[]} files
 * @param {(some: T[]) => Promise<{ stdout: string }>} command
 */
async function inGroups(files, command) {
  const groups = Array.from({ length: Math.ceil(files.length / 100) }, (_, i) => files.slice(i * 100, (i + 1) * 100))
  return (await Promise.all(groups.map(command))).map(result => result.stdout).join('')
}

/**
 * Moves the files for which there is a reason to a list of skipped ones, and returns the others.
 * @template {{ path: string }} File
 * @param {File[]} files
 * @param {Skipped[]} skipped
 * @param {(file: File) => string | undefined} why
 */
const leaveOut = (files, skipped, why) =>
  files.filter(file => {
    const reason = why(file)
    if (reason) skipped.push({ path: file.path, reason })
    return !reason
  })

/**
 * Before 2.40, git takes attributes from the workspace alone, where they may be the change's own. Those could hide any file.
 * @param {string} path
 */
const isAttributes = path => /(^|\/)\.gitattributes$/.test(path)

/**
 * Returns what the base says of some files: a reason to leave one out, or "" where .gitattributes says that there is none.
 * @param {Clone} clone
 * @param {string} base
 * @param {string[]} paths
 */
async function marksIn(clone, base, paths) {
  /** @type {Map<string, string>} */
  const marks = new Map()
  const grep = ['grep', '--no-color', '--no-column', '-zInE', '-e', generatedMark, base, '--']
  const marked = await inGroups(paths, some => git(clone, [...grep, ...some], { check: false }))
  for (const [, path, number] of marked.matchAll(/^[0-9a-f]+:([^\0]+)\0(\d+)\0/gm)) {
    if (Number(number) <= topLines) marks.set(path, 'generated')
  }
  if (paths.some(isAttributes)) return marks
  const options = { stdin: paths.join('\0'), env: { GIT_ATTR_SOURCE: base } }
  const { stdout } = await git(clone, ['check-attr', '-z', '--stdin', 'linguist-generated', 'linguist-vendored'], options)
  for (const [, path, kind, value] of stdout.matchAll(/([^\0]+)\0linguist-(\w+)\0([^\0]*)\0/g)) {
    if (value === 'set' || value === 'true') marks.set(path, kind)
    else if (value !== 'unspecified' && !marks.has(path)) marks.set(path, '')
  }
  return marks
}

const instructionFile = /(^|\/)((AGENTS|CLAUDE)\.md|\.claude\/rules\/.*\.md)$/
const settingsFile = /(^|\/)(baton\.toml$|\.claude\/(settings[^/]*\.json$|hooks\/))/

/**
 * Returns the base's instructions, if the change is in the workspace and has altered one of them or a file that they import.
 * @param {Clone} clone
 * @param {{ base: string, head?: string }} range
 * @param {string[]} changed
 */
async function instructionsOfBase(clone, { base, head }, changed) {
  const compare = ['diff', '--name-only', '--no-renames', '-z', base, '--']
  const candidates = changed.filter(path => !head || path.endsWith('.md') || settingsFile.test(path))
  const isCheckedOut = !head || (await git(clone, ['merge-base', head, 'HEAD'], { check: false })).stdout.trim() !== base
  const differing = isCheckedOut ? (await inGroups(candidates, some => git(clone, [...compare, ...some]))).split('\0') : []
  const settings = differing.find(path => settingsFile.test(path))
  if (settings)
    console.warn(`The change alters ${settings} and is checked out; check out its base to review it under the base's settings`)
  if (!differing.some(path => path.endsWith('.md'))) return undefined

  const inBase = (await git(clone, ['ls-tree', '-rz', '--name-only', base])).stdout.split('\0')
  /** @type {(path: string) => string} */
  const folderOf = path => path.replace(/(\.claude\/.*|[^/]*)$/, '')
  const wanted = inBase.filter(path => instructionFile.test(path) && changed.some(file => file.startsWith(folderOf(path))))
  /** @type {Set<string>} */
  const texts = new Set()
  for (const path of wanted) {
    if (whyWithheld({ path, from: path }, clone.folder)) continue
    const text = (await git(clone, ['cat-file', 'blob', `${base}:${path}`])).stdout
    texts.add(text)
    for (const [, name] of text.matchAll(/(?:^|\s)@(\S+\.md)/g)) {
      const imported = decodeURIComponent(new URL(encodeURI(name), `file:///${encodeURI(path)}`).pathname.slice(1))
      if (inBase.includes(imported) && !wanted.includes(imported)) wanted.push(imported)
    }
  }
  const isAltered = differing.some(path => instructionFile.test(path) || wanted.includes(path))
  return isAltered ? [...texts].join('\n\n') : undefined
}

/**
 * Reads the change from a commit to another, or to the workspace. The diff of a file that is left out is never asked for.
 * @param {Clone} clone
 * @param {{ base: string, head?: string }} range
 * @returns {Promise<Change>}
 */
async function readCommits(clone, { base, head }) {
  const plain = ['--no-color', '--no-ext-diff', '--no-textconv', '--submodule=short', '--src-prefix=a/', '--dst-prefix=b/']
  const diff = [
    'diff',
    ...plain,
    '--find-renames',
    '--diff-algorithm=myers',
    '--inter-hunk-context=0',
    base,
    ...(head ? [head] : []),
  ]
  const options = { env: { GIT_ATTR_SOURCE: base } }
  const statuses = (await git(clone, [...diff, '--name-status', '-z', '--'], options)).stdout
  const named = [...statuses.matchAll(/(?:R\d+\0([^\0]+)|[A-Z]\d*)\0([^\0]+)\0/g)].map(([, from, path]) => ({
    path,
    from: from ?? path,
  }))
  const changed = [...new Set(named.flatMap(({ path, from }) => [path, from]))]
  const marks = await marksIn(clone, base, changed)
  /** @type {Skipped[]} */
  const skipped = []
  const wanted = leaveOut(
    named,
    skipped,
    file => whyWithheld(file, clone.folder) ?? marks.get(file.path) ?? whyNotWritten(file.path),
  )
  const form = ['--unified=3', ...(changed.some(isAttributes) ? ['--text'] : [])]
  const text = await inGroups(wanted, some =>
    git(clone, [...diff, ...form, '--', ...some.flatMap(({ path, from }) => [path, from])], options),
  )
  // A name that was a file's and is now a folder's brings the files below it too.
  const paths = new Set(wanted.map(file => file.path))
  const parsed = parseDiff(text).files.filter(file => paths.has(file.path))
  const files = leaveOut(parsed, skipped, file => whyNotReadable(file, !marks.has(file.path)))
  // In someone else's repository, the project's instructions are not among the files, and the base's count for nothing.
  const instructions = fs.trusted() ? await instructionsOfBase(clone, { base, head }, changed) : undefined
  return { files, skipped, unseen: [], code: 'applied', head, clone, instructions }
}

/**
 * @param {string} diff
 * @param {Change['code']} code
 * @returns {Change}
 */
export function readDiff(diff, code) {
  const { before, files } = parseDiff(diff)
  /** @type {Skipped[]} */
  const skipped = []
  // In a patch that git did not make, any folder may stand in the place of a/ and b/.
  const below = (/** @type {FileDiff} */ { path, from }) => ({
    path: path.replace(/^[^/]*\//, ''),
    from: from.replace(/^[^/]*\//, ''),
  })
  const withheld = (/** @type {FileDiff} */ file) =>
    whyWithheld(file) ?? (file.text.startsWith('diff --git') ? undefined : whyWithheld(below(file)))
  const kept = leaveOut(files, skipped, file => withheld(file) ?? whyNotWritten(file.path) ?? whyNotReadable(file))
  return { files: kept, skipped, unseen: [], code, about: shortened(before) }
}

/** @param {string} text */
const shortened = text => text.trim().slice(0, 10_000) || undefined

/**
 * @param {Clone} clone
 * @param {string} problem
 */
async function historyError(clone, problem) {
  const isShallow = (await git(clone, ['rev-parse', '--is-shallow-repository'])).stdout.trim() === 'true'
  const remedy = 'This clone is shallow: run git fetch --unshallow, or give actions/checkout fetch-depth: 0'
  return inputError(isShallow ? `${problem}. ${remedy}` : problem)
}

/**
 * @param {string} range
 * @returns {Promise<Change>}
 */
export async function readRange(range) {
  const clone = await findClone()
  if (!clone) throw inputError(`${range} cannot be read, since this is no git checkout`)
  const parsed = await git(clone, ['rev-parse', range, '--'], { check: false })
  const ids = parsed.stdout.split('\n').filter(line => /^\^?[0-9a-f]{40,}$/.test(line))
  if (parsed.code !== 0 || !ids.length) throw await historyError(clone, `${range} names a commit that this repository lacks`)
  const excluded = ids.find(id => id.startsWith('^'))
  if (!excluded && ids.length > 1) throw await historyError(clone, `The two sides of ${range} have no commit in common`)
  const commits = excluded ? { base: excluded.slice(1), head: ids[0] } : { base: ids[0] }
  const log = ['log', '--no-show-signature', '--max-count=100', '--format=%B', `${commits.base}..${commits.head ?? 'HEAD'}`, '--']
  return { ...(await readCommits(clone, commits)), about: shortened((await git(clone, log)).stdout) }
}

/**
 * GitHub refuses the diff of a large pull request, but lists up to 3,000 of its files, most with their own.
 * @param {string} number
 */
async function readByFile(number) {
  /** @type {{ filename: string, previous_filename?: string, status: string, changes: number, patch?: string }[]} */
  const files = await list(`/pulls/${number}/files`)
  const unlisted = Number(await gh(['api', `repos/{owner}/{repo}/pulls/${number}`, '--jq', '.changed_files'])) - files.length
  const diffs = files.map(({ filename, previous_filename: from = filename, status, patch = '' }) => {
    return `diff --git a/${from} b/${filename}\n${status}\n--- a/${from}\n+++ b/${filename}\n${patch}\n`
  })
  const withheld = files.filter(file => file.changes && !file.patch && file.status !== 'removed' && !whyNotWritten(file.filename))
  const unseen = [...withheld.map(file => file.filename), ...(unlisted > 0 ? [`${unlisted} more files`] : [])]
  return { ...readDiff(diffs.join(''), 'none'), unseen }
}

/**
 * Reads a pull request of a repository that this is no clone of.
 * @param {string} number
 * @returns {Promise<Change>}
 */
async function readFromGitHub(number) {
  const change = await gh(['pr', 'diff', number, '--color', 'never']).then(
    diff => readDiff(diff, 'none'),
    error => (/too_large|exceeded the maximum/.test(error.stderr) ? readByFile(number) : Promise.reject(error)),
  )
  console.warn(`#${number} is reviewed from its diff alone; in a clone of its repository, reviewers also read the code`)
  const about = await gh(['pr', 'view', number, '--json', 'title,body']).then(
    shortened,
    () => void console.warn(`#${number} is reviewed without its description, which could not be read`),
  )
  return { ...change, about }
}

/**
 * @param {string} number
 * @param {boolean} toPost A review can be posted only on a known commit.
 * @returns {Promise<Change>}
 */
export async function readPullRequest(number, toPost) {
  const clone = await findClone()
  const known = clone ? await remotes() : []
  const isNeeded = toPost || known.length > 0
  const pr = clone || toPost ? await get(`/pulls/${number}`).catch(error => (isNeeded ? Promise.reject(error) : null)) : null
  if (!pr || !clone) return { ...(await readFromGitHub(number)), head: pr?.head.sha }

  /** @type {(side: { sha: string }) => Promise<boolean>} */
  const has = ({ sha }) => succeeds(clone, ['cat-file', '-e', `${sha}^{commit}`])
  if (!(await has(pr.head)) || !(await has(pr.base))) {
    const own = known.find(remote => remote.repository === pr.base.repo.full_name.toLowerCase())
    const remote = own ?? known[0]
    // It adds objects and moves no ref, so it counts as a look.
    const fetch = [...gitOnline, 'fetch', '--quiet', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules', '--refmap=']
    const refs = [`refs/pull/${number}/head`, pr.base.sha]
    const fetched =
      remote && (await exec([...fetch, remote.name, ...refs], { ...looking, check: false, label: `fetch #${number}` }))
    if (!own && fetched?.code !== 0) return { ...(await readFromGitHub(number)), head: pr.head.sha }
    if (fetched.code !== 0)
      throw await historyError(clone, `The commits of #${number} could not be fetched: ${fetched.stderr.trim()}`)
    if (!(await has(pr.head)))
      throw inputError(`#${number} has moved on from ${pr.head.sha.slice(0, 8)}; resume to review it as it is now`)
  }
  const base = (await git(clone, ['merge-base', pr.base.sha, pr.head.sha], { check: false })).stdout.trim()
  if (!base) throw await historyError(clone, `#${number} has no commit in common with its base, ${pr.base.ref}`)
  return { ...(await readCommits(clone, { base, head: pr.head.sha })), about: shortened(`${pr.title}\n\n${pr.body ?? ''}`) }
}

/**
 * Returns the lines of a file as the change leaves it, or only those in its diff where the code cannot be had.
 * @param {Change} change
 * @param {string} path From the top of the repository.
 * @returns {Promise<Map<number, string> | undefined>} Undefined if there is no such file, or it is withheld.
 */
export async function linesOf({ clone, head, files }, path) {
  const inDiff = files.find(file => file.path === path)?.lines
  if (!clone || /^\/|(^|\/)\.\.?(\/|$)/.test(path) || whyWithheld({ path, from: path }, clone.folder)) return inDiff
  const reading = head
    ? git(clone, ['cat-file', 'blob', `${head}:${path}`], { check: false }).then(({ code, stdout }) => (code ? null : stdout))
    : fs.read(clone.top === '.' ? path : path.replace(clone.folder, ''))
  const text = await reading.catch(() => null)
  if (text === null) return inDiff
  const lines = text.replace(/\r?\n$/, '').split(/\r?\n/)
  return new Map(lines.map((line, i) => [i + 1, line]))
}
