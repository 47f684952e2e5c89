const order = []
clearTimeout(setTimeout(() => order.push('cleared'), 1))
queueMicrotask(() => order.push('microtask'))
const before = Date.now()
await new Promise(resolve => setTimeout(word => resolve(order.push(word)), 20, 'timer'))
same(order, ['microtask', 'timer'])
same(Date.now() - before >= 20, true)
await throws(() => sleep('soon'), 'not a duration')

const original = { when: new Date(5), map: new Map([[1, [2]]]) }
original.self = original
const copy = structuredClone(original)
same([copy !== original, copy.self === copy, +copy.when, copy.map.get(1), copy.map.get(1) !== original.map.get(1)], [true, true, 5, [2], true])

same([(1234567.891).toLocaleString('en-US'), (-1234).toLocaleString(), (5).toLocaleString('en', { minimumFractionDigits: 2 })], ['1,234,567.891', '-1,234', '5.00'])
same(['ab'.repeat(2), '7'.padStart(3, '0'), 'a'.padEnd(2), new Uint8Array([1, 2]).length, new Uint8Array(1) instanceof Uint8Array], ['abab', '007', 'a ', 2, true])
same([...Uint8Array.from([3]), new Int16Array(new ArrayBuffer(4)).length], [3, 2])
await throws(() => (0.5).toLocaleString('en-US', { style: 'percent' }), 'not available')
await throws(() => 'x'.repeat(2 ** 40), 'too much memory')
await throws(() => 'x'.padEnd(2 ** 40), 'too much memory')
await throws(() => new Float64Array(2 ** 40), 'too much memory')

async function* numbers() {
  yield 1
  yield await agent('2')
}
const seen = []
for await (const number of numbers()) seen.push(number)
same(seen, [1, 're: 2'])
same([args, budget.total, budget.remaining() === Infinity, budget.spent() > 0], [undefined, null, true, true])
await throws(() => require('child_process'), 'use the global exec')
