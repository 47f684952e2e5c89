// fs.readRows and fs.writeRows. Each is one fs.read or fs.write, so reuse, --watch, worktrees and the guard against
// overwrites need no rules for them.

/**
 * For each list that has been read, a function that says where one of its rows is in the file.
 * @type {WeakMap<object, (row: unknown) => string | undefined>}
 */
const locators = new WeakMap()

host.rows = { locate: (list, row) => locators.get(list)?.(row) }

/**
 * Runs a function of the host's, whose error is about the file and not about the script.
 * @param {string} owner
 * @param {unknown} site
 * @param {string} name
 * @param {unknown} input
 */
function apply(owner, site, name, input) {
  try {
    return host.apply(name, input)
  } catch (/** @type {any} */ error) {
    throw Object.assign(host.typeError(`${owner}: ${error.message}`, site), { kind: 'input' })
  }
}

/**
 * @param {string} owner
 * @param {unknown} path
 * @returns {asserts path is string}
 */
function checkPath(owner, path) {
  if (typeof path !== 'string') throw new TypeError(`${owner}: the first argument must be a path, such as 'rows.csv'`)
}

/**
 * @param {string} owner
 * @param {any} columns
 */
function checkColumns(owner, columns) {
  if (columns != null && (!Array.isArray(columns) || columns.some(name => typeof name !== 'string'))) {
    throw new TypeError(`${owner}: columns must be a list of names`)
  }
}

/**
 * Adds a table's rows to a list.
 * @param {object[]} rows
 * @param {string[]} columns
 * @param {string[]} cells Those of all the rows.
 */
function addRows(rows, columns, cells) {
  // Assigning to __proto__ would not make a field, unless the row has one already.
  const newRow = columns.includes('__proto__') ? () => Object.fromEntries(columns.map(name => [name, ''])) : () => ({})
  for (let start = 0; start < cells.length; start += columns.length) {
    /** @type {Record<string, string>} */
    const row = newRow()
    for (let i = 0; i < columns.length; i++) row[columns[i]] = cells[start + i]
    rows.push(row)
  }
}

/**
 * @param {unknown} path
 * @param {{ encoding?: string, columns?: unknown }} [options]
 */
provided.read = async (path, options) => {
  const owner = 'fs.readRows'
  checkPath(owner, path)
  checkColumns(owner, options?.columns)
  const site = host.site()
  const isTable = apply(owner, site, 'rowsFormat', path) === 'table'
  const { columns, blocks, skips, separator } = apply(owner, site, 'parseRows', {
    path,
    columns: options?.columns,
    text: await host.call('fs.read', { path, options: { encoding: options?.encoding } }),
  })
  /** @type {object[]} */
  const rows = []
  while (blocks.length) {
    const parts = blocks.shift().split('\0')
    if (isTable) addRows(rows, columns, parts)
    else for (const line of parts) rows.push(JSON.parse(line))
  }

  /** @param {number} place */
  const locate = place => {
    const [from, number] = skips?.findLast((/** @type {number[]} */ [start]) => start <= place) ?? [0, 1]
    return `${isTable ? 'row' : 'line'} ${number + place - from} of ${path}`
  }
  // The script may sort or shorten the list.
  const inFileOrder = rows.slice()
  /** @type {Map<unknown, number> | undefined} */
  let places
  locators.set(rows, row => {
    places ??= new Map(inFileOrder.map((known, place) => [known, place]))
    const place = places.get(row)
    return place === undefined ? undefined : locate(place)
  })
  return Object.defineProperties(rows, {
    columns: { value: columns },
    separator: { value: separator },
    locate: { value: locate },
  })
}

/**
 * @param {unknown} value
 * @returns {string}
 */
function toJSON(value) {
  const text = JSON.stringify(value) ?? ''
  // JSON.stringify makes {} of a Map, a Set, an error or a promise.
  return text.includes('{}') ? host.apply('toJSON', value) : text
}

/**
 * Returns a value as a cell has it. No spreadsheet can hold NUL, which becomes a space.
 * @param {unknown} value
 * @returns {string}
 */
function cellOf(value) {
  if (typeof value === 'string') return value.includes('\0') ? value.replaceAll('\0', ' ') : value
  if (value == null || typeof value === 'function') return ''
  if (typeof value !== 'object') return String(value)
  const text = toJSON(value)
  // A date's JSON is a text.
  return text.startsWith('"') ? cellOf(JSON.parse(text)) : text
}

