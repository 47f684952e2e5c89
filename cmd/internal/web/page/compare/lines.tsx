// Shows a unified diff in two columns.

import { useMemo } from 'preact/hooks'
import { Some } from '../parts.tsx'
import type { Change } from './types.ts'

/** A line of A beside a line of B, either of which may be missing. `same` is a line of both, and `gap` a hunk's header. */
type Row = { a?: string; b?: string; same?: string; gap?: string }

/** The lines that a change adds go beside those that it removes. */
function rowsOf(lines: string[]) {
  const rows: Row[] = []
  let unpaired = 0
  for (const line of lines) {
    const text = line.slice(1)
    if (line[0] === '-') rows.push({ a: text })
    else if (line[0] === '+' && unpaired < rows.length) rows[unpaired++].b = text
    else if (line[0] === '+') unpaired = rows.push({ b: text })
    else unpaired = rows.push(line[0] === ' ' ? { same: text } : { gap: line })
  }
  return rows
}

const wordsOf = (line: string) => line.match(/[\p{L}\p{M}\p{N}]+|./gsu) ?? []

/** A line, marked from the first word to the last in which it differs from another. A prompt is often one long line. */
function marked(line: string, other?: string) {
  if (other === undefined) return line
  const [words, others] = [wordsOf(line), wordsOf(other)]
  const shortest = Math.min(words.length, others.length)
  let [start, end] = [0, 0]
  while (start < shortest && words[start] === others[start]) start++
  while (start + end < shortest && words.at(-1 - end) === others.at(-1 - end)) end++
  const middle = words.slice(start, words.length - end).join('')
  if (start + end === 0 || !middle) return line
  return [words.slice(0, start).join(''), <mark>{middle}</mark>, words.slice(words.length - end).join('')]
}

function RowView({ row: { a, b, same, gap } }: { row: Row }) {
  if (gap) return <div class="hunk">{gap}</div>
  if (same !== undefined)
    return (
      <>
        <div>{same}</div>
        <div class="again" aria-hidden="true">
          {same}
        </div>
      </>
    )
  return (
    <>
      {a === undefined ? <div class="again" /> : <del>{marked(a, b)}</del>}
      {b === undefined ? <div class="again" /> : <ins>{marked(b, a)}</ins>}
    </>
  )
}

function Lines({ lines }: { lines: string[] }) {
  const rows = useMemo(() => rowsOf(lines), [lines])
  return (
    <pre class="beside">
      <Some of={rows} most={200}>
        {(row, i) => <RowView key={i} row={row} />}
      </Some>
    </pre>
  )
}

export const Changes = ({ changes }: { changes: Change[] }) => (
  <>
    {changes.map(({ name, lines }) => (
      <div key={name} class="field">
        <small>{name}</small>
        <Lines lines={lines} />
      </div>
    ))}
  </>
)
