// Talks to the server. The token is kept for this origin alone, and travels only in a header.

/** @param {string} token */
export const keepToken = token => localStorage.setItem('token', token.replace(/[^!-~]/g, ''))

/**
 * @param {string} path
 * @param {RequestInit} options
 */
async function send(path, options) {
  const headers = { Authorization: `Bearer ${localStorage.getItem('token')}` }
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(() => {
    throw new Error('The server cannot be reached. Is baton serve still running?')
  })
  if (response.status === 401) dispatchEvent(new Event('unauthorised'))
  return response
}

/**
 * Gets, or posts if there is a body. A run that began is an answer, however it ended.
 * @param {string} path
 * @param {object} [body]
 */
export async function request(path, body) {
  const response = await send(path, body ? { method: 'POST', body: JSON.stringify(body) } : {})
  const answer = await response.json()
  if (!response.ok && (!answer.run || answer.status === 'invalid')) throw new Error(answer.error.message)
  return answer
}

/**
 * Passes on a run's updates until the signal aborts. It throws if the stream breaks.
 * @param {string} run
 * @param {AbortSignal} signal
 * @param {(update: Update) => void} onUpdate
 */
export async function follow(run, signal, onUpdate) {
  const response = await send(`runs/${encodeURIComponent(run)}/view`, { signal })
  if (!response.ok || !response.body) throw new Error((await response.json()).error.message)
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader()
  for (let partial = ''; ; ) {
    const { value } = await reader.read().catch(() => ({ value: undefined }))
    if (value === undefined) throw new Error('The connection to the server was lost. Trying again…')
    const lines = value.split('\n')
    lines[0] = partial + lines[0]
    partial = lines.pop() ?? ''
    for (const line of lines.filter(line => line.startsWith('data: '))) {
      const message = JSON.parse(line.slice('data: '.length))
      if (!message.graph) throw new Error(message.error.message)
      onUpdate(message)
    }
  }
}
