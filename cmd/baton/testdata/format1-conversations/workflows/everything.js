const step = (tool, input) => `${tool} ${JSON.stringify(input)}`
const write = (path, content) => agent(step('write', { path, content }))

const friend = session({ name: 'friend', tools: [] })
await friend('Remember this', { attach: ['dot.png'] })

const asked = []
const lookup = tool({ name: 'lookup', run: ({ id }) => `customer ${asked.push(id)}` })
const found = await agent(step('lookup', { id: 7 }), { label: 'finder', tools: [lookup], check: () => undefined })

const pr = await worktree({ branch: 'feature' })
const part = await worktree({ name: 'part', base: pr })
await part.run(() => write('first.txt', 'one'))
await pr.merge(part)
await pr.run(() => fs.write('second.txt', 'two'))

const batched = await agent('Take your time', { batch: true })

// The recorded run was killed at this agent's fourth request.
const notes = await agent(Array(4).fill(step('read', { path: 'notes.txt' })).join('\n'), { label: 'reader' })

await pr.run(() => write('third.txt', 'three'))
return [asked, found, batched, notes.includes('메모'), await friend('What was it?')]
