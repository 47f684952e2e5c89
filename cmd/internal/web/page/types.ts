// What the server sends the page. The Go types of the same names define them.

export type Arg = { name: string; type?: string; required?: boolean; default?: unknown; enum?: unknown[]; description?: string }
export type Limits = { calls?: number; tokens?: number; cost?: number; timeout?: number }
export type Meta = { description?: string; whenToUse?: string; args: Arg[] | null; allow?: string[]; limits: Limits }
export type Workflow = { name: string; path: string; meta: Meta; error?: string; problem?: Problem }
export type Catalog = { project: string; offline: boolean; workflows: Workflow[] }

export type Bill = { inputTokens: number; outputTokens: number; costUsd: number | null; estimated?: boolean }
export type Counts = { live: number; reused: number; failed: number }
export type Total = { phase?: string; role?: string; model?: string; calls: Counts; usage: Bill }
export type Summary = {
  run: string
  workflow: string
  status: string
  offline: boolean
  attempts: number
  updated: string
  usage: Bill
  asks: boolean
  question: string
  args: string
  openBatches?: number
}
export type RunList = { runs: Summary[]; waiting: number; more: number }
export type Site = { file?: string; line?: number; column?: number }
export type Problem = Site & { kind: string; message: string; source?: string }
export type Question = {
  id: string
  question: string
  options: string[] | null
  context: unknown
  deadline?: string
  default?: unknown
}
export type AskedQuestion = Question & {
  state: 'open' | 'answered' | 'pending' | 'closed' | 'withdrawn'
  answer: string
  by: string
  expired: boolean
  left: boolean
}
export type Approval = {
  call: CallLink
  question: string
  context: { tool?: string; input?: unknown } | null
  answer: string
  by: string
}

export type Tally = {
  total: number
  queued: number
  running: number
  waiting: number
  done: number
  failed: number
  reused: number
  batched?: number
}
export type GraphNode = Tally & { id: string; title: string; asks: boolean; site: Site; phase: string }
export type Graph = { nodes: GraphNode[]; edges: { from: string; to: string; delegates: boolean }[] }
export type LogLine = { time: number; level: string; text: string }

export type Row = {
  id: number
  name: string
  hint: string
  node: string
  state: string
  reused: boolean
  cached: boolean
  why: string
  keptTurns: number
  items: number
  split: boolean
  follows: number
  tool: string
  inBatch: boolean
  queuedAt: number
  startedAt: number
  finishedAt: number
  tokens: number
  cost: number
  estimated: boolean
  steps: number
}

export type Merge = { call: number; from: string; commit: string; conflicts: string[]; state: string; problem?: string }
export type Worktree = {
  id: string
  label: string
  branch: string
  parent?: string
  head?: string
  base?: string
  kept: boolean
  deleted?: boolean
  mergedInto?: string
  merges: Merge[]
}

export type Batch = {
  number: number
  id?: string
  model: string
  state: string
  submittedAt: number
  requests: number
  done?: number
  cancelled?: boolean
}

export type Waste = { tokens: number; costUsd: number | null; what: string; cure: string }
export type Projection = { tokens: number; costUsd: number | null; warning?: string }

export type Update = {
  run: string
  workflow: string
  status: string
  attempt: number
  offline: boolean
  args: unknown
  result: unknown
  error: Problem | null
  calls: Counts
  usage: Bill
  saved: Bill
  limits: Limits
  cacheHits: number
  keptTurns: number
  asked: AskedQuestion[]
  failedCalls: number[]
  endingCall: number
  printed: Record<number, string> | null
  approvals: Approval[] | null
  refused: { call: CallLink; tool: string; reason: string }[] | null
  refusals?: number
  passed: boolean
  waste?: Waste[]
  projection?: Projection
  worktrees?: Worktree[]
  batches?: Batch[]
  treeEvents: Record<string, number>
  failures: { label: string; kind: string; message: string }[]
  phases: (Tally & { title: string })[]
  phaseTotals: Total[]
  roles: Total[]
  models: Total[]
  graph: Graph
  fresh: boolean
  rows: Row[]
  log: LogLine[]
  startedAt: number
  now: number
}

export type CallLink = { id: number; name: string }
export type Attachment = { type: string; name: string; hash?: string; text?: string; step: number }
export type Step = { kind: string; tool?: string; text?: string; error?: boolean }
export type Passage = Step & { result?: Step; delegate?: CallLink; attachments?: Attachment[]; kept?: boolean }

export type Call = {
  id: number
  label: string
  role?: string
  model?: string
  phase?: string
  site?: Site
  state: string
  attempt: number
  fork?: number
  items?: number
  outdated?: boolean
  successor?: CallLink
  stdout?: string
  stderr?: string
  reused: boolean
  from?: string
  unchecked?: boolean
  why?: string
  startedAt?: number
  finishedAt?: number
  usage: { inputTokens: number; outputTokens: number; cost?: number; unpriced?: boolean; estimated?: boolean }
  failure?: { kind: string; message: string; text?: string }
  request?: Record<string, unknown>
  class?: string
  turns?: number
  keptTurns?: number
  compactions?: number
  batch?: number
  transcript: Passage[]
  attachments?: Attachment[]
  caller?: CallLink
  delegates?: CallLink[]
  forks?: CallLink[]
  result?: unknown
  reads?: string[]
  wrote?: string[]
}

export type Sent = { run: string; time: number; head: string; body: unknown }
