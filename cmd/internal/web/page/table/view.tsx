// A table that sorts, filters and searches any number of rows, and shows them a page at a time.

import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks'
import { download } from '../download.ts'
import { count, number } from '../format.ts'
import { csvOf } from './csv.ts'
import { choicesOf, filtered, type Sort, sorted } from './query.ts'
import { type Records, textOf } from './records.ts'

const rowsInPage = 50
/** So few rows are read at a glance, and get no search or filters. */
const fewRows = 8

/** The first six lines, or 300 characters. */
const startOf = (text: string) =>
  text
    .slice(0, 300)
    .split('\n', 6)
    .join('\n')
    .replace(/[\uD800-\uDBFF]$/, '')

function Cell({ cell }: { cell: unknown }) {
  const [all, setAll] = useState(false)
  const text = textOf(cell)
  const start = startOf(text)
  const kind = typeof cell === 'number' ? 'figure' : typeof cell === 'object' || text.includes('\n') ? 'code' : ''
  return (
    <td class={text.length > 40 ? `${kind} long` : kind}>
      {cell === null ? <span class="muted">null</span> : all ? text : start}
      {start !== text && (
        <button type="button" class="quiet" aria-expanded={all} onClick={() => setAll(!all)}>
          {all ? 'less' : '… more'}
        </button>
      )}
    </td>
  )
}

type HeadProps = { name: string; isFigure: boolean; sort?: Sort; onSort: () => void }

const Head = ({ name, isFigure, sort, onSort }: HeadProps) => (
  <th scope="col" class={isFigure ? 'figure' : ''} aria-sort={sort && (sort.descending ? 'descending' : 'ascending')}>
    <button type="button" class="quiet" value={name} aria-label={`Sort by ${name}`} onClick={onSort}>
      {name}
    </button>
  </th>
)

type FilterProps = { name: string; choices: [string, number][]; chosen?: string; onChoose: (text?: string) => void }

const Filter = ({ name, choices, chosen, onChoose }: FilterProps) => (
  <select
    name={name}
    aria-label={`Filter by ${name}`}
    value={choices.findIndex(([text]) => text === chosen)}
    onInput={event => onChoose(choices[Number(event.currentTarget.value)]?.[0])}
  >
    <option value={-1}>any {name}</option>
    {choices.map(([text, rows], i) => (
      <option key={text} value={i}>
        {text || '(empty)'} ({number(rows)})
      </option>
    ))}
  </select>
)

type PagerProps = { first: number; matching: number; all: number; onMove: (first: number) => void }

function Pager({ first, matching, all, onMove }: PagerProps) {
  const button = (name: string, sign: string, to: number) => {
    const off = to < 0 || to >= matching
    return (
      <button type="button" name={name} aria-label={`The ${name} rows`} aria-disabled={off} onClick={() => off || onMove(to)}>
        {sign}
      </button>
    )
  }
  return (
    <div class="controls pager">
      <small class="grow" role="status">
        {matching < all && `${number(matching)} of `}
        {count(all, 'row')}
        {matching > rowsInPage && ` · showing ${number(first + 1)}–${number(Math.min(matching, first + rowsInPage))}`}
      </small>
      {all > rowsInPage && [button('previous', '‹', first - rowsInPage), button('next', '›', first + rowsInPage)]}
    </div>
  )
}

type Query = { sort?: Sort; chosen: Map<number, string>; search: string; byFile: boolean; first: number }

/** Ascending, then descending, then as the script gave them. */
function nextSort(sort: Sort | undefined, column: number) {
  if (sort?.column !== column) return { column, descending: false }
  return sort.descending ? undefined : { column, descending: true }
}

type BodyProps = { records: Records; order: number[]; first: number; groupBy: number }

