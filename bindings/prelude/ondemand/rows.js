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
 * @param {unknown} path
 * @param {{ encoding?: string, columns?: unknown }} [options]
 */
provided.read = async (path, options) => {
  const owner = 'fs.readRows'
  checkPath(owner, path)
  checkColumns(owner, options?.columns)
  const site = host.site()
  const isTable = apply(owner, site, 'rowsKind', path) === 'table'
  const { columns, blocks, skips, separator, doubts } = apply(owner, site, 'parseRows', {
    path,
    columns: options?.columns,
    text: await host.call('fs.read', { path, options: { encoding: options?.encoding } }),
  })
  for (const doubt of doubts ?? []) host.log('notice', `${path}: ${doubt}`)
  /** @type {object[]} */
  const rows = []
  while (blocks.length) rows.push(...host.compact(blocks.shift()))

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
 * Returns the input of the write, which turns the rows into text.
 * @param {unknown} path
 * @param {any} rows
 * @param {{ columns?: string[], separator?: string, bom?: boolean, encoding?: string }} options
 */
function writeOf(path, rows, { columns, separator = '', bom = true, encoding }) {
  const owner = 'fs.writeRows'
  checkPath(owner, path)
  checkColumns(owner, columns)
  if (!Array.isArray(rows)) throw new TypeError(`${owner}: the rows must be a list of objects (is an await missing?)`)
  // A table that was read with no rows keeps its header.
  if (!rows.length) columns ??= /** @type {{ columns?: string[] }} */ (rows).columns
  const layout = { columns, separator: String(separator), bom: Boolean(bom) && !encoding }
  // The engine's JSON of a whole large list would be copied many times as it grew.
  const blockSize = 1000
  const blocks = []
  for (let start = 0; start < rows.length; start += blockSize) {
    blocks.push(
      host
        .load('json')
        .stringify(rows.slice(start, start + blockSize))
        .slice(1, -1),
    )
  }
  return host.encoded(`${JSON.stringify({ path, layout, options: { encoding } }).slice(0, -1)},"rows":[`, blocks, ']}')
}

/**
 * @param {unknown} path
 * @param {any} rows
 * @param {object} [options]
 */
provided.write = async (path, rows, options) => host.call('fs.write', writeOf(path, rows, options ?? {}))
