// The globals of a baton workflow. `baton init` copies this file into a project, for editors.

/** Milliseconds, or text such as '90s', '30m' or '2h'. */
export type Duration = number | string

export interface Limits {
  /** Agent calls. */
  calls?: number
  /** Input and output tokens. */
  tokens?: number
  /** US dollars. */
  cost?: number
  timeout?: Duration
}

export interface Arg {
  type?: 'string' | 'number' | 'boolean' | 'array' | 'object'
  required?: boolean
  default?: unknown
  enum?: readonly unknown[]
  description?: string
}

/** The type of `export const meta`, which must be a literal. */
export interface Meta {
  name?: string
  description?: string
  whenToUse?: string
  phases?: readonly (string | { title: string; detail?: string })[]
  args?: Record<string, Arg>
  limits?: Limits
  /** The permissions that the workflow needs. It does not start without them. */
  allow?: readonly ('write' | 'exec' | 'shell' | 'web')[]
  /** The environment variables that `secret()` may name. Commands do not inherit them, and their values are blanked. */
  secrets?: readonly string[]
  model?: string
  /** The tools of agents that name none. */
  tools?: readonly string[]
  /** Whether agents that do not say get the project's instructions. */
  instructions?: boolean
  /** The skills of agents that do not say. */
  skills?: boolean | readonly string[]
  onError?: 'throw' | 'null'
}

type FieldTypes = { string: string; list: string[]; number: number; boolean: boolean }

/** Field names, each with a type or a list of allowed words. A `?` after a type lets the field be missing. */
export type Contract = Record<string, keyof FieldTypes | `${keyof FieldTypes}?` | readonly string[]>

export type FinalValue<C extends Contract> = {
  -readonly [K in keyof C]: C[K] extends readonly (infer Word)[]
    ? Word
    : C[K] extends keyof FieldTypes
      ? FieldTypes[C[K]]
      : C[K] extends 'list?'
        ? string[]
        : C[K] extends `${infer T extends keyof FieldTypes}?`
          ? FieldTypes[T] | undefined
          : never
}

/** A schema of zod, Valibot, ArkType or another library that implements standardschema.dev. */
export interface StandardSchema<Output = any> {
  readonly '~standard': { readonly types?: { readonly output: Output } | undefined }
}

/** The value that a schema describes. */
export type Output<S> = S extends StandardSchema<infer Value> ? Value : any

export interface Handoff<T = any> {
  result: T
  done: string[]
  notDone: string[]
  evidence: string[]
  lowConfidence: string[]
}

export interface AgentOptions {
  /** Names the call in progress, `baton show` and `--redo`. */
  label?: string
  phase?: string
  system?: string
  /** Any JSON value, sent as a delimited section. */
  context?: unknown
  /** A JSON Schema, or a schema of a library such as zod. The call resolves to a value that fits it. */
  schema?: object | boolean
  /** A FINAL contract. The call resolves to its value. */
  final?: Contract
  /** With `final`, resolves to `{ value, text }`, where text is the whole reply. */
  keepText?: boolean
  /** Resolves to the result with what was done, what was not, the evidence and the doubts. */
  handoff?: boolean
  /** provider/model, or an alias. Of a list, each is tried when those before it are unavailable, out of quota or unknown. */
  model?: string | readonly string[]
  effort?: 'low' | 'medium' | 'high' | 'xhigh' | 'max'
  temperature?: number
  /** The most that one reply may hold. Default: 32,000. */
  maxTokens?: number
  /**
   * From read, glob, grep, write, edit, bash, fetch, search, mcp:SERVER[/TOOL] and `tool()`. A name that ends in `?` is left out
   * if the run lacks it. Default: every built-in one allowed, but search.
   * A rule such as `Bash(git log *)` gives only that part of a tool.
   */
  tools?: readonly (string | Tool)[]
  /** Tools to take away, and rules such as `Bash(git push *)` for the parts to deny. */
  disallowedTools?: readonly string[]
  /** Returns nothing to accept an answer, or text that tells the model what is wrong. It is called again on reuse. */
  check?(answer: any): string | undefined | null | void | Promise<string | undefined | null | void>
  /** PNG, JPEG, GIF, WebP, PDF or text files in the workspace, sent with the prompt. */
  attach?: readonly string[]
  /**
   * Whether the agent gets AGENTS.md, CLAUDE.md and .claude/rules/. A list of files is true, and adds the instructions for those.
   * Default: true with a file tool or bash, and under .claude/workflows/.
   */
  instructions?: boolean | readonly string[]
  /** With true, the agent can load the project's skills. A list of names loads those at the start. Default: true under .claude/workflows/. */
  skills?: boolean | readonly string[]
  /** With false, a conversation that fills the context window fails, and is not shortened. */
  compact?: boolean
  /** With false, the answer neither comes from the cache that runs share nor goes into it. */
  cache?: boolean
  /** Whether the requests go through the provider's batch API: at half the price, within a day. Default: `--batch`. */
  batch?: boolean
  /** Makes this agent a supervisor, with each role as a tool. */
  agents?: readonly (Role<any> | Session<any> | string)[]
  /** The name of a role file. */
  agentType?: string
  isolation?: 'worktree'
  /** A git commit, such as 'main~2', that `read`, `glob`, `grep` and `attach` see in place of the workspace. The agent cannot write. */
  revision?: string
  /** Default: 50. */
  maxTurns?: number
  timeout?: Duration
  /** How long the server may be silent. Default: 5 minutes. */
  stallMs?: Duration
  /** With 'null', a failed call resolves to null and the run ends incomplete. */
  onError?: 'throw' | 'null'
}

