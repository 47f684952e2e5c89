// What the server sends of two attempts. compare.go defines it.

import type { Bill, Counts } from '../types.ts'

export type Side = {
  run: string
  attempt: number
  attempts: number
  workflow: string
  status: string
  calls: Counts
  usage: Bill
  saved: Bill
  seconds: number
  result: unknown
}
export type Change = { name: string; lines: string[] }
export type Pair = { a: number; b: number; label: string; summary: string; changes: Change[] }

export type Comparison = {
  a: Side
  b: Side
  first: string
  script: Change[]
  args: Change[]
  outcome: Change[]
  calls: Pair[]
  differentCalls: number
  sameCalls: number
}
