// Lists a run's calls against time. Only the rows in view exist, so any number of calls stays fast.

import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks'
import { attemptPath } from '../api.ts'
import { billed, count, duration, number } from '../format.ts'
import { useLoad } from '../hooks.ts'
import { callLink } from '../links.ts'
import type { GraphNode, Row } from '../types.ts'
import { type Run, useNow } from './state.ts'

const rowHeight = 30
const rowsInView = 14
/** So many rows above and below the view exist too, so that scrolling shows no gap. */
const spareRows = 4

const inState = (state: string) => (row: Row) => row.state === state

const filters: Record<string, (row: Row) => boolean> = {
  'all calls': () => true,
  running: inState('running'),
  queued: inState('queued'),
  waiting: inState('waiting'),
  'in a batch': row => row.inBatch,
  failed: inState('failed'),
  done: inState('done'),
  'ran again': row => !!row.why,
  reused: row => row.reused,
  'from the cache': row => row.cached,
}

type Span = { start: number; now: number }

function Bar({ kind, from, to, span: { start, now } }: { kind: string; from: number; to: number; span: Span }) {
  const percent = (ms: number) => `${((100 * ms) / Math.max(now - start, 1)).toFixed(1)}%`
  return (
    <span
      class={`bar ${kind}`}
      style={{ left: percent(Math.max(from - start, 0)), width: percent(Math.max(0, to - Math.max(from, start))) }}
    />
  )
}

function noteOf({ tool, inBatch, state, reused, keptTurns, items, split, follows }: Row) {
  if (inBatch) return 'in a batch'
  if (items) return [count(items, 'item'), split ? 'split' : state !== 'done' && state].filter(Boolean).join(', ')
  if (tool || (state !== 'done' && !reused)) return tool || state
  if (keptTurns) return `${count(keptTurns, 'turn')} kept`
  return follows ? 'session' : ''
}

function Cells({ row, span, reasons }: { row: Row; span: Span; reasons: boolean }) {
  const end = row.finishedAt || span.now
  const began = row.startedAt || (row.state === 'queued' || row.state === 'cancelled' ? end : row.queuedAt)
  const timed = row.finishedAt > 0 || row.state === 'running' || row.state === 'waiting'
  const reuse = `${row.cached ? 'from the cache' : 'reused'}${row.state === 'failed' ? ' failure' : ''}`
  const words = reasons ? row.why : row.reused && reuse
  return (
    <>
      <span class="name">
        <span class={`dot ${row.state}`} />
        <small class="number">{row.id}</small>
        <span class="clip">{row.name}</span>
        {row.hint && <span class="clip hint">{row.hint}</span>}
        <small class={row.state}>{noteOf(row)}</small>
      </span>
      <span class="track">
        {words && <small class="clip">{words}</small>}
        {!words && <Bar kind="queued" from={row.queuedAt} to={began} span={span} />}
        {!words && row.state !== 'queued' && <Bar kind={row.state} from={began} to={end} span={span} />}
      </span>
      <span>{timed && duration(end - began)}</span>
      <span>{row.tokens > 0 && number(row.tokens)}</span>
      <span>{row.tokens > 0 && billed({ costUsd: row.cost, estimated: row.estimated })}</span>
    </>
  )
}

const moves: Record<string, number> = {
  ArrowDown: 1,
  ArrowUp: -1,
  PageDown: rowsInView,
  PageUp: -rowsInView,
  Home: -Infinity,
  End: Infinity,
  Enter: 0,
  ' ': 0,
}

type ListProps = { run: Run; rows: Row[]; open: number; reasons: boolean }

