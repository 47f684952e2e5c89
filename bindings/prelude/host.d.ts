/** What the runtime gives to each prelude. */
declare const host: {
  /** Makes a call. Only JSON crosses. `recover` can turn a failure into a value. */
  call(
    op: string,
    input: unknown,
    options?: { label?: string; phase?: string; role?: string; site?: unknown; scope?: unknown; recover?(failure: any): unknown },
  ): Promise<any>
  /** Withdraws a `sleep` call. */
  cancel(timer: unknown): void
  /** Calls one of the binding's `Functions`, synchronously. */
  apply(name: string, input: unknown): any
  /** A `notice` is shown once for each attempt. */
  log(level: 'info' | 'warn' | 'error' | 'notice', text: string): void
  phase(title: string): void
  /** Says what the script has read of a result whose request has `ReadInParts`. */
  observe(part: string): void
  /** Records a failure that became `null`, which makes the run incomplete. */
  absorb(error: unknown, label: string, where?: string): void
  /** Ends the run as failed. */
  fail(message: string, result: unknown): never
  /** This and `withLimits` run code in a scope of its own. */
  workflow(reference: string, args: unknown): Promise<any>
  withLimits<T>(limits: unknown, run: () => T): T
  /** The current workflow's defaults, for a later `call`. */
  scope(): unknown
  /** Runs a script's function for the call that ended with `id`. `callbacks` lists those that are running. */
  callback(id: string, onMiss: () => void, run: () => unknown): void
  callbacks(): string[]
  inTree<T>(tree: { id: string } | undefined, run: () => T): T
  tree(): any
  /** The current workflow's arguments. `onError` is its default. */
  args(): any
  onError(): string
  /** The current place in the user's script, for a later `call` or a `typeError` that points there. */
  site(fallback?: unknown): unknown
  typeError(message: string, site: unknown): TypeError
  /** An error's message, after its place in the script. */
  explain(thrown: unknown): string
  /** The tokens of the results so far, and the cap. */
  tokens(): [spent: number, total: number]
  /** Says that the calls now outstanding need not be waited for. */
  abandon(): void
  /** Runs NAME.js from the binding's `OnDemand` once, and returns what it put in `provided`. */
  load(name: string): any
  /** 64 hex digits. They, and the time that `started` gives, are the same on resume. */
  random(purpose: string): string
  started(): number
  /** Whether a call of an earlier attempt has ended with an entry of kind `approval`. */
  metApproval(): boolean
  /** `packOrder` and `packPlan` in internal/agent/packing.go. It gives nothing if the run has stopped. */
  pack(order: object): PackPlan | undefined
  /** An input for `call` or `pack` whose JSON is the values, with commas between, inside two texts. It is not checked. */
  encoded(before: string, values: string[], after: string): object
  /** An object for each line of valid JSON, in a fraction of the usual memory. They cannot be frozen. */
  compact(lines: string): object[]
  /** What the result that is being handled used. */
  usage(): Bill
  /** It is set once a script may have read a table. locate finds a row of a list that fs.readRows gave in its file. */
  rows?: { locate(list: object, row: unknown): string | undefined }
  currentRun(): [id: string, workflow: string, url: string]
  /** It is set once a script may hold a secret's placeholder. */
  secrets?: { isIn(text: string): boolean }

  // The rest is what the standard preludes give each other.
  agents: {
    /** Checks a call's options, and applies a role's. */
    prepare(prompt: unknown, options: unknown, role: AgentRole): AgentCall
    /** The options from which each role and session was made. */
    definitions: WeakMap<object, Record<string, any>>
  }
  functions: {
    /** Gives the last part of an agent, or null for a failure that was absorbed. */
    run(call: AgentCall, start: object, onPart?: (id: string) => void): Promise<Part | null>
    /** Gives the answer of an agent that has no functions. */
    runPlain(call: AgentCall): Promise<unknown>
    /** Gives what the call's check finds wrong with an answer, or ''. */
    runCheck(call: AgentCall, answer: unknown): Promise<string>
    isTool(value: unknown): boolean
  }
}

interface PackPlan {
  like: string
  packs: { ids: string; places: string }[]
  tooLarge?: { place: number; reason: string }
}

interface Bill {
  inputTokens: number
  outputTokens: number
  costUsd: number | null
}

interface AgentRole {
  name?: string
  description?: string
  defaults?: Record<string, any>
  site?: unknown
}

interface AgentCall {
  input: Record<string, any>
  naming: Record<string, any>
  tools: ScriptTool[]
  check?(answer: unknown): unknown
  parse?: Parse
}

/** Checks a value with a schema library, and gives what the library makes of it. */
type Parse = (value: unknown) => Promise<{ value?: unknown; problem?: string }>

interface ScriptTool {
  name: string
  description?: string
  schema: unknown
  run(input: any): unknown
  /** It stands for a supervisor's role. */
  delegates?: boolean
}

/** The value of a call that another may follow: `Part` in internal/agent/part.go. */
interface Part {
  id: string
  label?: string
  calls?: { index: number; name: string; input: unknown }[]
  approvals?: { question: string; context: unknown; call: unknown }[]
  answer?: unknown
  mismatch?: string
  standIn?: boolean
}

/** What a file in ondemand/ fills in, and `host.load` returns. */
declare const provided: Record<string, any>

/** Runs work once all that was given the same queue before has ended. */
type InTurn = <T>(queue: { last?: Promise<void> }, work: () => T | Promise<T>) => Promise<T>
/** Returns a function that runs work in the workspace or worktree that the running code is in now. */
type PinWorkspace = () => <T>(work: () => Promise<T>) => Promise<T>