/**
 * Returns the names of all the rows' fields. A list that has been read keeps its file's order, which an object does not
 * for a name such as 2024.
 * @param {Record<string, unknown>[] & { columns?: string[] }} rows
 */
function columnsOf(rows) {
  const names = new Set(rows.columns?.filter(name => !rows.length || name in rows[0]))
  for (let i = 0; i < rows.length; i++) {
    // In this engine, for...in and for...of would make several times as much garbage as the row itself.
    const own = Object.keys(rows[i])
    for (let at = 0; at < own.length; at++) names.add(own[at])
  }
  return [...names]
}

/**
 * Returns the cells of some rows, one row after another.
 * @param {Record<string, unknown>[]} rows
 * @param {string[]} columns
 */
function cellsOf(rows, columns) {
  const cells = new Array(rows.length * columns.length)
  for (let i = 0; i < cells.length; i++) {
    const row = rows[Math.floor(i / columns.length)]
    const name = columns[i % columns.length]
    cells[i] = name === '__proto__' && !Object.hasOwn(row, name) ? '' : cellOf(row[name])
  }
  return cells
}

/**
 * Returns the text of CSV or TSV, in parts.
 * @param {string} path
 * @param {Record<string, unknown>[]} rows
 * @param {{ columns?: string[], separator?: string, bom?: boolean, encoding?: string }} options
 * @returns {string[]}
 */
function tableParts(path, rows, { columns: given, separator, bom = true, encoding }) {
  const blockSize = 1000
  const mark = '\uFEFF'
  const columns = given ?? columnsOf(rows)
  if (!columns.length) return []
  /** @param {string[]} cells */
  const format = cells => host.apply('formatRows', { path, separator, cells: cells.join('\0'), width: columns.length })
  const parts = [format(columns.map(cellOf))]
  for (let start = 0; start < rows.length; start += blockSize) {
    parts.push(format(cellsOf(rows.slice(start, start + blockSize), columns)))
  }
  // Without the mark, Excel reads UTF-8 in the encoding of its user's country.
  const needsMark = bom && !encoding && parts.some(part => part.startsWith(mark))
  return [needsMark ? mark : '', ...parts.map(part => (part.startsWith(mark) ? part.slice(1) : part))]
}

/**
 * @param {Record<string, unknown>[]} rows
 * @param {string[] | undefined} columns
 */
function linesOf(rows, columns) {
  const pick = (/** @type {Record<string, unknown>} */ row) => Object.fromEntries(columns?.map(name => [name, row[name]]) ?? [])
  return rows.map(row => `${toJSON(columns ? pick(row) : row)}\n`)
}

/**
 * @param {unknown} path
 * @param {any} rows
 * @param {{ columns?: string[], separator?: string, bom?: boolean, encoding?: string }} options
 */
function partsOf(path, rows, options) {
  const owner = 'fs.writeRows'
  checkPath(owner, path)
  checkColumns(owner, options.columns)
  if (!Array.isArray(rows)) throw new TypeError(`${owner}: the rows must be a list of objects (is an await missing?)`)
  const wrong = rows.findIndex(row => typeof row !== 'object' || row === null || Array.isArray(row) || row instanceof Promise)
  if (wrong >= 0) {
    const advice =
      rows[wrong] == null ? 'leave out the rows that failed, or give them an object' : 'write it as { column: value }'
    throw new TypeError(`${owner}: rows[${wrong}] is not an object with a field for each column; ${advice}`)
  }
  if (options.separator != null && ![',', ';', '\t', '|'].includes(options.separator)) {
    throw new TypeError(`${owner}: separator must be a comma, a semicolon, a tab or |`)
  }
  const isTable = apply(owner, host.site(), 'rowsFormat', path) === 'table'
  return isTable ? tableParts(path, rows, options) : linesOf(rows, options.columns)
}

/**
 * @param {unknown} path
 * @param {unknown} rows
 * @param {{ encoding?: string }} [options]
 */
provided.write = async (path, rows, options) => {
  const text = partsOf(path, rows, options ?? {}).join('')
  return host.call('fs.write', { path, text, options: { encoding: options?.encoding } })
}