/** What a call with some options resolves to. */
export type Answer<O> = O extends { handoff: true }
  ? Handoff<O extends { schema: infer S } ? Output<S> : any>
  : O extends { final: infer C extends Contract }
    ? O extends { keepText: true }
      ? { value: FinalValue<C>; text: string }
      : FinalValue<C>
    : O extends { schema: infer S extends object | boolean }
      ? Output<S>
      : string

/** The options of `agent.map`. `schema` and `check` are for one answer, and `maxTokens` and `timeout` for one pack. */
export interface MapOptions<Item = any>
  extends Omit<AgentOptions, 'tools' | 'agents' | 'isolation' | 'final' | 'keepText' | 'handoff' | 'check' | 'onError'> {
  /** The most items in one request. Default: 50. */
  pack?: number
  /** Returns nothing to accept an answer, or text that tells the model what is wrong. It is called again on reuse. */
  check?(answer: any, item: Item, index: number): string | undefined | null | void | Promise<string | undefined | null | void>
  /** By default an item that fails is null, and the run ends incomplete. A function gives its answer, and the run can end done. */
  onError?: 'null' | 'throw' | ((error: AgentError, item: Item, index: number) => unknown)
  /** Gets what each pack used when it was first answered, and how many items it answered. */
  onUsage?(usage: { items: number; inputTokens: number; outputTokens: number; costUsd: number | null }): void
  /** Names an item in errors. Default: its row, if the list is one that `fs.readRows` gave. */
  locate?(item: Item, index: number): string
}

export interface AgentMap<Defaults = unknown> {
  /** Gives one answer for each item, in order, from few requests. Each item is reused by itself, and null stays null. */
  <Item, const O extends MapOptions<Item> = Record<never, never>>(
    items: Iterable<Item>,
    prompt: string,
    options?: O & MapOptions<Item>,
  ): Promise<(Answer<Defaults & O> | null)[]>
  /** Throws what the same map would before it paid, as for an item that is too large, and sends nothing. */
  check<Item>(items: Iterable<Item>, prompt: string, options?: MapOptions<Item>): void
}

/** The rows of a file. The cells of CSV and TSV are all strings. A row can be changed, but not frozen. */
export interface Rows extends Array<Record<string, any>> {
  /** In the file's order. */
  readonly columns: readonly string[]
  /** That of CSV or TSV. */
  readonly separator?: string
  /** Says where a row is in the file, as in 'row 7 of tickets.csv'. */
  locate(index: number): string
}

export interface WriteRowsOptions extends FileOptions {
  /** The columns to write, in order. Default: every field of any row. */
  columns?: readonly string[]
  /** A comma, a semicolon, a tab or |. Default: by the extension. */
  separator?: string
  /** With false, CSV or TSV that is not all ASCII lacks the byte order mark that Excel needs. */
  bom?: boolean
}

export interface Role<Defaults = unknown> {
  readonly map: AgentMap<Defaults>
  <const O extends AgentOptions = Record<never, never>>(prompt: string, options?: O): Promise<Answer<Defaults & O>>
  <const O extends AgentOptions & { task?: string; prompt?: string }>(call: O): Promise<Answer<Defaults & O>>
  readonly name: string
}

export interface Tool<Input = any> {
  /** At most 64 letters, digits, _ and -. */
  name: string
  description?: string
  /** A JSON Schema, or a schema of a library such as zod, which the model's input is checked against. */
  schema?: object
  /** The model gets a string as it is, another value as JSON, and a throw as an error. It is called again on reuse. */
  run(input: Input): unknown
}

