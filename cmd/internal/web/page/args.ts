// Reads the fields of a workflow's form as arguments.

import { asText } from './format.ts'
import type { Arg } from './types.ts'

/** What a field gives the script, where undefined is nothing, and what to tell the person of that. */
export type Reading = { value?: unknown; note?: string; wrong?: string; missing?: string }

function parse(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

/** A JSON list, or else an item on each line, or else items with commas between them. */
function readList(text: string): Reading {
  const json = parse(text)
  if (Array.isArray(json)) return { value: json }
  // A line such as "[bug] it crashes" is an item.
  if (/^\s*(\[\s*["'{[]|\[\s*$|\[[^\]]*$)/.test(text)) return { wrong: 'This starts like a JSON list, but is not valid JSON.' }
  if (/^\s*\[[^\]]*\]\s*$/.test(text))
    return { wrong: 'This is not valid JSON. Leave out the brackets, or put each item in double quotes.' }
  const items = text.split(text.includes('\n') ? '\n' : ',').map(item => item.trim())
  return { value: items.filter(Boolean) }
}

function readEmpty(arg: Arg): Reading {
  if (arg.default === undefined) return {}
  if (!arg.enum && arg.type === 'string') return { value: '', note: 'The script gets empty text, not the default.' }
  if (!arg.enum && arg.type === 'array') return { value: [], note: 'The script gets an empty list, not the default.' }
  return { note: `This is empty, so the default applies: ${asText(arg.default, 0)}` }
}

function readNumber({ name }: Arg, text: string): Reading {
  const isNumber = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text.trim()) && Number.isFinite(Number(text))
  return isNumber ? { value: Number(text) } : { wrong: `"${name}" must be a number, such as 3 or 0.5.` }
}

export function read(arg: Arg, text: string): Reading {
  const isBlank = text.trim() === ''
  const reading = text === '' || (isBlank && arg.type !== 'string') ? readEmpty(arg) : readGiven(arg, text)
  const isEmpty = isBlank || (Array.isArray(reading.value) && !reading.value.length && !text.includes('['))
  const takesDefault = reading.value === undefined && arg.default !== undefined
  return arg.required && isEmpty && !takesDefault ? { missing: `"${arg.name}" is required, and this is empty.` } : reading
}

function readGiven(arg: Arg, text: string): Reading {
  if (arg.enum) return { value: arg.enum.find(choice => asText(choice, 0) === text) ?? text }
  if (arg.type === 'array') return readList(text)
  if (arg.type === 'number') return readNumber(arg, text)
  if (arg.type !== 'object') return { value: text }
  const value = parse(text)
  return typeof value === 'object' && value && !Array.isArray(value)
    ? { value }
    : { wrong: 'This is not a JSON object, such as { "key": "value" }.' }
}

/** The one field of a workflow that declares no arguments. */
export function readAny(text: string): Reading {
  const value = parse(text)
  return value === undefined ? { value: text || undefined, note: text && 'Read as text.' } : { value, note: 'Read as JSON.' }
}

/** The text that a field starts with, which reads as the default. */
export function defaultText(arg: Arg) {
  const json = asText(arg.default, 0)
  if (arg.enum || !Array.isArray(arg.default)) return json
  const lines = arg.default.join('\n')
  return JSON.stringify(readList(lines).value) === json ? lines : json
}
