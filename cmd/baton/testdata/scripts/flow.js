same(await parallel([() => agent('a'), agent('b'), () => agent('bad'), () => 4]), ['re: a', 're: b', null, 4])
same(await parallel([]), [])

let running = 0
let most = 0
const count = async () => {
  most = Math.max(most, ++running)
  await agent('c')
  running--
}
await parallel([count, count, count, count, count], { concurrency: 2 })
same(most, 2)

const stages = [item => (item === 2 ? null : item === 3 ? undefined : agent(`${item}`)), (previous, item, index) => [previous ?? '-', item, index]]
same(await pipeline([1, 2, 3, 'bad'], ...stages), [['re: 1', 1, 0], null, ['-', 3, 2], null])

// There is no barrier: the first item ends while the second is still in its first stage.
let release
const gate = new Promise(resolve => (release = resolve))
same(await pipeline([0, 1], item => (item ? gate : item), (_, item) => release() ?? item), [0, 1])

same((await Promise.allSettled([agent('a'), agent('bad')])).map(result => result.status), ['fulfilled', 'rejected'])
same(await Promise.any([agent('bad'), agent('ok')]), 're: ok')
same(await Promise.race([sleep('1h'), agent('fast')]), 're: fast')

await throws(() => parallel(fs.glob('*')), 'await')
await throws(() => parallel(() => 1), 'must be a list')
await throws(() => pipeline([1], [x => x]), 'stage 1')
