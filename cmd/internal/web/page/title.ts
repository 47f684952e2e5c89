// The tab's title: how many runs wait for a person, and what the page shows.

import { useLayoutEffect } from 'preact/hooks'

const title = { waiting: 0, page: '' }

function show(change: Partial<typeof title>) {
  const { waiting, page } = Object.assign(title, change)
  document.title = `${waiting ? `(${waiting}) ` : ''}${page && `${page} · `}baton`
}

export const useTitle = (page: string) => useLayoutEffect(() => show({ page }), [page])

export const useWaitingInTitle = (waiting: number) => useLayoutEffect(() => show({ waiting }), [waiting])
