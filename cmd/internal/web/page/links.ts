// The page's addresses. app.tsx reads them.

const link = (...parts: (string | number)[]) => `#/${parts.map(encodeURIComponent).join('/').replaceAll('%40', '@')}`

export const workflowLink = (name: string) => link('workflows', name)

/** Wherever a run is named, RUN@N names one of its attempts, and RUN alone the latest. */
export const attemptOf = (run: string, attempt?: number) => (attempt ? `${run}@${attempt}` : run)

export const runLink = (run: string) => link('runs', run)

export const callLink = (run: string, call: number) => link('runs', run, 'calls', call)

export const evalLink = (id: string) => link('evals', id)

export const caseLink = (id: string, number: number) => link('evals', id, 'cases', number)

/** One alone is compared with what came before it. */
export const compareLink = (...sides: string[]) => link('compare', ...sides)

export function partsOf(hash: string) {
  try {
    return hash.split('/').slice(1).map(decodeURIComponent)
  } catch {
    return []
  }
}
