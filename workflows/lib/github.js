// GitHub through gh, and the clone that goes with it.

import { inputError } from './args.js'

/** The options of a command that only looks. It looks again at each resume, so a write that was cut off is seen. */
export const looking = { readOnly: true, fresh: true }

/** The start of a git command that reaches a remote. gh's login serves where git has none of its own. */
export const gitOnline = ['git', '-c', 'credential.helper=!gh auth git-credential']

/**
 * Runs gh, and returns its output. An error has `stderr`, and says how to install gh or log in.
 * @param {string[]} words
 * @param {Parameters<typeof exec>[1]} [options]
 */
export async function gh(words, options = looking) {
  const { code, stdout, stderr } = await exec(['gh', ...words], { ...options, check: false }).catch(error => {
    const isMissing = /install it/.test(error.message)
    throw isMissing ? inputError('This needs gh, the GitHub CLI: install it, and run gh auth login') : error
  })
  if (code === 0) return stdout
  const loggedOut = code === 4 || /HTTP 401/.test(stderr)
  const problem = loggedOut
    ? 'gh is not logged in: run gh auth login, or set GH_TOKEN'
    : `gh ${words.slice(0, 2).join(' ')} failed`
  throw Object.assign(inputError(`${problem}\n${stderr.trim()}\n${stdout.slice(0, 1000)}`.trim()), { stderr })
}

/** @param {string} path Below the repository, such as /pulls/12. */
const endpoint = path => `repos/{owner}/{repo}${path}`

/** @type {(path: string) => Promise<any>} */
export const get = async path => JSON.parse(await gh(['api', endpoint(path)]))

/** @type {(text: string) => any[]} */
const jsonLines = text => text.split('\n').flatMap(line => (line.trim() ? [JSON.parse(line)] : []))

/**
 * Returns every page of a list.
 * @param {string} path
 */
export async function list(path) {
  const paged = `${endpoint(path)}${path.includes('?') ? '&' : '?'}per_page=100`
  return jsonLines(await gh(['api', '--paginate', paged, '--jq', '.[] | tojson']))
}

/**
 * Makes something, and returns it. An offline or dry run makes nothing, and returns null.
 * @param {string} path
 * @param {object} body
 * @param {string} label
 * @returns {Promise<any>}
 */
export async function create(path, body, label) {
  const made = await gh(['api', endpoint(path), '--method', 'POST', '--input', '-'], { stdin: JSON.stringify(body), label })
  return made ? JSON.parse(made) : null
}

const threadsQuery = `query($owner: String!, $name: String!, $number: Int!, $endCursor: String) {
  viewer { login }
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { reviewThreads(first: 100, after: $endCursor) {
    pageInfo { hasNextPage endCursor }
    nodes { id isResolved comments(first: 1) { nodes { body authorAssociation author { __typename login } } } }
  } } }
}`

/**
 * Returns the texts of a pull request's reviews, and the first comment of each thread. Anyone can comment, so only those
 * of this account, of an app or of the repository's own people are returned.
 * @param {string} number
 */
export async function readReviews(number) {
  const variables = ['-F', 'owner={owner}', '-F', 'name={repo}', '-F', `number=${number}`, '-f', `query=${threadsQuery}`]
  const query = ['api', 'graphql', '--paginate', ...variables, '--jq', '.data | tojson']
  const pages = jsonLines(await gh(query, { ...looking, label: `read the threads of #${number}` }))
  /** @type {(login: string, type: string, association: string) => boolean} */
  const isTrusted = (login, type, association) =>
    login === pages[0].viewer?.login || type === 'Bot' || ['OWNER', 'MEMBER', 'COLLABORATOR'].includes(association)
  /** @type {{ id: string, isResolved: boolean, body: string }[]} */
  const threads = []
  for (const { id, isResolved, comments } of pages.flatMap(page => page.repository.pullRequest.reviewThreads.nodes)) {
    const [first] = comments.nodes
    if (first && isTrusted(first.author?.login, first.author?.__typename, first.authorAssociation)) {
      threads.push({ id, isResolved, body: first.body })
    }
  }
  const reviews = await list(`/pulls/${number}/reviews`)
  const trusted = reviews.filter(({ user, author_association }) => isTrusted(user?.login, user?.type, author_association))
  return { threads, summaries: trusted.map(review => String(review.body ?? '')) }
}

/**
 * Marks a thread as resolved. A second time changes nothing.
 * @param {string} id
 */
export function resolveThread(id) {
  const mutation = 'mutation($threadId: ID!) { resolveReviewThread(input: { threadId: $threadId }) { thread { id } } }'
  return gh(['api', 'graphql', '-f', `threadId=${id}`, '-f', `query=${mutation}`], { label: 'resolve a thread' })
}

/** @typedef {{ top: string, folder: string }} Clone The way up to the repository's top, and from there to the workspace. */

/** @returns {Promise<Clone | undefined>} */
export async function findClone() {
  const argv = ['git', 'rev-parse', '--show-cdup', '--show-prefix']
  const found = await exec(argv, { ...looking, check: false })
  const [top, folder = ''] = found.stdout.split('\n')
  return found.code === 0 ? { top: top || '.', folder } : undefined
}

/** Returns the clone's remotes, origin first, each with the OWNER/NAME that ends its URL. */
export async function remotes() {
  const { stdout } = await exec(['git', 'config', '--get-regexp', '^remote\\..*\\.url$'], { ...looking, check: false })
  const found = [...stdout.matchAll(/^remote\.(.+)\.url (.*)$/gm)].map(([, name, url]) => {
    const words = url.replace(/(\.git)?\/*$/, '').split(/[:/]/)
    return { name, repository: words.slice(-2).join('/').toLowerCase() }
  })
  return found.sort((a, b) => Number(b.name === 'origin') - Number(a.name === 'origin'))
}

/**
 * Returns the number of an issue or a pull request, or ends the run. gh would take a word that starts with - for an option.
 * @param {string | number} given
 * @param {string} kind
 */
export function numberOf(given, kind) {
  const number = String(given).replace(/^#/, '')
  return /^\d+$/.test(number) ? number : fail(`"${given}" is not the number of ${kind}`)
}
