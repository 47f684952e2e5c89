export const meta = {
  description: 'Write an order for what is running low',
  args: { items: { type: 'array', required: true } },
}

/** @param {{ items: string[] }} args */
export default async function ({ items }) {
  const counts = await Promise.all(items.map(stock))
  const low = items.filter((_, index) => counts[index] < 10)
  return { low, order: await agent({ task: 'Write a two-line order for these items.', context: low, tools: [] }) }
}
