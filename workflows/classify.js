import { resolve } from 'node:path'
import { refuseEmpty } from './lib/args.js'
import { cascade, sampleSize } from './lib/cascade.js'

export const meta = {
  description: 'Give each row of a table a label, or fields of a schema, at the lowest cost',
  whenToUse: 'When thousands of short rows each need the same small judgement: sorting tickets, tagging reviews.',
  args: {
    input: { type: 'string', required: true, description: 'A .csv, .tsv or .jsonl file' },
    output: { type: 'string', required: true, description: "Another such file, for the input's columns and the answer's" },
    task: { type: 'string', required: true, description: 'What to decide about each row' },
    labels: { type: 'array', description: 'The answers to choose from' },
    schema: { type: 'string', description: 'In place of labels, a file with the JSON Schema of an answer' },
    columns: { type: 'array', description: 'The columns that the model sees; all by default' },
    column: { type: 'string', description: "The name of the answer's column, or the start of the names of its fields' columns" },
    encoding: { type: 'string', description: "The input's, if it is not UTF-8: euc-kr, shift_jis, windows-1252" },
    limit: { type: 'number', description: 'Try only the first rows' },
    cheap: { type: 'string', description: "A model to answer first. The run's model then answers only where that one is unsure" },
    agreement: { type: 'number', default: 0.95, description: "With cheap, the share of answers that must be the run's model's" },
    compare: { type: 'array', description: "With cheap, the schema's fields that must agree; all by default" },
    sample: { type: 'number', description: 'With cheap, how many rows both models answer; about a tenth by default' },
  },
  limits: { calls: 20000, cost: 25 },
  tools: [],
}

const sureness = 'Give your answer, and as confidence the chance, from 0 to 100, that a careful expert would give the same.'

function checkArguments() {
  refuseEmpty(args)
  if (!args.labels === !args.schema) fail('Give either labels=a,b or schema=FILE')
  if (!/\.(csv|tsv|tab|jsonl|ndjson)$/i.test(args.output)) fail('The name of output must end in .csv, .tsv or .jsonl')
  if (resolve(args.input).toLowerCase() === resolve(args.output).toLowerCase()) {
    fail('output is the input, which would be replaced: name another file')
  }
  for (const name of ['limit', 'sample']) {
    if (args[name] !== undefined && !(Number.isInteger(args[name]) && args[name] > 0))
      fail(`${name} must be a whole number above 0`)
  }
  if (!(args.agreement > 0 && args.agreement < 1)) fail('agreement must be above 0 and below 1, such as 0.95')
  for (const file of [args.input, args.schema]) {
    if (file && fs.denied(file)) fail(`${file} is kept from models by the rule ${fs.denied(file)}`)
  }
}

/** @returns {Promise<any>} The schema of one answer. */
async function readSchema() {
  if (args.labels) {
    const labels = [...new Set(args.labels.map((/** @type {unknown} */ label) => String(label).trim()))].filter(Boolean)
    if (labels.length < 2) fail('labels needs at least two, as in labels=bug,question')
    return { enum: labels }
  }
  const text = await fs.read(args.schema)
  try {
    return JSON.parse(text)
  } catch (/** @type {any} */ error) {
    fail(`${args.schema} is not JSON: ${error.message}`)
  }
}

async function readInput() {
  const table = await fs.readRows(args.input, { columns: args.columns, encoding: args.encoding }).catch(error => {
    if (error.kind !== 'encoding') throw error
    fail(
      `${args.input} is not ${args.encoding ?? 'UTF-8'} text: save it as "CSV UTF-8", or name its encoding, as in encoding=euc-kr`,
    )
  })
  if (!table.length) fail(`${args.input} has no rows`)
  return table
}

/**
 * Returns the answer's columns, each with the way to its value. It ends the run if the input has one of them.
 * @param {any} schema
 * @param {readonly string[]} taken
 * @returns {[string, (answer: any) => unknown][]}
 */
function answerColumns(schema, taken) {
  const fields = Object.keys(schema?.properties ?? {})
  const unknown = args.compare?.find((/** @type {string} */ name) => !fields.includes(name))
  if (unknown) fail(`compare names ${unknown}, which is not a field of the schema`)
  /** @type {[string, (answer: any) => unknown][]} */
  const columns = fields.map(field => [args.column ? `${args.column}_${field}` : field, answer => answer?.[field] ?? null])
  if (!fields.length) columns.push([args.column ?? (args.labels ? 'label' : 'answer'), answer => answer])
  for (const [name] of columns) {
    if (taken.some(other => other.toLowerCase() === name.toLowerCase())) {
      fail(
        `Row 1 of ${args.input} has a column "${name}", which the answer would double: name the answer's, as in column=predicted`,
      )
    }
  }
  return columns
}

/**
 * Writes a value so that the order of an object's fields does not count.
 * @param {any} value
 * @returns {string}
 */
function canonical(value) {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value ?? null)
  const members = Object.entries(value).map(([name, member]) => `${JSON.stringify(name)}:${canonical(member)}`)
  return `{${members.sort()}}`
}

/** @type {(a: any, b: any) => boolean} */
const same = (a, b) =>
  args.compare?.every((/** @type {string} */ name) => canonical(a[name]) === canonical(b[name])) ?? canonical(a) === canonical(b)

