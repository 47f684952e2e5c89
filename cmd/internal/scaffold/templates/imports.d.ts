// baton imports these files as text, and has one of Node's modules.

declare module '*.md' {
  const text: string
  export default text
}

declare module '*.txt' {
  const text: string
  export default text
}

declare module 'node:path' {
  type Parts = Record<'root' | 'dir' | 'base' | 'ext' | 'name', string>
  export const sep: '/'
  export function join(...paths: string[]): string
  export function resolve(...paths: string[]): string
  export function normalize(path: string): string
  export function relative(from: string, to: string): string
  export function isAbsolute(path: string): boolean
  export function dirname(path: string): string
  export function basename(path: string, suffix?: string): string
  export function extname(path: string): string
  export function parse(path: string): Parts
  export function format(parts: Partial<Parts>): string
}
