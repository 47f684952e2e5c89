// The page's addresses. app.tsx reads them.

const link = (...parts: (string | number)[]) => `#/${parts.map(encodeURIComponent).join('/')}`

export const workflowLink = (name: string) => link('workflows', name)

export const runLink = (run: string) => link('runs', run)

export const callLink = (run: string, call: number) => link('runs', run, 'calls', call)

export function partsOf(hash: string) {
  try {
    return hash.split('/').slice(1).map(decodeURIComponent)
  } catch {
    return []
  }
}
