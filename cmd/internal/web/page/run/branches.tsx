// A run's worktrees: the branch of each, what was merged into it, and its changes.

import { attemptPath } from '../api.ts'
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
  const { data, problem } = useLoad<{ patch: string }>(attemptPath(run.address, 'diff', { worktree: tree.id }), version)
  if (problem && !(data && run.status === 'running')) return <Complaint problem={problem} />
  if (!data?.patch) return <p class="muted">{data ? 'No changes' : 'Loading…'}</p>
  return <Value value={data.patch} name={tree.branch.replaceAll('/', '-')} />
}

export function Branches({ run }: { run: Run }) {
  const trees = run.worktrees
  const byID = new Map(trees.map(tree => [tree.id, tree]))
  // Trees without changes share their base's commit, so a merge is known by the label too.
  const keyOf = (label: string, commit?: string) => `${commit} ${label}`
  const alike = Map.groupBy(trees, ({ label, head }) => keyOf(label, head))
  const takers = new Map(
    trees.flatMap(into =>
      into.merges.filter(({ state }) => state === 'done').map(({ from, commit }) => [keyOf(from, commit), into.label]),
    ),
  )
  function titleOf({ label, branch, parent, base, head, kept, deleted, mergedInto, merges }: Worktree) {
    const key = keyOf(label, head)
    const into = alike.get(key)?.length === 1 && takers.get(key)
    const undone = merges.filter(({ state }) => state === 'failed').length
    const facts = [
      parent && `from ${byID.get(parent)?.label}`,
      into && `merged into ${into}`,
      mergedInto && `merged into ${mergedInto}`,
      head && head === base && run.status !== 'running' && 'no changes',
      merges.length && count(merges.length, 'merge'),
    ]
    return (
      <>
        <span class="label">{label}</span> {label !== branch && <code>{branch}</code>} {kept && <Badge state="kept" />}
        {deleted && <Badge state="deleted" />} {undone > 0 && <span class="badge failed">{undone} undone</span>}{' '}
        <small>{facts.filter(Boolean).join(' · ')}</small>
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
                <Some of={tree.merges}>{(merge, i) => <MergeView key={i} run={run.address} merge={merge} />}</Some>
              </ol>
            )}
            <Changes run={run} tree={tree} />
          </Section>
        )}
      </Some>
    </Card>
  )
}
