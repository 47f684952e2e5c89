// Lists the workflows and the runs, whoever started them.

import { request } from './api.js'
import { drawer, h } from './dom.js'
import { ago } from './format.js'

const refreshEvery = 2000

/** @param {string} name */
export const workflowLink = name => `#/workflows/${encodeURIComponent(name)}`

/**
 * @param {string} href
 * @param {...import('./dom.js').Child} children
 */
const link = (href, ...children) => h('a', { href, id: href, ariaCurrent: href === location.hash ? 'page' : null }, ...children)

function themeButton() {
  const root = document.documentElement
  root.dataset.theme = localStorage.getItem('theme') ?? ''
  const onclick = () => {
    const dark = root.dataset.theme ? root.dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches
    root.dataset.theme = dark ? 'light' : 'dark'
    localStorage.setItem('theme', root.dataset.theme)
  }
  return h(
    'button',
    { id: 'theme', className: 'quiet', ariaLabel: 'Switch between light and dark', title: 'Light or dark', onclick },
    '◐',
  )
}

export function sidebar() {
  const project = h('span', 'muted clip')
  const workflowList = h('div', 'links')
  const runList = h('div', 'links')
  const drawWorkflows = drawer(workflowList, (/** @type {{ names: string[], at: string }} */ { names }) =>
    names.map(name => link(workflowLink(name), h('span', 'clip', name))),
  )
  const drawRuns = drawer(runList, (/** @type {{ runs: Omit<Summary, 'usage' | 'offline'>[], at: string }} */ { runs }) => [
    runs.length === 0 && h('p', 'muted', 'None yet'),
    ...runs.map(({ run, workflow, status, updated }) =>
      link(
        `#/runs/${run}`,
        h('span', `dot ${status}`),
        h('span', 'clip', workflow || run, h('small', '', `${status} · ${run}`)),
        h('small', '', updated),
      ),
    ),
  ])

  async function refreshRuns() {
    /** @type {{ runs: Summary[] }} */
    const { runs } = await request('runs?limit=50')
    drawRuns({
      runs: runs.map(({ run, workflow, status, updated }) => ({ run, workflow, status, updated: ago(updated) })),
      at: location.hash,
    })
  }
  async function refreshWorkflows() {
    /** @type {Catalog} */
    const catalog = await request('workflows')
    project.textContent = catalog.project
    drawWorkflows({ names: catalog.workflows.map(({ name }) => name), at: location.hash })
  }
  // The main part of the page reports a server that cannot be reached.
  const refresh = () => Promise.allSettled([refreshRuns(), refreshWorkflows()])
  const poll = () => Promise.allSettled([document.hidden || refreshRuns()]).then(() => setTimeout(poll, refreshEvery))
  setTimeout(poll, refreshEvery)
  addEventListener('focus', refresh)

  const brand = h(
    'header',
    '',
    h('a', { href: '#/', className: 'brand' }, h('img', { src: 'icon.svg', alt: '' }), 'baton'),
    project,
    themeButton(),
  )
  return { element: h('nav', '', brand, h('h2', '', 'Workflows'), workflowList, h('h2', '', 'Runs'), runList), refresh }
}
