// Shows what scripts and models made: a document rendered, a list as a table, and other values field by field.

import type { ComponentChildren } from 'preact'
import { useMemo, useState } from 'preact/hooks'
import { isMarkdown } from './document.ts'
import { download } from './download.ts'
import { asText, number } from './format.ts'
import { Markdown } from './markdown.tsx'
import { Some } from './parts.tsx'
import { isPatch, Patch } from './patch.tsx'
import { recordsOf } from './table/records.ts'
import { DataTable } from './table/view.tsx'

/** Longer text is cut until a person asks for all of it. */
function useStart(text: string, most: number): [string, ComponentChildren] {
  const [all, setAll] = useState(false)
  if (all || text.length <= most) return [text, null]
  return [
    text.slice(0, most),
    <button type="button" class="more" onClick={() => setAll(true)}>
      Show all {number(text.length)} characters
    </button>,
  ]
}

/** A string exactly as it is, and any other value as JSON. */
export function Source({ value }: { value: unknown }) {
  const [text, more] = useStart(
    useMemo(() => asText(value), [value]),
    20_000,
  )
  return (
    <>
      <pre class={typeof value === 'string' ? 'prose' : ''}>{text}</pre>
      {more}
    </>
  )
}

type ToolsProps = { value: unknown; file: string; switchTo: string; onSwitch: () => void }

function Tools({ value, file, switchTo, onSwitch }: ToolsProps) {
  const [copied, setCopied] = useState('')
  async function copy() {
    try {
      await navigator.clipboard.writeText(asText(value))
      setCopied('Copied')
      setTimeout(setCopied, 2000, '')
    } catch {
      setCopied('The browser does not allow copying here; use Download')
    }
  }
  return (
    <div class="tools">
      <small role="status">{copied}</small>
      <button type="button" class="quiet" name="switch" onClick={onSwitch}>
        {switchTo}
      </button>
      <button type="button" class="quiet" name="copy" aria-label={`Copy ${file}`} onClick={copy}>
        Copy
      </button>
      <button
        type="button"
        class="quiet"
        name="download"
        aria-label={`Download ${file}`}
        onClick={() => download(file, asText(value))}
      >
        Download
      </button>
    </div>
  )
}

/** `name` starts the names of downloads. With `exact`, text starts as its source, since rendering can hide some of it. */
type ValueProps<T = unknown> = { value: T; name: string; exact?: boolean }

function Document({ value, name, exact = false, isWhole }: ValueProps<string> & { isWhole: boolean }) {
  const patch = isPatch(value)
  const markdown = useMemo(() => isMarkdown(value, isWhole), [value])
  const [switched, setSwitched] = useState(false)
  const source = switched !== (!patch && (exact || !markdown))
  const [text, more] = useStart(value, 200_000)
  return (
    <div class="document">
      <Tools
        value={value}
        file={`${name}.${patch ? 'patch' : markdown ? 'md' : 'txt'}`}
        switchTo={source ? 'Rendered' : 'Source'}
        onSwitch={() => setSwitched(!switched)}
      />
      {source ? (
        <pre class={patch || /^[ \t]+\S/m.test(text) ? '' : 'prose'}>{text}</pre>
      ) : patch ? (
        <Patch text={value} />
      ) : (
        <Markdown text={text} />
      )}
      {(source || !patch) && more}
    </div>
  )
}

const isDocument = (value: unknown): value is string =>
  typeof value === 'string' && (value.length > 200 || value.trim().includes('\n'))

const hasFields = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && Object.keys(value).length > 0

/** Below this depth, fields would be too narrow to read. */
const deepest = 4

function Field({ value, name, exact, depth }: ValueProps & { depth: number }) {
  const records = useMemo(() => hasFields(value) && recordsOf(value, depth < deepest - 1 ? 3 : 1), [value])
  if (records) return <DataTable key={records.columns.join()} records={records} name={name} />
  if (isDocument(value)) return <Document value={value} name={name} exact={exact} isWhole={depth === 0} />
  if (!hasFields(value))
    return typeof value === 'string' && value ? <span class="text">{value}</span> : <code>{JSON.stringify(value)}</code>
  if (depth === deepest) return <Source value={value} />
  const inner = (key: string | number, item: unknown) => (
    <Field value={item} name={`${name}-${key}`} exact={exact} depth={depth + 1} />
  )
  if (Array.isArray(value)) {
    return (
      <ol class="items">
        <Some of={value}>{(item, i) => <li key={i}>{inner(i + 1, item)}</li>}</Some>
      </ol>
    )
  }
  return (
    <dl class="fields">
      <Some of={Object.entries(value)}>
        {([key, item]) => (
          <div key={key} class={isDocument(item) || hasFields(item) ? 'wide' : ''}>
            <dt>{key}</dt>
            <dd>{inner(key, item)}</dd>
          </div>
        )}
      </Some>
    </dl>
  )
}

export function Value({ value, name, exact }: ValueProps) {
  const [json, setJSON] = useState(false)
  const field = useMemo(() => <Field value={value} name={name} exact={exact} depth={0} />, [value, name, exact])
  if (!hasFields(value)) return field
  return (
    <div class="value">
      <Tools value={value} file={`${name}.json`} switchTo={json ? 'Fields' : 'JSON'} onSwitch={() => setJSON(!json)} />
      {json ? <Source value={value} /> : field}
    </div>
  )
}
