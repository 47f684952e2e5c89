// Writes rows for a spreadsheet program.

import { textOf } from './records.ts'

/** Such a program skips white space before a formula, and in East Asia takes the full-width signs too. */
const formula = /^[\s\p{C}']*[=+\-@＝＋－＠]/u
const signedNumber = /^[-+](\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?%?$/

function field(cell: unknown) {
  const text = textOf(cell)
  const safe = formula.test(text) && text !== '-' && !signedNumber.test(text) ? `'${text}` : text
  // Where the separator is a semicolon or a tab, what follows one would be a cell of its own.
  return /[",;\t\r\n]|^\s|\s$/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe
}

/** No cell of it is a formula. Without the byte order mark, Excel would not read it as UTF-8. */
export const csvOf = (rows: unknown[][]) => `\uFEFF${rows.map(row => `${row.map(field).join(',')}\r\n`).join('')}`
