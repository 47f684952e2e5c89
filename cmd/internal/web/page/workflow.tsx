// The list of workflows, and the form that starts one, made from its meta.args.

import { post } from './api.ts'
import { defaultText, type Reading, read, readAny } from './args.ts'
import { checked, Mistake, useMistakes } from './form.tsx'
import { asText, count } from './format.ts'
import { useAction, useDraft } from './hooks.ts'
import { runLink, workflowLink } from './links.ts'
import { Action, Card, Complaint, Some } from './parts.tsx'
import { useTitle } from './title.ts'
import type { Arg, Catalog, Workflow } from './types.ts'

const isBundled = ({ path }: Workflow) => Number(path.startsWith('bundled:'))

/** The project's workflows, and then the bundled ones, which alone fill the sidebar's list. */
export const ownFirst = (workflows: Workflow[]) => workflows.toSorted((a, b) => isBundled(a) - isBundled(b))

export function CatalogPage({ catalog }: { catalog: Catalog }) {
  useTitle('')
  return (
    <div class="page">
      <h1>Start a workflow</h1>
      <div class="catalog">
        {ownFirst(catalog.workflows).map(({ name, meta, error }) => (
          <a key={name} class="card" href={workflowLink(name)}>
            <strong>{name}</strong>
            <p class={error ? 'complaint' : 'muted'}>{error ?? meta.description}</p>
          </a>
        ))}
      </div>
    </div>
  )
}

const placeholders: Record<string, string> = { array: 'One item on each line, or a JSON list', object: '{ "key": "value" }' }

type FieldProps = { arg: Arg; text: string; reading: Reading; mistake?: string; onChange: (text: string) => void }

function Control({ arg, text, mistake, onChange }: FieldProps) {
  const choices = arg.enum ?? (arg.type === 'boolean' ? [true, false] : undefined)
  const common = {
    ...checked(`arg-${arg.name}`, mistake),
    name: arg.name,
    value: text,
    'aria-required': !!arg.required,
    onInput: (event: Event) => onChange((event.target as HTMLInputElement).value),
  }
  if (choices) {
    return (
      <select {...common}>
        {arg.default === undefined && <option value="" />}
        {choices
          .map(choice => asText(choice, 0))
          .map(choice => (
            <option key={choice} value={choice}>
              {choice}
            </option>
          ))}
      </select>
    )
  }
  // A field of type number would give a mistyped one as empty, and so as the default.
  if (arg.type === 'number') return <input {...common} inputMode="decimal" />
  return <textarea {...common} rows={1} placeholder={placeholders[arg.type ?? '']} />
}

function Field(props: FieldProps) {
  const { arg, reading, mistake } = props
  const items = arg.type === 'array' && Array.isArray(reading.value) && reading.value
  return (
    <div class="field">
      <label for={`arg-${arg.name}`}>
        {arg.name} <small>{[arg.type, arg.required && 'required'].filter(Boolean).join(', ')}</small>
      </label>
      <Control {...props} />
      {arg.description && <small>{arg.description}</small>}
      <div class="reading" role="status">
        <Mistake id={`arg-${arg.name}`} text={mistake} />
        {reading.note && <small>{reading.note}</small>}
        {items && !reading.note && <small>Read as {count(items.length, 'item')}</small>}
        {items && (
          <Some of={items} most={20}>
            {(item, i) => (
              <code key={i} class="chip clip">
                {asText(item, 0)}
              </code>
            )}
          </Some>
        )}
      </div>
    </div>
  )
}

const anyArgs: Arg = { name: 'args', description: 'Text or JSON, if the workflow takes any' }

function Form({ workflow: { name, meta }, offline }: { workflow: Workflow; offline: boolean }) {
  const [typed, setTyped] = useDraft<Record<string, string>>(`form ${name}`, {})
  const action = useAction()
  const { form, tried, refuse } = useMistakes()
  const fields = (meta.args ?? [anyArgs]).map(arg => {
    const text = Object.hasOwn(typed, arg.name) ? typed[arg.name] : defaultText(arg)
    const reading = meta.args ? read(arg, text) : readAny(text)
    return { arg, text, reading, mistake: reading.wrong ?? (tried ? reading.missing : undefined) }
  })
  async function start() {
    if (fields.some(({ reading }) => reading.wrong || reading.missing)) return refuse()
    const args = meta.args
      ? Object.fromEntries(fields.map(({ arg, reading }) => [arg.name, reading.value]))
      : fields[0].reading.value
    location.hash = runLink((await post('runs', { workflow: name, args })).run)
  }
  return (
    <form
      ref={form}
      onSubmit={event => {
        event.preventDefault()
        action.run(start)
      }}
      onKeyDown={event =>
        event.key === 'Enter' && (event.ctrlKey || event.metaKey) && !event.repeat && event.currentTarget.requestSubmit()
      }
    >
      {fields.map(field => (
        <Field key={field.arg.name} {...field} onChange={text => setTyped({ ...typed, [field.arg.name]: text })} />
      ))}
      {!!meta.allow?.length && <p class="muted">Needs a server with --allow {meta.allow.join(',')}</p>}
      <div class="controls">
        <Action id="start" class="primary" title="Ctrl+Enter" busy={action.busy}>
          {offline ? 'Start offline' : 'Start'}
        </Action>
        <span class="grow" />
        <Action
          id="reset"
          class="quiet"
          off={!Object.keys(typed).length}
          act={() => confirm('Discard what you typed?') && setTyped({})}
        >
          Reset to the defaults
        </Action>
      </div>
      <Complaint problem={action.problem} />
    </form>
  )
}

export function WorkflowPage({ name, catalog, reload }: { name: string; catalog: Catalog; reload: () => void }) {
  useTitle(name)
  const workflow = catalog.workflows.find(workflow => workflow.name === name)
  if (!workflow) return <p class="page complaint">There is no workflow named {name}.</p>
  const { meta, path, error, problem } = workflow
  return (
    <div class="page narrow">
      <div>
        <h1>{name}</h1>
        <p>{meta.description}</p>
        <p class="muted">{meta.whenToUse}</p>
        <code class="muted">{path}</code>
      </div>
      {error ? (
        <Card title="It does not load">
          <Complaint problem={problem ?? { kind: 'script', message: error }} />
          <button type="button" class="more" onClick={reload}>
            Load it again
          </button>
        </Card>
      ) : (
        <Card title="New run">
          <Form workflow={workflow} offline={catalog.offline} />
        </Card>
      )}
    </div>
  )
}