/** The options that can differ between the calls of a session. */
export type TurnOptions = Omit<AgentOptions, 'model' | 'system' | 'tools' | 'agents' | 'agentType' | 'isolation'>

export interface Session<Defaults = unknown> {
  <const O extends TurnOptions = Record<never, never>>(prompt: string, options?: O): Promise<Answer<Defaults & O>>
  <const O extends TurnOptions & { task?: string; prompt?: string }>(call: O): Promise<Answer<Defaults & O>>
  readonly name: string
  /** Another session with the same past, as it stands once the calls made so far have ended. */
  fork(): Session<Defaults>
}

export interface ReviewRound<Draft> {
  round: number
  draft: Draft
  approved: boolean
  issues: string[]
  /** What a person said after this round. */
  note?: string
}

export interface Feedback<Draft> {
  draft: Draft
  issues: string[]
  /** The round that made this draft. */
  round: number
  note?: string
}

export interface ReviewLoopOptions<Draft> {
  work(feedback: Feedback<any> | undefined): Draft | Promise<Draft>
  review(draft: Draft): { approved: boolean; issues?: string[] } | Promise<{ approved: boolean; issues?: string[] }>
  /** The most reviews. Default: 3. */
  maxRounds?: number
  /** Default: 'ask'. */
  onStuck?: 'ask' | 'return'
  /** Names the loop when a person is asked. */
  label?: string
}

export interface FileOptions {
  /** Such as 'euc-kr', 'shift_jis', 'windows-1252' or 'utf-16le'. Default: 'utf-8'. */
  encoding?: string
}

export interface ExecOptions {
  cwd?: string
  stdin?: string
  /** Variables to add to the command's environment. A value may hold a `secret()`. */
  env?: Record<string, string | undefined>
  /** Default: 10 minutes. */
  timeout?: Duration
  /** With false, a non-zero exit is a result, not an error. */
  check?: boolean
  /** Promises that the command changes nothing, so it may run offline and to check a reused result. */
  readOnly?: boolean
  /** With `readOnly`: runs again at every resume, even after the run has written. Use it to look before a write. */
  fresh?: boolean
  /** Never runs a second time unless a person agrees. A name tells it apart from commands like it. */
  once?: boolean | string
  label?: string
  phase?: string
}

export interface FetchOptions {
  /** Default: 'GET'. */
  method?: string
  /** A value may hold a `secret()`. */
  headers?: Record<string, string | undefined> | Iterable<readonly [string, string]>
  body?: string | URLSearchParams
  redirect?: 'follow' | 'manual' | 'error'
  /** Default: 1 minute. */
  timeout?: Duration
  /** Promises that the request changes nothing, so it is sent offline and to check a reused result. Default: true for GET and HEAD. */
  readOnly?: boolean
  /** Is never sent a second time unless a person agrees. A name tells it apart from requests like it. Default: true unless `readOnly`. */
  once?: boolean | string
  label?: string
  phase?: string
}

export interface FetchResponse {
  readonly ok: boolean
  readonly status: number
  readonly statusText: string
  readonly url: string
  readonly headers: Iterable<[string, string]> & { get(name: string): string | null; has(name: string): boolean }
  text(): Promise<string>
  json(): Promise<any>
}

type Stage<Previous, Item, Next> = (previous: Previous, item: Item, index: number) => Next
type Passed<T> = Exclude<Awaited<T>, null>

export interface WorktreeOptions {
  /** Names the tree in its branch, its commits and the progress display. */
  name?: string
  /** A branch that does not exist yet. Default: `baton/NAME-ID`. */
  branch?: string
  /** A git revision, or another worktree's latest commit. Default: `HEAD`, as it was when the run first asked. */
  base?: string | Worktree
  /** A command that prepares each new checkout, such as `['npm', 'ci']`. It needs `--allow exec`. */
  setup?: readonly string[]
}

export interface MergeOptions {
  /** Runs in the tree, with conflict markers in these files. One that can have none, such as a binary file, must be written, removed or staged. */
  resolve?(files: string[]): unknown
  /** Runs in the tree after the merge. A throw undoes the merge, and so does `false` or a failed command's result. */
  verify?(): unknown
}

/** A git checkout apart from the user's. What is done to one takes turns. */
export interface Worktree {
  readonly branch: string
  /** Makes the tree the workspace of all that `work` does, and then commits what it has left. */
  run<T>(work: () => T | Promise<T>): Promise<T>
  /** The changes since the tree's base, as a patch that `git apply` takes. */
  diff(): Promise<string>
  /** The files that differ from the tree's base. A renamed one is deleted and added. */
  changes(): Promise<{ path: string; status: 'added' | 'modified' | 'deleted' }[]>
  /** Commits the changes so far. If there are none, it gives the message to the commit that `run` has just made. */
  commit(message: string): Promise<void>
  /** Merges another tree into this one, or leaves this one as it was and rejects with kind `merge` and `conflicts`. */
  merge(other: Worktree, options?: MergeOptions): Promise<{ conflicts: string[] }>
  /** Removes the checkout before the run ends. The tree can still be merged, diffed or used as a base. */
  close(): Promise<void>
}

