// State that several parts of the page keep in the same way.

import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks'
import { getJSON, problemOf } from './api.ts'
import type { Problem } from './types.ts'

/** Listens on the window for as long as the component is shown. */
export function useWindowEvent<E extends Event>(type: string, listener: (event: E) => void) {
  const latest = useRef(listener)
  latest.current = listener
  useLayoutEffect(() => {
    const listen = (event: Event) => latest.current(event as E)
    addEventListener(type, listen)
    return () => removeEventListener(type, listen)
  }, [type])
}

type Loaded<T> = { data?: T; problem?: Problem; path?: string }

/**
 * Gets a path, and again whenever it or `version` changes. What was last got stays until then, and is `outdated` if it
 * is of another path. Requests go one at a time, since some take a pass over a journal.
 */
export function useLoad<T>(path: string, version?: unknown): Loaded<T> & { outdated: boolean; reload: () => void } {
  const [loaded, setLoaded] = useState<Loaded<T>>({})
  const loader = useMemo(() => ({ path, busy: false, stale: false }), [])
  loader.path = path
  async function reload() {
    loader.stale = true
    if (loader.busy) return
    for (loader.busy = true; loader.stale; ) {
      loader.stale = false
      const { path } = loader
      const isSame = (old: Loaded<T>, data: T) =>
        !old.problem && old.path === path && JSON.stringify(old.data) === JSON.stringify(data)
      await getJSON<T>(path).then(
        data => setLoaded(old => (isSame(old, data) ? old : { data, path })),
        error => setLoaded(old => ({ data: old.data, problem: problemOf(error), path })),
      )
    }
    loader.busy = false
  }
  useLayoutEffect(() => void reload(), [path, version])
  return { ...loaded, outdated: loaded.path !== path, reload }
}

/** Calls a function at an interval in milliseconds, unless that is 0. */
export function useInterval(interval: number, tick: () => void) {
  const latest = useRef(tick)
  latest.current = tick
  useEffect(() => {
    const timer = interval ? setInterval(() => latest.current(), interval) : undefined
    return () => clearInterval(timer)
  }, [interval])
}

const drafts = new Map<string, unknown>()

/** State that a person typed. It outlives its component, and a reload of the tab. */
export function useDraft<T>(key: string, empty: T): [T, (draft: T) => void] {
  const [, setLatest] = useState<T>()
  if (!drafts.has(key)) drafts.set(key, JSON.parse(sessionStorage.getItem(key) ?? 'null'))
  function set(draft: T) {
    drafts.set(key, draft)
    setLatest(draft)
    try {
      sessionStorage.setItem(key, JSON.stringify(draft))
    } catch {
      // The draft is over the browser's quota. A reload must not bring back an older one in its place.
      sessionStorage.removeItem(key)
    }
  }
  return [(drafts.get(key) as T) ?? empty, set]
}

/** Runs what a person asked for, one at a time, and keeps its failure. */
export function useAction() {
  const [state, setState] = useState<{ busy?: boolean; problem?: Problem }>({})
  const busy = useRef(false)
  async function run(action: () => Promise<unknown>) {
    if (busy.current) return
    busy.current = true
    setState({ busy: true })
    setState({ problem: await action().then(() => undefined, problemOf) })
    busy.current = false
  }
  return { ...state, run }
}
