// Chooses what the page shows: #/runs/ID, #/workflows/NAME, or the list of workflows.

import { keepToken, request } from './api.js'
import { card, fill, h } from './dom.js'
import { runPage } from './run.js'
import { sidebar, workflowLink } from './sidebar.js'
import { workflowPage } from './workflow.js'

const main = h('main', { tabIndex: -1 })
const navigation = sidebar()
let leaving = new AbortController()

async function route() {
  if (location.hash.startsWith('#token=')) {
    keepToken(location.hash.slice('#token='.length))
    history.replaceState(null, '', '#/')
  }
  leaving.abort()
  leaving = new AbortController()
  const { signal } = leaving
  navigation.refresh()
  try {
    const [, kind, name = ''] = location.hash.split('/').map(decodeURIComponent)
    document.title = name ? `${name} · baton` : 'baton'
    const page = kind === 'runs' ? runPage(name, signal, navigation.refresh) : await catalogPage(name)
    if (!signal.aborted) fill(main, page).focus()
  } catch (error) {
    if (!signal.aborted) fill(main, h('div', 'page', h('p', 'complaint', /** @type {Error} */ (error).message)))
  }
}

/** @param {string} name A workflow's, or empty for all. */
async function catalogPage(name) {
  /** @type {Catalog} */
  const { workflows, offline } = await request('workflows')
  const workflow = workflows.find(workflow => workflow.name === name)
  if (workflow) return workflowPage(workflow, offline)
  if (name) throw new Error(`There is no workflow named ${name}.`)
  const tiles = workflows.map(({ name, meta, error }) =>
    h(
      'a',
      { className: 'card', href: workflowLink(name) },
      h('strong', '', name),
      h('p', error ? 'complaint' : 'muted', error ?? meta.description),
    ),
  )
  return h('div', 'page', h('h1', '', 'Start a workflow'), h('div', 'catalog', ...tiles))
}

function askForToken() {
  if (document.getElementById('token')) return
  leaving.abort()
  const input = h('input', { id: 'token', type: 'password', required: true, autocomplete: 'off' })
  /** @param {Event} event */
  const onsubmit = event => {
    event.preventDefault()
    keepToken(input.value)
    fill(main)
    route()
  }
  const help = h(
    'p',
    'muted',
    'This page has no valid token. Open the link that baton serve printed, or enter the value of BATON_TOKEN.',
  )
  const form = h('form', { onsubmit }, help, h('label', 'field', 'Token', input), h('button', 'primary', 'Continue'))
  fill(main, h('div', 'page narrow', card('Sign in', form)))
  input.focus()
}

document.body.append(h('button', { className: 'skip', onclick: () => main.focus() }, 'Skip to content'), navigation.element, main)
addEventListener('hashchange', route)
addEventListener('unauthorised', askForToken)
route()
