export const meta = {
  description: 'Pull checked fields out of a folder of invoices, as images or PDFs',
  args: { folder: { type: 'string', default: 'inbox', description: 'The folder of invoices' } },
  allow: ['write'],
}

/** @typedef {{ id: string, name: string, currency: string }} Supplier */
/** @typedef {{ supplier: string, date: string, currency: string, lines: { amount: number }[], total: number }} Invoice */

const schema = {
  type: 'object',
  properties: {
    supplier: { type: 'string', description: 'The id that find_supplier gives' },
    number: { type: 'string' },
    date: { type: 'string', pattern: '^\\d{4}-\\d{2}-\\d{2}$' },
    currency: { type: 'string', pattern: '^[A-Z]{3}$' },
    lines: {
      type: 'array',
      description: 'Every amount that makes up the total, with tax and discounts',
      items: {
        type: 'object',
        properties: { item: { type: 'string' }, amount: { type: 'number' } },
        required: ['item', 'amount'],
      },
    },
    total: { type: 'number' },
  },
  required: ['supplier', 'number', 'date', 'currency', 'lines', 'total'],
}

/** @type {Supplier[]} */
const suppliers = JSON.parse(await fs.read('data/suppliers.json'))

const findSupplier = tool({
  name: 'find_supplier',
  description: 'Find our suppliers whose name holds some text',
  schema: { type: 'object', properties: { name: { type: 'string' } }, required: ['name'] },
  run: ({ name }) => suppliers.filter(supplier => supplier.name.toLowerCase().includes(name.toLowerCase())),
})

/**
 * Catches what a schema cannot: a misread digit rarely leaves the sum right.
 * @param {Invoice} invoice
 */
function check({ supplier, currency, lines, total }) {
  const known = suppliers.find(({ id }) => id === supplier)
  const sum = lines.reduce((sum, line) => sum + line.amount, 0)
  if (!known) return `No supplier has the id ${supplier}. Look it up with find_supplier.`
  if (known.currency !== currency) return `${known.name} bills in ${known.currency}. Read the currency and the supplier again.`
  if (Math.abs(sum - total) >= 0.005) return `The lines add up to ${sum.toFixed(2)}, not ${total}. Read the amounts again.`
  return undefined
}

/** @param {{ folder: string }} args */
export default async function ({ folder }) {
  const files = (await fs.glob(`${folder}/**/*`)).filter(file => /\.(png|jpe?g|gif|webp|pdf)$/i.test(file))
  if (!files.length) fail(`${folder} holds no image or PDF`)

  const read = await pipeline(files, async file => {
    const task = 'Extract this invoice. Copy each amount as it is printed; never change one to make the sum come out.'
    return { file, ...(await agent(task, { label: file, attach: [file], tools: [findSupplier], schema, check })) }
  })

  const result = { invoices: read.filter(Boolean), unread: files.filter((_, index) => !read[index]) }
  await fs.write('outputs/invoices.json', `${JSON.stringify(result, null, 2)}\n`)
  return result
}
