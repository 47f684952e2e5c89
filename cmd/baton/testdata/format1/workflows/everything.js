export const meta = { args: { topic: { type: 'string', required: true } }, phases: ['Gather', 'Decide'] }

phase('Gather')
const context = Array.from({ length: 900 }, (_, i) => `fact ${i}`).join('\n')
const [file] = await fs.glob('*.txt')
const [notes, votes, verdict, failure, team] = await Promise.all([
  agent(`read ${file}`, { label: 'notes' }),
  pipeline([1, 2], () => agent(`vote on ${args.topic}`, { context }).then(text => text.length)),
  agent('FINAL: ok=true', { final: { ok: 'boolean' } }),
  agent('bad').catch(error => error.kind),
  agent('lead', { agents: [role({ name: 'helper' })] }),
])
await sleep(1)
await fs.write('out.md', await fs.read(file))
const { stdout } = await exec(['sh', '-c', 'echo once >> out.md; echo ran'], { once: true })
const stamp = await agent(`${Date.now()} ${Math.random()}`)

phase('Decide')
const first = await ask('First?', { options: ['yes', 'no'] })
const last = await agent(await ask('Second?', { context: { first } }))
return [notes.includes('메모'), votes[0] === votes[1], verdict, failure, team, stdout, stamp.length > 20, first, last]
