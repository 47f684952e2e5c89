const found = await Promise.all([fs.glob('src/**'), fs.glob('data/*.csv'), fs.glob('메모*'), fs.exists('메모.txt')])
const steps = ['grep {"pattern":"text","path":"src"}', 'read {"path":"src"}', 'read {"path":"메모.txt"}', 'glob {"pattern":"data/*"}']
const said = await agent(steps.join('\n'), { model: 'gpt-4o-mini' })
return [found, said, await agent(`Sum up ${JSON.stringify(found)}`, { tools: [] })]
