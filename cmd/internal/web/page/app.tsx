// Chooses what the page shows, by the addresses of links.ts.

import { render } from 'preact'
import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import { offerToken, storedToken } from './api.ts'
import { ComparePage } from './compare/page.tsx'
import { EvalList } from './eval/list.tsx'
import { EvalPage } from './eval/page.tsx'
import { useLoad, useWindowEvent } from './hooks.ts'
import { partsOf, runLink } from './links.ts'
import { Complaint } from './parts.tsx'
import { RunPage } from './run/page.tsx'
import { Sidebar } from './sidebar.tsx'
import { SignIn } from './signin.tsx'
import type { Catalog } from './types.ts'
import { QueuePage } from './unattended/queue.tsx'
import { SpendPage } from './unattended/spend.tsx'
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
    if (kind === 'runs') return <RunPage key={name} address={name} call={Number(rest[1]) || 0} />
    if (kind === 'evals') return name ? <EvalPage key={name} id={name} open={Number(rest[1]) || 0} /> : <EvalList />
    if (kind === 'compare') return rest.length ? <ComparePage a={name} b={rest[0]} /> : <ComparePage a="" b={name || 'last'} />
    if (kind === 'queue') return <QueuePage />
    if (kind === 'spend') return <SpendPage />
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
      <Sidebar catalog={catalog.data} current={kind === 'runs' ? runLink(name.split('@')[0]) : page} />
      <main tabIndex={-1} ref={main}>
        {content()}
      </main>
    </>
  )
}

type Access = 'checking' | 'granted' | 'refused' | 'none'

const storedAccess = (): Access => (storedToken() ? 'granted' : 'none')

function App() {
  const [hash, setHash] = useState(location.hash)
  const [access, setAccess] = useState<Access>('checking')
  async function readAddress() {
    const token = /^#token=(.*)/.exec(location.hash)?.[1]
    // The token is not left in the address bar or the history.
    if (token !== undefined) history.replaceState(null, '', '#/')
    setHash(location.hash)
    if (token === undefined) return setAccess(old => (old === 'checking' ? storedAccess() : old))
    const accepted = await offerToken(token).catch(() => false)
    setAccess(accepted || storedToken() ? 'granted' : 'refused')
  }
  useLayoutEffect(() => void readAddress(), [])
  useWindowEvent('hashchange', readAddress)
  useWindowEvent('unauthorised', () => setAccess('refused'))
  // Another tab has signed in.
  useWindowEvent('storage', ({ key }: StorageEvent) => key === 'token' && setAccess(storedAccess()))
  if (access === 'checking') return null
  return access === 'granted' ? (
    <Pages hash={hash} />
  ) : (
    <SignIn refused={access === 'refused'} onDone={() => setAccess('granted')} />
  )
}

document.documentElement.dataset.theme = localStorage.getItem('theme') ?? ''
render(<App />, document.body)
