// What the server sends of evals. The Go types of the same names define them.

import type { Bill, Problem } from '../types.ts'

export type Summary = {
  eval: string
  workflow: string
  input: string
  models?: string[]
  started: string
  status: string
  count: number
  pass_count: number
  error_count: number
  usage: Bill
}

export type Tally = { passed: number; count: number }
export type Change = {
  number: number
  title: string
  model?: string
  before: Tally
  after: Tally
  worse: boolean
  reason?: string
  runs?: string[]
  cause?: string
}
export type Baseline = { eval: string; before: Tally; after: Tally; changes: Change[] }

export type Comparison = {
  model: string
  count: number
  pass_count: number
  pass_rate: number
  interval: [number, number]
  mean_score: number
  flaky: number
  usage: Bill
  seconds: number
}

export type Report = {
  note?: string
  warnings?: string[]
  usage: Bill
  judge?: { workflow: string; models: string[]; usage: Bill }
  comparisons?: Comparison[]
  differing?: number[]
  baseline?: Baseline
}

export type CaseCell = Tally & { verdict: string; reason: string; repeats: number; score: number | null }
export type CaseRow = { number: number; title: string; cells: CaseCell[] }

export type ShownEval = {
  summary: Summary
  runs: number
  report?: Report
  verdict: string
  versus: string[]
  since: string
  rows: CaseRow[]
  matching: number
  cases: number
}

type Outcome = { run?: string; status: string; result: unknown; error: Problem | null; usage: Bill }

export type Result = Outcome & {
  name?: string
  args: unknown
  model?: string
  repeat?: number
  verdict: string
  reason?: string
  score?: number
  unused?: string[]
  attempt?: number
  seconds?: number
  judge?: Outcome
  judge_attempt?: number
}
