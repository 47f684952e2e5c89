// Talks to the server. The token is kept for this origin alone, and travels only in a header.

import type { Problem, Update } from './types.ts'

export const storedToken = () => localStorage.getItem('token')

/** Keeps a token if the server takes it, and says whether it does. Every tab shares the one that is kept. */
export async function offerToken(text: string) {
  const token = text.replace(/[^!-~]/g, '')
  const { status } = await request('runs?limit=0', token, {})
  if (status !== 401) localStorage.setItem('token', token)
  return status !== 401
}

/** What the server would not do, and why. */
export class Refusal extends Error {
  constructor(readonly problem: Problem) {
    super(problem.message)
  }
}

export const problemOf = (error: unknown): Problem =>
  error instanceof Refusal ? error.problem : { kind: 'page', message: (error as Error).message }

const request = (path: string, token: string | null, options: RequestInit) =>
  fetch(`api/${path}`, { ...options, headers: { Authorization: `Bearer ${token}` } }).catch(() => {
    throw new Error('The server cannot be reached. Is baton serve still running?')
  })

async function send(path: string, options: RequestInit) {
  const token = storedToken()
  const response = await request(path, token, options)
  // A late refusal of an old token says nothing of the one that has replaced it.
  if (response.status === 401 && token === storedToken()) dispatchEvent(new Event('unauthorised'))
  return response
}

async function get(path: string, signal?: AbortSignal) {
  const response = await send(path, { signal })
  if (!response.ok) throw new Refusal((await response.json()).error)
  return response
}

export const getJSON = async <T>(path: string): Promise<T> => (await get(path)).json()

export const getBytes = async (path: string) => (await get(path)).arrayBuffer()

/** Starts, resumes, answers or stops a run. One that began is a success, however it ended. */
export async function post(path: string, body: object): Promise<{ run: string }> {
  const response = await send(path, { method: 'POST', body: JSON.stringify(body) })
  const answer = await response.json()
  if (!response.ok && (!answer.run || answer.status === 'invalid')) throw new Refusal(answer.error)
  dispatchEvent(new Event('runschanged'))
  dispatchEvent(new Event('runposted'))
  return answer
}

/** The path of a whole run, although an attempt may be named. */
export const runPath = (run: string) => `runs/${encodeURIComponent(run.split('@')[0])}`

/** The path of something in a run, as of the attempt that is named, if one is. */
export const attemptPath = (run: string, rest: string, query: Record<string, string> = {}) =>
  `${runPath(run)}/${rest}?${new URLSearchParams({ ...query, attempt: run.split('@')[1] ?? '' })}`

/** Passes on a run's updates until the signal aborts. It throws if the stream breaks. */
export async function follow(run: string, signal: AbortSignal, onUpdate: (update: Update) => void) {
  const { body } = await get(attemptPath(run, 'view'), signal)
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader()
  for (let partial = ''; ; ) {
    const value = (await reader?.read().catch(() => undefined))?.value
    if (value === undefined) throw new Error('The connection to the server was lost. Trying again…')
    const lines = value.split('\n')
    lines[0] = partial + lines[0]
    partial = lines.pop() ?? ''
    for (const line of lines.filter(line => line.startsWith('data: '))) {
      const message = JSON.parse(line.slice('data: '.length))
      if (!message.graph) throw new Refusal(message.error)
      onUpdate(message)
    }
  }
}
