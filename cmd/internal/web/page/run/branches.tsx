// A run's worktrees: the branch of each, what was merged into it, and its changes.

import { runPath } from '../api.ts'
import { count } from '../format.ts'
import { useLoad } from '../hooks.ts'
import { callLink } from '../links.ts'
import { Badge, Card, Complaint, Section, Some } from '../parts.tsx'
import type { Merge, Worktree } from '../types.ts'
import { Value } from '../value.tsx'
import type { Run } from './state.ts'

const mergeStates: Record<string, string> = { done: 'merged', running: 'merging', failed: 'undone', cancelled: 'not finished' }

const MergeView = ({ run, merge: { call, from, state, conflicts, problem } }: { run: string; merge: Merge }) => (
  <li>
    <a class="link" href={callLink(run, call)}>
      {from}
    </a>{' '}
    <span class={`badge ${state}`}>{mergeStates[state] ?? state}</span>{' '}
    {conflicts.length > 0 && (
      <small>
        {count(conflicts.length, 'conflict')}
        {state === 'done' && ' resolved'}: {conflicts.join(', ')}
      </small>
    )}
    {problem && <pre>{problem}</pre>}
  </li>
)

function Changes({ run, tree }: { run: Run; tree: Worktree }) {
  const version = JSON.stringify([run.attempt, run.status, tree, run.treeEvents[tree.id]])
  const { data, problem } = useLoad<{ patch: string }>(
    `${runPath(run.run)}/diff?${new URLSearchParams({ worktree: tree.id })}`,
    version,
  )
  if (problem && !(data && run.status === 'running')) return <Complaint problem={problem} />
  if (!data?.patch) return <p class="muted">{data ? 'No changes' : 'Loading…'}</p>
  return <Value value={data.patch} name={tree.branch.replaceAll('/', '-')} />
}

export function Branches({ run }: { run: Run }) {
  const trees = run.worktrees
  const byID = new Map(trees.map(tree => [tree.id, tree]))
  const mergedInto = new Map(
    trees.flatMap(into => into.merges.filter(({ state }) => state === 'done').map(({ commit }) => [commit, into.label])),
  )
  function titleOf({ label, branch, parent, head, kept, merges }: Worktree) {
    const into = mergedInto.get(head ?? '')
    const undone = merges.filter(({ state }) => state === 'failed').length
    const facts = [
      parent && `from ${byID.get(parent)?.label}`,
      into && into !== label && `merged into ${into}`,
      merges.length && count(merges.length, 'merge'),
    ]
    return (
      <>
        <span class="label">{label}</span> {label !== branch && <code>{branch}</code>} {kept && <Badge state="kept" />}{' '}
        {undone > 0 && <span class="badge failed">{undone} undone</span>} <small>{facts.filter(Boolean).join(' · ')}</small>
      </>
    )
  }
  return (
    <Card title="Branches" id="branches">
      <Some of={trees} most={20}>
        {tree => (
          <Section key={tree.id} class="branch" title={titleOf(tree)}>
            {tree.merges.length > 0 && (
              <ol class="items merges">
                <Some of={tree.merges}>{(merge, i) => <MergeView key={i} run={run.run} merge={merge} />}</Some>
              </ol>
            )}
            <Changes run={run} tree={tree} />
          </Section>
        )}
      </Some>
    </Card>
  )
}
