// Chooses what the page shows, by the addresses of links.ts.

import { render } from 'preact'
import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import { keepToken, storedToken } from './api.ts'
import { ComparePage } from './compare/page.tsx'
import { EvalList } from './eval/list.tsx'
import { EvalPage } from './eval/page.tsx'
import { useLoad, useWindowEvent } from './hooks.ts'
import { partsOf } from './links.ts'
import { Complaint } from './parts.tsx'
import { RunPage } from './run/page.tsx'
import { Sidebar } from './sidebar.tsx'
import { SignIn } from './signin.tsx'
import type { Catalog } from './types.ts'
import { CatalogPage, WorkflowPage } from './workflow.tsx'

function Pages({ hash }: { hash: string }) {
  const [kind = '', name = '', ...rest] = partsOf(hash)
  // Choosing another run to compare stays on the same page, and so keeps the focus.
  const page = kind === 'compare' || !name ? `#/${kind}` : `#/${kind}/${encodeURIComponent(name)}`
  const catalog = useLoad<Catalog>('workflows', page)
  useWindowEvent('focus', catalog.reload)
  const main = useRef<HTMLElement>(null)
  useLayoutEffect(() => {
    main.current?.focus()
    main.current?.scrollTo(0, 0)
  }, [page])

  function content() {
    if (kind === 'runs') return <RunPage key={name} id={name} call={Number(rest[1]) || 0} />
    if (kind === 'evals') return name ? <EvalPage key={name} id={name} open={Number(rest[1]) || 0} /> : <EvalList />
    if (kind === 'compare') return rest.length ? <ComparePage a={name} b={rest[0]} /> : <ComparePage a="" b={name || 'last'} />
    if (!catalog.data)
      return (
        <div class="page">
          <Complaint problem={catalog.problem} />
        </div>
      )
    if (kind === 'workflows') return <WorkflowPage key={name} name={name} catalog={catalog.data} reload={catalog.reload} />
    return <CatalogPage catalog={catalog.data} />
  }
  return (
    <>
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        Skip to content
      </button>
      <Sidebar catalog={catalog.data} current={page} />
      <main tabIndex={-1} ref={main}>
        {content()}
      </main>
    </>
  )
}

/** Takes the token out of a link that has one, so that it is not left in the address bar or the history. */
function readAddress() {
  if (location.hash.startsWith('#token=')) {
    keepToken(location.hash.slice('#token='.length))
    history.replaceState(null, '', '#/')
  }
  return { hash: location.hash, signedIn: !!storedToken() }
}

function App() {
  const [{ hash, signedIn }, setState] = useState(readAddress)
  const read = () => setState(readAddress())
  useWindowEvent('hashchange', read)
  useWindowEvent('unauthorised', () => setState({ hash, signedIn: false }))
  return signedIn ? <Pages hash={hash} /> : <SignIn onDone={read} />
}

document.documentElement.dataset.theme = localStorage.getItem('theme') ?? ''
render(<App />, document.body)
