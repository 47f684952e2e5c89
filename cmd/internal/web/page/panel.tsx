// The panel beside a page. It takes the focus when it opens, and gives it back when it closes.

import type { ComponentChildren } from 'preact'
import { useLayoutEffect, useRef } from 'preact/hooks'
import { useWindowEvent } from './hooks.ts'

/** `shows` changes when the panel turns to something else. `closesTo` is the address of the page without it. */
type PanelProps = { id: string; name: string; shows: unknown; closesTo: string; children: ComponentChildren }

export function Panel({ id, name, shows, closesTo, children }: PanelProps) {
  const panel = useRef<HTMLElement>(null)
  const opener = useRef<HTMLElement>(null)
  useLayoutEffect(() => {
    const focused = document.activeElement
    // A row of the timeline may be gone by the time that the panel closes.
    if (focused?.closest('main') && !panel.current?.contains(focused))
      opener.current = (focused.closest('[role=listbox]') ?? focused) as HTMLElement
    panel.current?.focus({ preventScroll: true })
  }, [shows])
  function close() {
    opener.current?.focus({ preventScroll: true })
    location.assign(closesTo)
  }
  useWindowEvent('keydown', (event: KeyboardEvent) => event.key === 'Escape' && !event.isComposing && close())
  // In a narrow window the panel lies over the page, and a key must not act on a control that it hides.
  useWindowEvent('focusin', ({ target }: FocusEvent) => {
    if (!panel.current || !(target instanceof Element) || !target.matches(':focus-visible') || target.contains(panel.current))
      return
    const hidden =
      !panel.current.contains(target) && target.getBoundingClientRect().right > panel.current.getBoundingClientRect().left
    if (hidden && getComputedStyle(panel.current).position === 'fixed') location.assign(closesTo)
  })
  return (
    <aside id={id} aria-label={name} tabIndex={-1} ref={panel}>
      <button type="button" class="quiet close" aria-label="Close" title="Esc" onClick={close}>
        ✕
      </button>
      {children}
    </aside>
  )
}
