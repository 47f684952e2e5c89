// Lists the workflows and the runs, whoever started them.

import { useRef, useState } from 'preact/hooks'
import { ago, number } from './format.ts'
import { useInterval, useLoad, useWindowEvent } from './hooks.ts'
import { runLink, workflowLink } from './links.ts'
import { useWaitingInTitle } from './title.ts'
import type { Catalog, RunList, Summary } from './types.ts'
import { ownFirst } from './workflow.tsx'

const pageOfRuns = 50

function switchTheme() {
  const root = document.documentElement
  const dark = root.dataset.theme ? root.dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches
  root.dataset.theme = dark ? 'light' : 'dark'
  localStorage.setItem('theme', root.dataset.theme)
}

const linkProps = (href: string, current: string) => ({ href, 'aria-current': href === current ? ('page' as const) : undefined })

/** The runs as they are now, in the places that they had. */
const inOrderOf = (shown: Summary[], runs: Summary[]) => shown.map(old => runs.find(({ run }) => run === old.run) ?? old)

function Runs({ current }: { current: string }) {
  const [search, setSearch] = useState('')
  const [limit, setLimit] = useState(pageOfRuns)
  const [pointedAt, setPointedAt] = useState(false)
  const [minute, setMinute] = useState(0)
  // The main part of the page reports a server that cannot be reached.
  const { data, reload } = useLoad<RunList>(`view/runs?${new URLSearchParams({ search, limit: String(limit) })}`)
  // A hidden tab goes on asking, for the count in its title.
  useInterval(2000, reload)
  useInterval(60_000, () => setMinute(minute + 1))
  useWindowEvent('runschanged', reload)
  useWaitingInTitle(data?.waiting ?? 0)
  // Nothing moves under the pointer.
  const shown = useRef<Summary[]>([])
  shown.current = pointedAt && shown.current.length ? inOrderOf(shown.current, data?.runs ?? []) : (data?.runs ?? [])

  return (
    <>
      <h2>Runs {!!data?.waiting && <span class="badge waiting">{number(data.waiting)} waiting</span>}</h2>
      <input
        id="find-run"
        type="search"
        placeholder="Find a run"
        aria-label="Find a run by its workflow, id, status, arguments or question"
        value={search}
        onInput={event => {
          setSearch(event.currentTarget.value)
          setPointedAt(false)
        }}
      />
      <div
        id="runs"
        class="links"
        onPointerEnter={event => setPointedAt(event.pointerType === 'mouse')}
        onPointerLeave={() => setPointedAt(false)}
      >
        {data?.runs.length === 0 && <p class="muted">{search ? 'None matches' : 'None yet'}</p>}
        {shown.current.map(({ run, workflow, status, updated, asks, question, args, openBatches }) => (
          <a key={run} {...linkProps(runLink(run), current)}>
            <span class={`dot ${asks ? 'waiting' : status}`} />
            <span class="clip">
              {workflow || run}
              {[question, args].map(
                (text, i) =>
                  text && (
                    <small key={i} class="clip about" title={text}>
                      {text}
                    </small>
                  ),
              )}
              <small class="clip">
                {asks ? 'waiting' : status === 'waiting' ? 'answered' : status}
                {!!openBatches && ', batch open'} · {run}
              </small>
            </span>
            <small>{ago(updated)}</small>
          </a>
        ))}
        {!!data?.more && (
          <button
            type="button"
            class="quiet"
            onClick={() => {
              setLimit(limit + pageOfRuns)
              setPointedAt(false)
            }}
          >
            Show older ({number(data.more)})
          </button>
        )}
      </div>
    </>
  )
}

export const Sidebar = ({ catalog, current }: { catalog?: Catalog; current: string }) => (
  <nav>
    <header>
      <a href="#/" class="brand">
        <img src="icon.svg" alt="" />
        baton
      </a>
      <span class="muted clip">{catalog?.project}</span>
      <button
        type="button"
        id="theme"
        class="quiet"
        aria-label="Switch between light and dark"
        title="Light or dark"
        onClick={switchTheme}
      >
        ◐
      </button>
    </header>
    <div class="links pages">
      <a {...linkProps('#/evals', current)}>Evals</a>
      <a {...linkProps('#/compare', current)}>Compare runs</a>
      <a {...linkProps('#/queue', current)}>Queue</a>
      <a {...linkProps('#/spend', current)}>Spending</a>
    </div>
    <h2>Workflows</h2>
    <div class="links">
      {ownFirst(catalog?.workflows ?? []).map(({ name }) => (
        <a key={name} {...linkProps(workflowLink(name), current)}>
          <span class="clip">{name}</span>
        </a>
      ))}
    </div>
    <Runs current={current} />
  </nav>
)
