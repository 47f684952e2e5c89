// The page's addresses. app.tsx reads them.

const link = (...parts: (string | number)[]) => `#/${parts.map(encodeURIComponent).join('/')}`

export const workflowLink = (name: string) => link('workflows', name)

export const runLink = (run: string) => link('runs', run)

export const callLink = (run: string, call: number) => link('runs', run, 'calls', call)

export const evalLink = (id: string) => link('evals', id)

export const caseLink = (id: string, number: number) => link('evals', id, 'cases', number)

/** Each is a run, or RUN@N for an attempt. One alone is compared with what came before it. */
export const compareLink = (...sides: string[]) => link('compare', ...sides).replaceAll('%40', '@')

export function partsOf(hash: string) {
  try {
    return hash.split('/').slice(1).map(decodeURIComponent)
  } catch {
    return []
  }
}
