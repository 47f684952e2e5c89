// The form that starts a workflow, made from its meta.args. The server reads text as the declared type.

import { request } from './api.js'
import { act, card, complaintLine, h } from './dom.js'

/** @param {unknown} value */
const asText = value => (typeof value === 'string' ? value : (JSON.stringify(value) ?? ''))

/** @type {Record<string, string>} */
const placeholders = { array: 'a, b, c or a JSON list', object: '{ "key": "value" }' }

/** @param {Arg} arg */
function field(arg) {
  const choices = arg.enum ?? (arg.type === 'boolean' ? [true, false] : undefined)
  const common = { name: arg.name, required: !!arg.required && arg.default === undefined }
  let control
  if (choices) {
    const options = choices.map(choice => h('option', { value: asText(choice) }, asText(choice)))
    control = h('select', common, arg.default === undefined && h('option'), ...options)
  } else if (arg.type === 'number') {
    control = h('input', { ...common, type: 'number', step: 'any' })
  } else {
    control = h('textarea', { ...common, rows: 1, placeholder: placeholders[arg.type ?? ''] ?? '' })
  }
  control.value = asText(arg.default)
  const kind = h('small', '', [arg.type, common.required && 'required'].filter(Boolean).join(', '))
  return { control, element: h('label', 'field', h('span', '', arg.name, ' ', kind), control, h('small', '', arg.description)) }
}

/** @param {string} text */
function jsonOrText(text) {
  try {
    return JSON.parse(text)
  } catch {
    return text || undefined
  }
}

/**
 * @param {Workflow} workflow
 * @param {boolean} offline
 */
export function workflowPage({ name, path, meta, error }, offline) {
  const heading = [h('h1', '', name), h('p', '', meta.description), h('p', 'muted', meta.whenToUse), h('code', 'muted', path)]
  if (error) return h('div', 'page narrow', h('div', '', ...heading), card('It does not load', h('pre', 'complaint', error)))

  const fields = (meta.args ?? [{ name: 'args', description: 'Text or JSON, if the workflow takes any' }]).map(field)
  const given = () => fields.filter(({ control }) => control.value !== '').map(({ control }) => [control.name, control.value])
  const complaint = complaintLine()
  const start = h('button', { id: 'start', className: 'primary', title: 'Ctrl+Enter' }, offline ? 'Start offline' : 'Start')
  const needs = !!meta.allow?.length && h('p', 'muted', `Needs a server with --allow ${meta.allow.join(',')}`)
  const form = h('form', '', ...fields.map(({ element }) => element), needs, complaint, start)
  form.onkeydown = event => {
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) form.requestSubmit()
  }
  form.onsubmit = event => {
    event.preventDefault()
    act(start, complaint, async () => {
      const args = meta.args ? Object.fromEntries(given()) : jsonOrText(fields[0].control.value)
      location.hash = `#/runs/${(await request('runs', { workflow: name, args })).run}`
    })
  }
  return h('div', 'page narrow', h('div', '', ...heading), card('New run', form))
}