declare global {
  /** One subagent with a fresh context. */
  const agent: Role
  /** A named agent. Its name marks its calls, failures and spend. */
  function role<const O extends AgentOptions & { name: string; description?: string }>(definition: O): Role<O>
  /** An agent that remembers the conversation. Its calls go one at a time, in order. */
  function session<O>(role: Role<O>): Session<O>
  function session<const O extends AgentOptions & { name?: string; description?: string }>(definition?: O): Session<O>
  /** Makes a function of the script into a tool, for an agent's `tools`. */
  function tool<S extends StandardSchema>(definition: Tool<Output<S>> & { schema: S }): Tool<Output<S>>
  function tool<Input = any>(definition: Tool<Input>): Tool<Input>

  class AgentError extends Error {
    kind: 'request' | 'unavailable' | 'context' | 'truncated' | 'refusal' | 'format' | 'turns' | 'timeout' | 'limit'
    label: string
    role: string
    /** What the model did say. */
    text: string
  }

  /** Runs all at once and keeps their order. A failure leaves null, and the run ends incomplete. */
  function parallel<T>(
    tasks: Iterable<(() => T | Promise<T>) | Promise<T>>,
    options?: { concurrency?: number },
  ): Promise<(T | null)[]>

  /** Takes each item through the stages with no barrier. A throw or a null ends that item as null. */
  function pipeline<I, A>(items: Iterable<I>, a: Stage<I, I, A>): Promise<(Awaited<A> | null)[]>
  function pipeline<I, A, B>(items: Iterable<I>, a: Stage<I, I, A>, b: Stage<Passed<A>, I, B>): Promise<(Awaited<B> | null)[]>
  function pipeline<I>(items: Iterable<I>, ...stages: Stage<any, I, unknown>[]): Promise<any[]>

  /** Work, review and rework until approved or stuck. */
  function reviewLoop<Draft>(options: ReviewLoopOptions<Draft>): Promise<{
    status: 'approved' | 'accepted' | 'max_rounds' | 'deadlock'
    draft: Draft
    rounds: number
    history: ReviewRound<Draft>[]
  }>

  /** A person's answer. With nobody at a terminal, the run exits 4 and waits for `baton answer`. */
  function ask<Default = never>(
    question: string,
    details?: {
      options?: readonly string[]
      context?: unknown
      label?: string
      /** How long the question stays open, from when it was first asked: milliseconds, or text such as '8h' or '2d'. */
      timeout?: number | string
      /** The answer once the time is up. Without one, the call rejects with kind 'timeout'. */
      default?: Default
    },
  ): Promise<string | NoInfer<Default>>

  /** The run that this script is in. It is the same in every attempt. `url` is its page, if it was started with `--url`. */
  const currentRun: { readonly id: string; readonly workflow: string; readonly url: string | null }

  /** Gives the calls made under `run` a budget of their own. Past it they fail with kind 'limit'. */
  function withLimits<T>(limits: Limits, run: () => T | Promise<T>): Promise<T>

  /** Ends the run as failed, and still prints the result. It cannot be caught. */
  function fail(message: string, result?: unknown): never

  /** Runs another workflow inline, within this run's limits. */
  function workflow(nameOrRef: string | { scriptPath: string }, args?: unknown): Promise<any>

  function parseFinal<const C extends Contract>(
    text: string,
    contract: C,
  ): { ok: true; value: FinalValue<C> } | { ok: false; reason: string }
  function parseFinal(text: string): { ok: true; value: any } | { ok: false; reason: string }
  function formatFinal(fields: Record<string, unknown>): string

  /** Starts a section of the progress display. */
  function phase(title: string): void
  /** Prints on stderr. */
  function log(...values: unknown[]): void
  const console: Record<'log' | 'info' | 'debug' | 'dir' | 'table' | 'trace' | 'warn' | 'error' | 'assert', typeof log> &
    Record<'time' | 'timeLog' | 'timeEnd' | 'count' | 'countReset' | 'group' | 'groupCollapsed' | 'groupEnd', typeof log>

  /** Files inside the workspace. */
  const fs: {
    /** Rejects with kind `encoding` if the file is not text in the encoding. The error's `binary` says whether it is text at all. */
    read(path: string, options?: FileOptions): Promise<string>
    /**
     * Is atomic, and makes folders. A file keeps its line ends, byte order mark and UTF-16, unless `exact` is true.
     * Rejects with kind `conflict` if the file has changed since the script read it.
     */
    write(path: string, text: string, options?: FileOptions & { exact?: boolean }): Promise<void>
    /** Reads .csv, .tsv or .jsonl. `columns` must be there. Rejects with kind `input`, and names the row, if the file is malformed. */
    readRows(path: string, options?: FileOptions & { columns?: readonly string[] }): Promise<Rows>
    /** Writes .csv, .tsv or .jsonl, as `write` does. A cell that could be a formula gets an apostrophe, which `readRows` takes off. */
    writeRows(path: string, rows: readonly object[], options?: WriteRowsOptions): Promise<void>
    /** Is sorted, and skips git-ignored files. */
    glob(pattern: string): Promise<string[]>
    exists(path: string): Promise<boolean>
    /** The deny or ask rule that keeps a file from models, or null. The file need not exist. Rules do not bind `fs` itself. */
    denied(path: string): string | null
    /** False under `--workspace`, where the files are someone else's. */
    trusted(): boolean
    /** Moves one file, and makes folders. It never replaces another. */
    rename(path: string, to: string): Promise<void>
    /** Deletes one file, if it is there. */
    remove(path: string): Promise<void>
  }

  /** Runs a program, with no shell. It needs `--allow exec`. */
  function exec(argv: readonly string[], options?: ExecOptions): Promise<{ code: number; stdout: string; stderr: string }>

  /** Makes a git checkout on a new branch. It needs `--allow write`. */
  function worktree(options?: WorktreeOptions): Promise<Worktree>
  /** One HTTP request, whose response is journalled. It needs `--allow web`. A status such as 404 is no error. */
  function fetch(url: string | URL, options?: FetchOptions): Promise<FetchResponse>
  /** A placeholder for a variable in `meta.secrets`. It becomes the value in the URL and headers of `fetch`, and in `exec`'s `env`. */
  function secret(name: string): string

  const args: any
  /** Input and output tokens, those of reused calls included. */
  const budget: { readonly total: number | null; spent(): number; remaining(): number }

  function sleep(duration: Duration): Promise<void>
  function setTimeout<A extends unknown[]>(callback: (...args: A) => void, ms?: number, ...args: A): number
  function clearTimeout(id: number | undefined): void
  function queueMicrotask(callback: () => void): void
  function structuredClone<T>(value: T): T
  function atob(base64: string): string
  function btoa(bytes: string): string
  /** It gives the same values on resume. */
  const crypto: { randomUUID(): string }
  /** It follows the run's clock, which moves only when a result arrives. */
  const performance: { now(): number; readonly timeOrigin: number }

  interface ArrayConstructor {
    fromAsync<T, U = Awaited<T>>(
      items: AsyncIterable<T> | Iterable<T> | ArrayLike<T>,
      map?: (item: Awaited<T>, index: number) => U,
    ): Promise<Awaited<U>[]>
  }

  class URL {
    constructor(url: string | URL, base?: string | URL)
    static canParse(url: string | URL, base?: string | URL): boolean
    static parse(url: string | URL, base?: string | URL): URL | null
    readonly origin: string
    readonly searchParams: URLSearchParams
    href: string
    protocol: string
    username: string
    password: string
    host: string
    hostname: string
    port: string
    pathname: string
    search: string
    hash: string
    toJSON(): string
  }

  class URLSearchParams {
    constructor(init?: string | Record<string, string> | Iterable<readonly string[]>)
    readonly size: number
    get(name: string): string | null
    getAll(name: string): string[]
    has(name: string, value?: string): boolean
    set(name: string, value: string): void
    append(name: string, value: string): void
    delete(name: string, value?: string): void
    sort(): void
    forEach(visit: (value: string, name: string) => void): void
    keys(): IterableIterator<string>
    values(): IterableIterator<string>
    entries(): IterableIterator<[string, string]>
    [Symbol.iterator](): IterableIterator<[string, string]>
  }

  class TextEncoder {
    encode(text?: string): Uint8Array
    encodeInto(text: string, into: Uint8Array): { read: number; written: number }
  }

  class TextDecoder {
    /** UTF-8, UTF-16 or a single-byte encoding. `fs.read` knows the others. */
    constructor(encoding?: string, options?: { fatal?: boolean; ignoreBOM?: boolean })
    readonly encoding: string
    decode(bytes?: ArrayBuffer | ArrayBufferView, options?: { stream?: boolean }): string
  }
}
