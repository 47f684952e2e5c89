// Sorts and filters rows. Each step gives the numbers of rows, and copies none.

import { type Records, textOf } from './records.ts'

export type Sort = { column: number; descending: boolean }

/** Words that have an order of their own, the gravest first. */
const scale = [
  'blocker',
  'critical',
  'urgent',
  'high',
  'major',
  'error',
  'medium',
  'moderate',
  'warning',
  'low',
  'minor',
  'info',
  'nit',
]

const isEmpty = (cell: unknown) => cell == null || cell === ''

/** Padded digits put file2 before file10. Intl.Collator does the same, but takes several times as long on many rows. */
const naturalKey = (cell: unknown) =>
  textOf(cell)
    .slice(0, 200)
    .toLowerCase()
    .normalize('NFD')
    .replace(/\d+/g, digits => digits.padStart(12, '0'))

function keysOf(cells: unknown[]): (number | string)[] {
  const given = cells.filter(cell => !isEmpty(cell))
  const grade = (cell: unknown) => scale.indexOf(textOf(cell).toLowerCase())
  if (given.every(cell => typeof cell === 'number' || (typeof cell === 'string' && Number.isFinite(Number(cell)))))
    return cells.map(Number)
  return cells.map<number | string>(given.every(cell => grade(cell) >= 0) ? grade : naturalKey)
}

/** Rows with an empty cell come last either way, and equal ones keep their order. */
export function sorted({ rows }: Records, order: number[], { column, descending }: Sort) {
  const keys = keysOf(rows.map(row => row[column]))
  const sign = descending ? -1 : 1
  const filled = order.filter(i => !isEmpty(rows[i][column]))
  filled.sort((a, b) => (keys[a] < keys[b] ? -sign : keys[a] > keys[b] ? sign : 0))
  return filled.concat(order.filter(i => isEmpty(rows[i][column])))
}

const mostChoices = 20
const longestChoice = 60

/** Counts each text of a column, in sorted order. It is undefined unless the column has a few short ones that repeat. */
export function choicesOf({ rows }: Records, column: number) {
  const counts = new Map<string, number>()
  for (const row of rows) {
    const text = textOf(row[column])
    counts.set(text, (counts.get(text) ?? 0) + 1)
    if (counts.size > mostChoices || text.length > longestChoice) return undefined
  }
  if (counts.size < 2 || counts.size > rows.length / 2) return undefined
  const choices = [...counts]
  const order = sorted({ columns: [], rows: choices }, [...choices.keys()], { column: 0, descending: false })
  return order.map(i => choices[i])
}

const searchable = new WeakMap<Records, string[]>()

/** Keeps the rows that have each chosen text in its column, and every word of a search in any. */
export function filtered(records: Records, order: number[], chosen: Map<number, string>, search: string) {
  let kept = order
  for (const [column, text] of chosen) kept = kept.filter(i => textOf(records.rows[i][column]) === text)
  const texts = searchable.get(records) ?? []
  searchable.set(records, texts)
  for (const word of search.normalize().toLowerCase().split(/\s+/).filter(Boolean)) {
    kept = kept.filter(i => {
      texts[i] ??= records.rows[i].map(textOf).join('\n').normalize().toLowerCase()
      return texts[i].includes(word)
    })
  }
  return kept
}
