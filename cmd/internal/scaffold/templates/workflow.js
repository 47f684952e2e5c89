export const meta = {
  description: 'Find the angles on a topic, explore each at once, then sum up',
  phases: ['Plan', 'Explore', 'Sum up'],
  args: { topic: { type: 'string', default: 'keeping code review fast', description: 'What to look into' } },
  limits: { calls: 10, timeout: '10m' },
  tools: [],
}

/** @param {{ topic: string }} args */
export default async function ({ topic }) {
  phase('Plan')
  const { angles } = await agent(`Name three different angles on this topic: ${topic}`, {
    label: 'plan',
    final: { angles: 'list' },
  })

  phase('Explore')
  const notes = await parallel(
    angles.map(angle => () => agent({ label: angle, task: `Write one paragraph on this angle: ${angle}`, context: { topic } })),
  )

  phase('Sum up')
  return agent({ label: 'sum up', task: 'Sum up the notes in five sentences.', context: { topic, notes } })
}
