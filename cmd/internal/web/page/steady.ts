// Keeps a list still while a person is using it, although what is above it grows: a result comes, or a panel narrows the page.

import { useLayoutEffect, useRef } from 'preact/hooks'

const lists = '.timeline, #failures, #guards, #cases'

/** Gives the ref for a page. After each render, it scrolls by as much as the list under the pointer, or with the focus, has moved. */
export function useSteady() {
  const page = useRef<HTMLDivElement>(null)
  const list =
    page.current?.querySelector(`:is(${lists}):hover`) ?? page.current?.querySelector(`:is(${lists}):has(:focus-visible)`)
  const anchor = list?.querySelector('#calls, :is(a, tr):hover, a:focus') ?? list
  const before = anchor?.getBoundingClientRect().top ?? 0
  useLayoutEffect(() => {
    const main = page.current?.closest('main')
    const moved = anchor?.isConnected ? anchor.getBoundingClientRect().top - before : 0
    if (!page.current || !main || !moved) return
    // On a phone the document scrolls, and not main. A short page has to grow before it can.
    const scroller = main.offsetTop > 0 ? document.documentElement : main
    const needed = scroller.clientHeight + moved - page.current.getBoundingClientRect().top
    page.current.style.minHeight = `${needed}px`
    scroller.scrollBy(0, moved)
  })
  return page
}
