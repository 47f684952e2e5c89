// Makes the calls of one probe of baton check --live, at once. The first failure is the result.

/** @param {{ calls: string }} args */
export default async function ({ calls }) {
  const settled = await Promise.allSettled(JSON.parse(calls).map((/** @type {any} */ options) => agent(options)))
  for (const call of settled) {
    if (call.status === 'rejected') return { kind: call.reason.kind ?? 'config', message: call.reason.message }
  }
  return { answer: settled[0]?.status === 'fulfilled' ? settled[0].value : null }
}
