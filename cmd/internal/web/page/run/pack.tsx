// A pack of agent.map: each item beside its answer.

import { useMemo } from 'preact/hooks'
import { Section } from '../parts.tsx'
import { isItem, type Records } from '../table/records.ts'
import { DataTable } from '../table/view.tsx'
import type { Call } from '../types.ts'

/** A cell of the listing is JSON where it holds a bar or a line end. */
function cellsOf(line: string) {
  const cells = [...line.matchAll(/\|("(?:[^"\\]|\\.)*"(?=\||$)|[^|]*)/g)].map(match => match[1])
  return cells.map(cell => (/^"(?:[^"\\]|\\["\\/bfnrt]|\\u[\da-f]{4})*"$/.test(cell) ? JSON.parse(cell) : cell))
}

/** The listing is what the model saw: a line for each item, behind the start of its ID, in the order of the IDs. */
export function listingOf({ items, transcript }: Call) {
  const text = items ? transcript.find(({ kind }) => kind === 'items')?.text : undefined
  return text && /^<(items[-\w]*)>\n([\s\S]*)\n<\/\1>$/m.exec(text)?.[2]
}

function recordsOf(listing: string, { request, result, state }: Call): Records {
  const lines = listing.split('\n')
  const columns = lines[0].startsWith('(id)|') ? cellsOf(lines.shift() ?? '') : ['item']
  const ids = Array.isArray(request?.items) ? [...request.items] : []
  const rows = lines.map(line => {
    const name = line.slice(0, line.indexOf('|'))
    const id = ids.splice(0, ids.findIndex(id => id.startsWith(name)) + 1).at(-1)
    const cells = cellsOf(line)
    const item = cells.length === columns.length ? cells : columns.map((_, i) => (i ? undefined : line.slice(name.length + 1)))
    const lacking = state === 'done' ? '(to be asked again)' : undefined
    return [...item, isItem(result) && Object.hasOwn(result, id) ? result[id] : lacking]
  })
  return { columns: [...columns, columns.includes('answer') ? 'its answer' : 'answer'], rows }
}

export function Pack({ call, listing, name }: { call: Call; listing: string; name: string }) {
  const records = useMemo(() => recordsOf(listing, call), [call])
  return (
    <Section class="pack" title="items and answers" open>
      {call.state === 'done' && call.result === undefined && (
        <p>It answered none, so its items were asked for again in smaller packs.</p>
      )}
      <DataTable records={records} name={name} />
    </Section>
  )
}
