// What the server sends the page. The Go types of the same names define them.

declare const dagre: any

type Arg = { name: string; type?: string; required?: boolean; default?: unknown; enum?: unknown[]; description?: string }
type Limits = { calls?: number; tokens?: number; cost?: number; timeout?: number }
type Meta = { description?: string; whenToUse?: string; args: Arg[] | null; allow?: string[]; limits: Limits }
type Workflow = { name: string; path: string; meta: Meta; error?: string }
type Catalog = { project: string; offline: boolean; workflows: Workflow[] }

type Bill = { inputTokens: number; outputTokens: number; costUsd: number | null }
type Counts = { live: number; reused: number; failed: number }
type Summary = { run: string; workflow: string; status: string; offline: boolean; updated: string; usage: Bill }
type Site = { file?: string; line?: number; column?: number }
type Problem = Site & { kind: string; message: string; source?: string }
type Question = { id: string; question: string; options: string[] | null; context: any }

type Tally = { total: number; queued: number; running: number; waiting: number; done: number; failed: number; reused: number }
type GraphNode = Tally & { id: string; title: string; asks: boolean; site: Site; phase: string }
type Graph = { nodes: GraphNode[]; edges: { from: string; to: string; delegates: boolean }[] }
type LogLine = { time: number; level: string; text: string }

type Row = {
  id: number
  name: string
  node: string
  state: string
  reused: boolean
  tool: string
  queuedAt: number
  startedAt: number
  finishedAt: number
  tokens: number
  cost: number
  steps: number
}

type Update = {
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
  questions: Question[]
  failures: { label: string; kind: string; message: string }[]
  phases: (Tally & { title: string })[]
  graph: Graph
  fresh: boolean
  rows: Row[]
  log: LogLine[]
  startedAt: number
  now: number
}

type Call = {
  id: number
  label: string
  role?: string
  model?: string
  phase?: string
  site?: Site
  state: string
  reused: boolean
  from?: string
  unchecked?: boolean
  why?: string
  startedAt?: number
  finishedAt?: number
  usage: { inputTokens: number; outputTokens: number; cost?: number; unpriced?: boolean }
  failure?: { kind: string; message: string; text?: string }
  request?: Record<string, unknown>
  steps?: { kind: string; tool?: string; text?: string; error?: boolean }[]
  result?: unknown
  reads?: string[]
  wrote?: string[]
}
