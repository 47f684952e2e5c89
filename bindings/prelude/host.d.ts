/** What the runtime gives to each prelude. docs/embedding.md describes it. */
declare const host: {
  call(
    op: string,
    input: unknown,
    options?: { label?: string; phase?: string; role?: string; site?: unknown; recover?(failure: any): unknown },
  ): Promise<any>
  cancel(timer: unknown): void
  apply(name: string, input: unknown): any
  log(level: 'info' | 'warn' | 'error' | 'notice', text: string): void
  phase(title: string): void
  absorb(error: unknown, label: string): void
  fail(message: string, result: unknown): never
  workflow(reference: string, args: unknown): Promise<any>
  withLimits<T>(limits: unknown, run: () => T): T
  args(): any
  onError(): string
  site(): unknown
  tokens(): [spent: number, total: number]
  abandon(): void
}
