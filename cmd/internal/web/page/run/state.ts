// Follows a run, and folds its updates into what the page shows.

import { useEffect, useState } from 'preact/hooks'
import { follow, problemOf } from '../api.ts'
import { useInterval } from '../hooks.ts'
import { attemptOf } from '../links.ts'
import type { LogLine, Problem, Row, Update, Worktree } from '../types.ts'

const keptLogLines = 500

export type Run = Omit<Update, 'rows' | 'log'> & {
  /** The run as the page's address names it, for links: with its attempt, if one was asked for. */
  address: string
  /** Counts the times that the page has been sent the run from its start. */
  connection: number
  worktrees: Worktree[]
  rows: Map<number, Row>
  log: (LogLine & { key: number })[]
  /** The browser's time when the server's was `now`. */
  receivedAt: number
}

/** A value that has not changed keeps its identity, so that what shows it need not be rendered again. */
const kept = <T>(old: T | undefined, next: T) => (old !== undefined && JSON.stringify(old) === JSON.stringify(next) ? old : next)

/** A new attempt comes back to its worktrees one by one. Until it ends, the others stay, and so do their open diffs. */
function worktreesOf(old: Run | undefined, { status, worktrees = [] }: Update) {
  const known = status === 'running' ? (old?.worktrees ?? []) : []
  return [...new Map([...known, ...worktrees].map(tree => [tree.id, tree])).values()]
}

function fold(old: Run | undefined, update: Update, asked: string): Run {
  const rows = new Map(update.fresh ? [] : old?.rows)
  for (const row of update.rows) rows.set(row.id, row)
  const log = update.fresh || !old ? [] : old.log
  const nextKey = (old?.log.at(-1)?.key ?? 0) + 1
  return {
    ...update,
    address: attemptOf(update.run, asked.includes('@') ? update.attempt : undefined),
    connection: (old?.connection ?? 0) + Number(update.fresh),
    approvals: kept(old?.approvals, update.approvals),
    args: kept(old?.args, update.args),
    result: kept(old?.result, update.result),
    asked: kept(old?.asked, update.asked),
    worktrees: worktreesOf(old, update),
    rows,
    log: update.log.length ? [...log, ...update.log.map((line, i) => ({ ...line, key: nextKey + i }))].slice(-keptLogLines) : log,
    receivedAt: Date.now(),
  }
}

/** A browser allows few connections to one server, so a hidden tab gives up its own. */
async function followWhileVisible(
  id: string,
  leaving: AbortSignal,
  onUpdate: (update: Update) => void,
  onError: (error: unknown) => void,
) {
  let hiding = new AbortController()
  document.addEventListener('visibilitychange', () => document.hidden && hiding.abort(), { signal: leaving })
  while (!leaving.aborted) {
    hiding = new AbortController()
    const signal = AbortSignal.any([leaving, hiding.signal])
    if (!document.hidden) await follow(id, signal, onUpdate).catch(error => signal.aborted || onError(error))
    await new Promise(resolve => setTimeout(resolve, document.hidden ? 200 : 2000))
  }
}

export function useRun(id: string) {
  const [state, setState] = useState<{ run?: Run; problem?: Problem }>({})
  useEffect(() => {
    const leaving = new AbortController()
    followWhileVisible(
      id,
      leaving.signal,
      update => setState(old => ({ run: fold(old.run, update, id) })),
      error => setState(old => ({ run: old.run, problem: problemOf(error) })),
    )
    return () => leaving.abort()
  }, [id])
  return state
}

/** The server's time. While the run is going, it moves on between updates too. */
export function useNow({ status, now, receivedAt }: Run) {
  const [, setTick] = useState(0)
  const going = status === 'running'
  useInterval(going ? 1000 : 0, () => document.hidden || Date.now() - receivedAt < 1200 || setTick(Date.now()))
  return going ? now + Date.now() - receivedAt : now
}
