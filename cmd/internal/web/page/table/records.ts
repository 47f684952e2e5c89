// Finds the rows and columns in a value.

import { isMarkdown } from '../document.ts'

/** Each row has a cell for each column, which is undefined where its item lacks that field. */
export type Records = { columns: string[]; rows: unknown[][] }

type Item = Record<string, unknown>

export const isItem = (value: unknown): value is Item => typeof value === 'object' && value !== null && !Array.isArray(value)

/** A failed item of a pipeline is null. */
const isListOfItems = (value: unknown): value is (Item | null)[] =>
  Array.isArray(value) && value.some(isItem) && value.every(item => item === null || isItem(item))

/** A longer list is a table whatever it holds. A shorter one is, only if its items are flat. */
const longList = 20
const mostColumns = 60

/** Returns undefined if the items have too little in common. */
export function recordsOfItems(items: Item[]): Records | undefined {
  const names = new Set<string>()
  for (const item of items) {
    for (const name in item) names.add(name)
    if (names.size > mostColumns) return undefined
  }
  const columns = [...names]
  return { columns, rows: items.map(item => columns.map(name => (Object.hasOwn(item, name) ? item[name] : undefined))) }
}

/** An item of a fan-out often holds a list of its own, as a file holds findings. Each of those then gets a row. */
function unnested(items: Item[]) {
  const lists = new Set(items.flatMap(item => Object.keys(item).filter(name => isListOfItems(item[name]))))
  if (lists.size !== 1) return items
  const [list] = lists
  return items.flatMap(item => {
    const { [list]: inner, ...outer } = item
    if (!isListOfItems(inner)) return [Array.isArray(inner) && !inner.length ? outer : item]
    const named = (name: string) => (Object.hasOwn(outer, name) ? `${list}.${name}` : name)
    return inner.map(own => ({
      ...outer,
      ...Object.fromEntries(Object.entries(own ?? {}).map(([name, cell]) => [named(name), cell])),
    }))
  })
}

const isFlat = (item: Item) =>
  Object.values(item).every(cell => !isItem(cell) && !isListOfItems(cell) && !(typeof cell === 'string' && isMarkdown(cell)))

const asItem = (value: unknown): Item =>
  Array.isArray(value) ? Object.fromEntries(value.map((cell, i) => [i + 1, cell])) : { value }

function itemsOf(value: object, fewest: number): Item[] | undefined {
  if (!Array.isArray(value)) {
    const entries = Object.entries(value)
    const keyed = ([key, item]: [string, unknown]) =>
      isItem(item) && !Object.hasOwn(item, 'key') ? { key, ...item } : { key, value: item }
    return entries.length > mostColumns ? unnested(entries.map(keyed)) : undefined
  }
  // An item of a pipeline that found nothing is an empty list.
  const isOfLists =
    value.some(isListOfItems) && value.every(inner => inner === null || isListOfItems(inner) || inner?.length === 0)
  const list: unknown[] = isOfLists ? value.flat() : value
  const items = list.map(item => (isItem(item) ? item : item === null ? {} : asItem(item)))
  if (list.length > longList) return unnested(items)
  return list.length >= fewest && isListOfItems(list) && items.every(isFlat) ? items : undefined
}

/** Returns undefined for a value that reads better field by field, as a list of fewer than `fewest` items does. */
export function recordsOf(value: object, fewest: number) {
  const items = itemsOf(value, fewest)
  const records = items && recordsOfItems(items)
  return records?.columns.length ? records : undefined
}

/** A cell as it is shown, searched and saved. */
export const textOf = (cell: unknown) => (typeof cell === 'string' ? cell : cell == null ? '' : JSON.stringify(cell))
