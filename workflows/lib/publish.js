// Takes a task from a GitHub issue, and hands a branch back as a draft pull request.

import { create, get, gh, gitOnline, list, looking, numberOf, remotes } from './github.js'
import { withoutMentions } from './text.js'

/** @typedef {{ remote: string, owner: string, base: string }} Destination `owner` owns the repository that the remote is. */

/** @param {Error} error */
const refuse = error => fail(error.message)

/**
 * Returns the number and the text of an issue. Its comments are left out, since anyone can add one.
 * @param {string | number} given
 */
export async function readIssue(given) {
  const number = numberOf(given, 'an issue')
  const argv = ['api', `repos/{owner}/{repo}/issues/${number}`, '--jq', '{title, body, pull_request}']
  const issue = JSON.parse(await gh(argv, { readOnly: true, label: `read #${number}` }).catch(refuse))
  if (issue.pull_request) fail(`#${number} is a pull request, and not an issue`)
  return { number, text: `${issue.title}\n\n${issue.body ?? ''}`.replaceAll('\r\n', '\n').trim() }
}

/**
 * Finds where a pull request would go, before anything is paid. It is against the branch that the work starts from, or
 * against the default one if GitHub has no such branch.
 * @param {string} start A revision.
 * @returns {Promise<Destination>}
 */
export async function findDestination(start) {
  const known = await remotes()
  if (!known.length) fail('pr=true needs a remote to push to; add one with git remote add origin URL')
  const repository = await get('').catch(refuse)
  const own = known.find(remote => remote.repository === repository.full_name.toLowerCase())
  const fork = known.find(remote => remote !== own)
  const remote = repository.permissions?.push === false ? fork : (own ?? fork)
  if (!remote) return fail(`pr=true cannot push to ${repository.full_name}; make a fork with gh repo fork --remote`)

  const ref = (await exec(['git', 'rev-parse', '--symbolic-full-name', start], { readOnly: true, check: false })).stdout.trim()
  const name = /^refs\/(?:heads|remotes\/[^/]+)\/(.+)/.exec(ref)?.[1]
  const heads = [...gitOnline, 'ls-remote', (own ?? remote).name, `refs/heads/${name ?? repository.default_branch}`]
  const isThere = (await exec(heads, { ...looking, label: 'git ls-remote' }).catch(refuse)).stdout.trim() !== ''
  const isFork = own !== undefined && remote !== own
  return {
    remote: remote.name,
    owner: isFork ? remote.repository.split('/')[0] : repository.full_name.split('/')[0],
    base: name && isThere ? name : repository.default_branch,
  }
}

/**
 * Pushes a branch, never by force, and opens a draft pull request unless it has one. Both can be cut off and done again.
 * @param {Destination} destination
 * @param {{ branch: string, commit: string, title: string, description: string }} work
 * @returns {Promise<{ number: number, url: string } | null>} Null in an offline or dry run.
 */
export async function openPullRequest({ remote, owner, base }, { branch, commit, title, description }) {
  await exec([...gitOnline, 'push', '--quiet', remote, `${commit}:refs/heads/${branch}`], { label: `push ${branch}` })
  const head = `${owner}:${branch}`
  const earlier = await list(`/pulls?state=all&head=${encodeURIComponent(head)}`)
  const draft = { title: withoutMentions(title), body: withoutMentions(description).slice(0, 60_000), head, base, draft: true }
  const found = earlier.find(pr => pr.state === 'open' || pr.head.sha === commit)
  const pr = found ?? (await create('/pulls', draft, 'open a pull request'))
  return pr && { number: pr.number, url: pr.html_url }
}