/** Adds up what answers cost when they were made, so reused ones count too. The cost is null if a model has no price. */
function newMeter() {
  const meter = {
    items: 0,
    /** @type {number | null} */
    cost: 0,
    /** @param {{ items: number, costUsd: number | null }} usage */
    add({ items, costUsd }) {
      meter.items += items
      meter.cost = meter.cost === null || costUsd === null ? null : meter.cost + costUsd
    },
  }
  return meter
}

/** @param {number | null} value */
const rounded = value => (value === null ? null : Number(value.toFixed(6)))

/**
 * @param {object[]} items
 * @param {object} options
 */
async function byOneModel(items, options) {
  const meter = newMeter()
  const answers = await agent.map(items, args.task, { ...options, label: 'classify', onUsage: meter.add })
  return { answers, report: { costUsd: rounded(meter.cost) } }
}

/**
 * @param {object[]} items
 * @param {{ schema: any, locate(item: object): string }} options
 */
async function byCascade(items, { schema, locate }) {
  // Definitions stay at the top, where references look for them.
  const { $schema, $defs, definitions, ...answer } = schema
  const properties = { answer, confidence: { type: 'number', minimum: 0, maximum: 100 } }
  const guess = { $schema, $defs, definitions, type: 'object', properties, required: ['answer', 'confidence'] }
  const [cheap, sample, unsure] = [newMeter(), newMeter(), newMeter()]
  // The run's model may get any row, so one that is too large for it must show before the cheap model is paid.
  agent.map.check(items, args.task, { schema, locate })

  const found = await cascade(items, {
    agreement: args.agreement,
    sample: Math.min(items.length, args.sample ?? sampleSize(items.length, args.agreement)),
    same,
    // A row that the cheap model fails on goes to the run's model, and so is no failure of the run's.
    cheap: all =>
      agent.map(all, `${args.task}\n\n${sureness}`, {
        label: 'cheap',
        model: args.cheap,
        schema: guess,
        locate,
        onUsage: cheap.add,
        onError: () => null,
      }),
    strong: (some, isSample) =>
      agent.map(some, args.task, {
        label: isSample ? 'sample' : 'unsure',
        schema,
        locate,
        onUsage: (isSample ? sample : unsure).add,
      }),
  })

  const costs = [cheap.cost, sample.cost, unsure.cost]
  const { estimate, low, high } = found.agreement
  const report = {
    agreement: {
      target: args.agreement,
      estimate: rounded(estimate),
      interval: [rounded(low), rounded(high)],
      sample: found.sampled,
    },
    threshold: found.threshold,
    settled: { cheap: rounded(found.byCheap / items.length), model: rounded(1 - found.byCheap / items.length) },
    costUsd: costs.includes(null) ? null : rounded(costs.reduce((sum, cost) => Number(sum) + Number(cost))),
    modelAloneUsd: sample.cost === null || !sample.items ? null : rounded((sample.cost / sample.items) * items.length),
  }
  if (!found.byCheap && found.sampled < items.length) {
    console.warn(
      `The sample supports ${args.agreement} at no confidence of ${args.cheap}, so the run's model has answered every row`,
    )
  }
  return { answers: found.answers, report }
}

/** @param {unknown[]} answers */
function countLabels(answers) {
  const counts = new Map(args.labels.map((/** @type {unknown} */ label) => [String(label).trim(), 0]))
  for (const answer of answers) {
    if (counts.has(answer)) counts.set(answer, counts.get(answer) + 1)
  }
  return counts
}

export default async function classify() {
  checkArguments()
  const schema = await readSchema()
  const table = await readInput()
  const columns = answerColumns(schema, table.columns)
  // A path outside the workspace fails here, and not after the answers have been paid for.
  await fs.exists(args.output)

  const rows = table.slice(0, args.limit)
  const shown = (/** @type {Record<string, unknown>} */ row) =>
    Object.fromEntries(args.columns.map((/** @type {string} */ name) => [name, row[name]]))
  const items = args.columns ? rows.map(shown) : rows
  /** @type {Map<object, number> | undefined} */
  let places
  const locate = (/** @type {object} */ item) => {
    places ??= new Map(items.map((known, place) => [known, place]))
    return table.locate(places.get(item) ?? 0)
  }
  const { answers, report } = await (args.cheap ? byCascade : byOneModel)(items, { schema, locate })

  for (const [name, cellOf] of columns) {
    for (let place = 0; place < rows.length; place++) rows[place][name] = cellOf(answers[place])
  }
  const bothCSV = [args.input, args.output].every(file => /\.csv$/i.test(file))
  await fs.writeRows(args.output, rows, {
    columns: [...table.columns, ...columns.map(([name]) => name)],
    separator: bothCSV ? table.separator : undefined,
  })
  if (rows.length < table.length) {
    log(
      `${rows.length} of ${table.length} rows are done. To do the rest and keep these, run again without limit, and with --reuse last`,
    )
  }
  const failed = items.filter((_, place) => answers[place] === null).map(locate)
  return {
    ok: !failed.length,
    output: args.output,
    rows: rows.length,
    failed,
    counts: args.labels && countLabels(answers),
    ...report,
  }
}