/** With a column to group by, its cells become headings. */
function Body({ records: { columns, rows }, order, first, groupBy }: BodyProps) {
  const groupOf = (i: number) => textOf(rows[i][groupBy])
  const sizes = useMemo(() => groupBy >= 0 && Map.groupBy(order, groupOf), [order, groupBy])
  const page = order.slice(first, first + rowsInPage)
  return (
    <tbody>
      {page.flatMap((i, place) => [
        sizes && (place === 0 || groupOf(i) !== groupOf(page[place - 1])) && (
          <tr key={`group ${i}`} class="group">
            <th colSpan={columns.length} scope="rowgroup">
              <code>{groupOf(i) || 'no file'}</code> <small>{count(sizes.get(groupOf(i))?.length ?? 0, 'row')}</small>
            </th>
          </tr>
        ),
        <tr key={i}>
          <td class="figure muted">{i + 1}</td>
          {rows[i].map((cell, column) => column !== groupBy && <Cell key={column} cell={cell} />)}
        </tr>,
      ])}
    </tbody>
  )
}

/** `name` is that of the download, which has the rows that match, in their order. */
export function DataTable({ records, name, byFile = false }: { records: Records; name: string; byFile?: boolean }) {
  const { columns, rows } = records
  const [query, setQuery] = useState<Query>({ chosen: new Map(), search: '', byFile, first: 0 })
  const ask = (change: Partial<Query>) => setQuery({ ...query, first: 0, ...change })
  const fileColumn = columns.findIndex(column => /^(file|path)$/i.test(column))
  const groupBy = query.byFile ? fileColumn : -1
  const isLong = rows.length > fewRows

  const choices = useMemo(() => columns.map((_, column) => isLong && choicesOf(records, column)), [records])
  const inOrder = useMemo(() => {
    const order = query.sort ? sorted(records, [...rows.keys()], query.sort) : [...rows.keys()]
    return groupBy < 0 ? order : sorted(records, order, { column: groupBy, descending: false })
  }, [records, query.sort, groupBy])
  const order = useMemo(() => filtered(records, inOrder, query.chosen, query.search), [inOrder, query.chosen, query.search])
  const frame = useRef<HTMLDivElement>(null)
  useLayoutEffect(() => frame.current?.scrollTo({ top: 0 }), [order, query.first])

  function choose(column: number, text?: string) {
    const chosen = new Map(query.chosen)
    if (text === undefined) chosen.delete(column)
    else chosen.set(column, text)
    ask({ chosen })
  }
  return (
    <div class="records">
      <div class="controls">
        {isLong && (
          <input
            type="search"
            placeholder="Find a row"
            aria-label="Find a row"
            value={query.search}
            onInput={event => ask({ search: event.currentTarget.value })}
          />
        )}
        {choices.map(
          (of, i) =>
            of && (
              <Filter key={i} name={columns[i]} choices={of} chosen={query.chosen.get(i)} onChoose={text => choose(i, text)} />
            ),
        )}
        {fileColumn >= 0 && (
          <button type="button" name="by-file" aria-pressed={query.byFile} onClick={() => ask({ byFile: !query.byFile })}>
            By file
          </button>
        )}
        <button type="button" name="csv" onClick={() => download(`${name}.csv`, csvOf([columns, ...order.map(i => rows[i])]))}>
          Download CSV
        </button>
        <Pager first={query.first} matching={order.length} all={rows.length} onMove={first => ask({ first })} />
      </div>
      <div class="scrolls" ref={frame}>
        <table class="data" aria-label="Rows">
          <thead>
            <tr>
              <th scope="col" class="figure">
                #
              </th>
              {columns.map(
                (column, i) =>
                  i !== groupBy && (
                    <Head
                      key={column}
                      name={column}
                      isFigure={typeof rows[0][i] === 'number'}
                      sort={query.sort?.column === i ? query.sort : undefined}
                      onSort={() => ask({ sort: nextSort(query.sort, i) })}
                    />
                  ),
              )}
            </tr>
          </thead>
          <Body records={records} order={order} first={query.first} groupBy={groupBy} />
        </table>
        {order.length === 0 && <p class="muted">No row matches.</p>}
      </div>
    </div>
  )
}