function List({ run, rows, open, reasons }: ListProps) {
  const span = { start: run.startedAt, now: useNow(run) }
  const list = useRef<HTMLDivElement>(null)
  const [scrolledTo, setScrolledTo] = useState(0)
  const [active, setActive] = useState(open)
  useLayoutEffect(() => {
    if (open) setActive(open)
  }, [open])

  // The list keeps the calls at work in view, until a person takes it over.
  const [following, setFollowing] = useState(true)
  const [pointedAt, setPointedAt] = useState(false)
  const atWork = following && !pointedAt ? rows.findIndex(row => row.state === 'running' || row.state === 'waiting') : -1
  const top = Math.max(0, Math.min(atWork < 0 ? scrolledTo : atWork - 3, rows.length - rowsInView))
  useLayoutEffect(() => {
    if (atWork >= 0) list.current?.scrollTo(0, top * rowHeight)
  }, [top, atWork >= 0])
  const takeOver = () => setFollowing(false)

  function onKeyDown(event: KeyboardEvent) {
    if (!Object.hasOwn(moves, event.key) || !rows.length || !list.current) return
    event.preventDefault()
    const next = Math.max(0, Math.min(rows.findIndex(({ id }) => id === active) + moves[event.key], rows.length - 1))
    setActive(rows[next].id)
    list.current.scrollTop = Math.min(Math.max(list.current.scrollTop, (next + 1 - rowsInView) * rowHeight), next * rowHeight)
    if (moves[event.key] === 0) location.hash = callLink(run.address, rows[next].id)
  }

  const first = Math.max(0, top - spareRows)
  const elapsed = span.now - span.start
  return (
    <>
      <div class="row columns">
        <span>Call</span>
        <span class="axis">
          {reasons ? 'Why it ran' : ['0', duration(elapsed / 2), duration(elapsed)].map((mark, i) => <span key={i}>{mark}</span>)}
        </span>
        <span>Time</span>
        <span>Tokens</span>
        <span>Cost</span>
      </div>
      <div
        id="calls"
        class="calls"
        ref={list}
        role="listbox"
        aria-label="Calls"
        aria-activedescendant={active ? `call-${active}` : undefined}
        tabIndex={0}
        style={{ maxHeight: `${rowsInView * rowHeight}px` }}
        onScroll={event => setScrolledTo(Math.floor(event.currentTarget.scrollTop / rowHeight))}
        onKeyDown={onKeyDown}
        onWheel={takeOver}
        onPointerDown={takeOver}
        onFocus={takeOver}
        onPointerEnter={() => setPointedAt(true)}
        onPointerLeave={() => setPointedAt(false)}
      >
        <div class="sheet" style={{ height: `${rows.length * rowHeight}px` }}>
          {rows.slice(first, top + rowsInView + spareRows).map((row, i) => (
            <a
              key={row.id}
              id={`call-${row.id}`}
              class="row"
              href={callLink(run.address, row.id)}
              title={[row.name, row.hint, row.why && `Ran again: ${row.why}`].filter(Boolean).join('\n')}
              role="option"
              tabIndex={-1}
              aria-selected={row.id === active}
              aria-posinset={first + i + 1}
              aria-setsize={rows.length}
              style={{ top: `${(first + i) * rowHeight}px` }}
            >
              <Cells row={row} span={span} reasons={reasons} />
            </a>
          ))}
        </div>
      </div>
    </>
  )
}

export function Timeline({ run, node, open }: { run: Run; node?: GraphNode; open: number }) {
  const [search, setSearch] = useState('')
  const [filter, setFilter] = useState('all calls')
  const text = search.trim().toLowerCase()
  // The page does not have the prompts.
  const inPrompts = useLoad<{ calls: number[] }>(attemptPath(run.address, 'view/search', { search: text }), text && run.rows.size)
  const [rows, ranAgain] = useMemo(() => {
    const [all, matches] = [[...run.rows.values()], new Set(inPrompts.data?.calls)]
    const found = (row: Row) => {
      if (/^#\d+$/.test(text)) return text === `#${row.id}`
      return matches.has(row.id) || `${row.name}\n${row.why}`.toLowerCase().includes(text)
    }
    return [
      all.filter(row => (!node || row.node === node.id) && filters[filter](row) && found(row)),
      all.filter(filters['ran again']).length,
    ]
  }, [run.rows, node?.id, text, filter, inPrompts.data])
  const reasons = filter === 'ran again'
  return (
    <section class="card timeline">
      <header class="controls">
        <h2>Timeline</h2>
        <small class="grow clip">
          {rows.length < run.rows.size && `${number(rows.length)} of `}
          {count(run.rows.size, 'call')}
          {node && `, at ${node.title}`}
        </small>
        {ranAgain > 0 && (
          <button
            type="button"
            id="ran-again"
            aria-pressed={reasons}
            onClick={() => setFilter(reasons ? 'all calls' : 'ran again')}
          >
            {number(ranAgain)} ran again
          </button>
        )}
        <input
          type="search"
          placeholder="Find a call"
          aria-label="Find a call by its name, its prompt or its #number"
          value={search}
          onInput={event => setSearch(event.currentTarget.value)}
        />
        <select id="filter" aria-label="Which calls" value={filter} onInput={event => setFilter(event.currentTarget.value)}>
          {Object.keys(filters).map(name => (
            <option key={name} value={name}>
              {name}
            </option>
          ))}
        </select>
      </header>
      <List key={`${node?.id} ${filter} ${search}`} run={run} rows={rows} open={open} reasons={reasons} />
    </section>
  )
}
