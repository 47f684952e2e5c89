// Writes figures as the command line does.

import type { Bill, Site } from './types.ts'

// toLocaleString makes a new formatter on each call, which is slow.
const numbers = new Intl.NumberFormat('en')
const times = new Intl.DateTimeFormat('en-GB', { timeStyle: 'medium' })
const dates = new Intl.DateTimeFormat('en-GB', { dateStyle: 'medium', timeStyle: 'short' })

export const number = (n: number) => numbers.format(n)

export const count = (n: number, noun: string) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`

export const clock = (time: number) => times.format(time)

export const date = (time: number) => dates.format(time)

export const tokensOf = (usage: Bill) => usage.inputTokens + usage.outputTokens

export const percent = (share: number) => `${Math.round(100 * share)}%`

export function cost(dollars: number | null) {
  if (dollars === null || dollars < 0) return 'unknown'
  if (dollars > 0 && dollars < 0.0001) return '<$0.0001'
  return `$${dollars.toFixed(dollars > 0 && dollars < 0.1 ? 4 : 2)}`
}

/** A cost that rests on estimated tokens is marked with ~. */
export const billed = ({ costUsd, estimated }: Pick<Bill, 'costUsd' | 'estimated'>) =>
  `${estimated && costUsd !== null && costUsd >= 0 ? '~' : ''}${cost(costUsd)}`

export function duration(ms: number) {
  const seconds = Math.floor(ms / 1000)
  if (ms < 1000) return `${Math.max(0, Math.round(ms))}ms`
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)}s`
  if (ms < 3_600_000) return `${Math.floor(seconds / 60)}m${seconds % 60 ? ` ${seconds % 60}s` : ''}`
  return `${Math.floor(seconds / 3600)}h ${Math.floor(seconds / 60) % 60}m`
}

export function ago(time: string) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000)
  if (minutes < 1) return 'now'
  if (minutes < 60) return `${minutes}m ago`
  return minutes < 1440 ? `${Math.floor(minutes / 60)}h ago` : `${Math.floor(minutes / 1440)}d ago`
}

export const place = (site: Site | undefined) => (site?.line ? `${site.file?.split(/[/:]/).pop()}:${site.line}` : '')

/** A string as it is, and any other value as JSON. */
export const asText = (value: unknown, indent = 2) =>
  typeof value === 'string' ? value : (JSON.stringify(value, null, indent) ?? '')
