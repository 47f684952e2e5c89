// Writes figures as the command line does.

/** @param {number} n */
export const number = n => n.toLocaleString('en')

/** @param {number | null} dollars */
export function cost(dollars) {
  if (dollars === null || dollars < 0) return 'unknown'
  if (dollars > 0 && dollars < 0.0001) return '<$0.0001'
  return `$${dollars.toFixed(dollars > 0 && dollars < 0.1 ? 4 : 2)}`
}

/** @param {number} ms */
export function duration(ms) {
  const seconds = Math.floor(ms / 1000)
  if (ms < 1000) return `${Math.max(0, Math.round(ms))}ms`
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)}s`
  if (ms < 3_600_000) return `${Math.floor(seconds / 60)}m${seconds % 60 ? ` ${seconds % 60}s` : ''}`
  return `${Math.floor(seconds / 3600)}h ${Math.floor(seconds / 60) % 60}m`
}

/** @param {string} time */
export function ago(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000)
  if (minutes < 1) return 'now'
  if (minutes < 60) return `${minutes}m ago`
  return minutes < 1440 ? `${Math.floor(minutes / 60)}h ago` : `${Math.floor(minutes / 1440)}d ago`
}

/** @param {Site | undefined} site */
export const place = site => (site?.line ? `${site.file?.split(/[/:]/).pop()}:${site.line}` : '')
