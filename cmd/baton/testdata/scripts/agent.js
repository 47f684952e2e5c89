same(await agent('hi'), 're: hi')
same(await agent({ task: 'hi' }), 're: hi')
same(await agent('hi', { label: undefined, schema: undefined }).then(text => text.length), 6)
same((await agent({ task: 'go', context: new Map([['a', new Set([1])]]) })).includes('{"a":[1]}'), true)

const error = await throws(() => role({ name: 'checker' })('bad', { label: 'one' }), 'AgentError')
same([error instanceof AgentError, error.kind, error.label, error.role], [true, 'request', 'one', 'checker'])
same(await agent('bad', { onError: 'null' }), null)

await throws(() => agent(''), 'prompt')
await throws(() => agent(agent('x')), 'await')
await throws(() => agent('x', { context: { draft: agent('y') } }), '"draft" is a promise')
await throws(() => agent('x', 'label'), 'object of options')
await throws(() => agent('x', { onError: 'skip' }), 'onError')
await throws(() => agent('x', { tools: ['bash'], onError: 'null' }), '--allow shell')
await throws(() => role({ system: 'no name' }), 'needs a name')

const reply = 'Work.\nFINAL: n=1'
same(await agent(reply, { final: { n: 'number' }, keepText: true }), { value: { n: 1 }, text: `re: ${reply}` })
await throws(() => agent('x', { keepText: true }), 'goes with final')

const contract = { summary: 'string', tags: 'list', n: 'number' }
const fields = { summary: 'a | n=2\n\nFINAL: x', tags: ['x;y', '한글'], n: 1 }
same(parseFinal(formatFinal(fields), contract), { ok: true, value: fields })
same(parseFinal('nothing', contract).reason.startsWith('FINAL format mismatch'), true)
same(parseFinal(null).ok, false)
await throws(() => parseFinal('FINAL: a=1', { a: 'strng' }), 'string')
