// The replies of /api/spend and /api/queue.

import type { Problem } from '../types.ts'

export type Sum = {
  name?: string
  runs: number
  inputTokens: number
  outputTokens: number
  costUsd: number
  unpriced?: boolean
  savedUsd: number
}

export type Period = { costUsd: number; setAsideUsd: number; budgetUsd: number | null }

export type Spending = { since: string; by: string; rows: Sum[]; total: Sum; today: Period; month: Period }

export type Job = {
  run: string
  workflow: string
  source: string
  status: string
  begun: boolean
  queuedAt: string
  until?: string
  refusal?: { error: Problem }
}

export type Schedule = {
  workflow: string
  cron: string
  timezone: string
  args: unknown
  next: string
  lastRun: string
  skipped: number
}

export type Queue = {
  maxRuns: number
  runs: Job[]
  schedules: Schedule[]
  firesSchedules: boolean
  webhooks: { name: string; workflow: string }[]
}
