const greedy = async name => {
  const answers = []
  try {
    for (;;) answers.push(await agent(name))
  } catch (error) {
    return [answers.length, error.kind]
  }
}
same(await Promise.all([withLimits({ calls: 2 }, () => greedy('a')), withLimits({ tokens: 1 }, () => greedy('b'))]), [[2, 'limit'], [1, 'limit']])
same(await withLimits({ calls: 1 }, () => withLimits({ calls: 5 }, () => greedy('c'))), [1, 'limit'])
same(await withLimits({ cost: 1e-6 }, () => greedy('d')), [1, 'limit'])
same((await throws(() => withLimits({ timeout: 30 }, () => exec(['sleep', '600'])), 'limit of 30ms')).kind, 'limit')
same(await agent('the rest goes on'), 're: the rest goes on')
await throws(() => withLimits({ call: 1 }, () => 1), 'did you mean "calls"')
