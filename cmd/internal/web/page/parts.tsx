// The small pieces that every view is made of.

import type { ButtonHTMLAttributes, ComponentChildren } from 'preact'
import { useState } from 'preact/hooks'
import { number } from './format.ts'
import type { Problem, Tally } from './types.ts'

export const Badge = ({ state }: { state: string }) => <span class={`badge ${state}`}>{state}</span>

type TableProps = { name: string; head: ComponentChildren[]; figures?: number[]; children: ComponentChildren }

/** A table that scrolls sideways if it must. `figures` are the places of the columns that are aligned right. */
export const Table = ({ name, head, figures = [], children }: TableProps) => (
  <div class="scrolls">
    <table class="data" aria-label={name}>
      <thead>
        <tr>
          {head.map((title, i) => (
            <th key={i} scope="col" class={figures.includes(i) ? 'figure' : ''}>
              {title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  </div>
)

/** Buttons of which one is pressed. `of` maps each value to its text. */
export const Choice = ({
  of,
  value,
  onChoose,
}: {
  of: Record<string, string>
  value: string
  onChoose: (value: string) => void
}) => (
  <div class="controls choice">
    {Object.entries(of).map(([key, text]) => (
      <button key={key} type="button" value={key} aria-pressed={key === value} onClick={() => onChoose(key)}>
        {text}
      </button>
    ))}
  </div>
)

/** The values that are not empty, each after its name. */
export const Facts = ({ of }: { of: Record<string, ComponentChildren> }) => (
  <dl class="fields">
    {Object.entries(of).map(
      ([name, value]) =>
        !!value && (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ),
    )}
  </dl>
)

export const More = ({ left, onClick }: { left: number; onClick: () => void }) =>
  left > 0 ? (
    <button type="button" class="more" onClick={onClick}>
      Show more ({number(left)} left)
    </button>
  ) : null

type CardProps = { title: string; id?: string; tools?: ComponentChildren; children: ComponentChildren }

export const Card = ({ title, id, tools, children }: CardProps) => (
  <section class="card" id={id}>
    <header class="controls">
      <h2 class="grow">{title}</h2>
      {tools}
    </header>
    {children}
  </section>
)

/** A bar of parts, each a class and an amount. */
export const Meter = ({ whole, parts }: { whole: number; parts: Record<string, number> }) => (
  <span class="meter">
    {Object.entries(parts).map(
      ([name, amount]) =>
        amount > 0 && <span key={name} class={name} style={{ width: `${Math.min(100, (100 * amount) / whole)}%` }} />,
    )}
  </span>
)

export const TallyMeter = ({ tally: { total, done, failed, running, waiting } }: { tally: Tally }) => (
  <Meter whole={total} parts={{ done, failed, running, waiting }} />
)

type ActionProps = Omit<ButtonHTMLAttributes, 'onClick' | 'role' | 'type'> & { off?: boolean; busy?: boolean; act?: () => void }

/**
 * A button that changes a run: it calls `act`, or else submits its form. It ignores the second click of a double
 * click, which may have begun on something else. One that is `off` keeps its place and the focus.
 */
export function Action({ off, busy, act, ...rest }: ActionProps) {
  function onClick(event: MouseEvent) {
    if (off || busy || event.detail > 1) event.preventDefault()
    else act?.()
  }
  const onKeyDown = (event: KeyboardEvent) => event.repeat && event.key === 'Enter' && event.preventDefault()
  return (
    <button
      type={act ? 'button' : 'submit'}
      aria-disabled={!!off}
      aria-busy={!!busy}
      onClick={onClick}
      onKeyDown={onKeyDown}
      {...rest}
    />
  )
}

/** An error, with its file, line and source if it has them. */
export function Complaint({ problem }: { problem?: Problem | null }) {
  if (!problem) return null
  const { file, line, column = 1, message, source } = problem
  const place = line ? `${file}:${line}:${column}: ` : ''
  const [characters, margin] = [[...(source ?? '')], 60]
  const piece = (from: number, to: number) => characters.slice(Math.max(0, from), to).join('')
  return (
    <div class="stack" role="alert">
      <p class="complaint">{message.startsWith(place) ? message : place + message}</p>
      {source && (
        <pre>
          <span class="muted">{line} | </span>
          {piece(column - 1 - margin, column - 1)}
          <mark>{piece(column - 1, column) || ' '}</mark>
          {piece(column, column + margin)}
        </pre>
      )}
    </div>
  )
}

type SectionProps = { title: ComponentChildren; open?: boolean; class?: string; children: ComponentChildren }

/** A part that opens and closes. `open` is only how it starts, and its content is not made until it is opened. */
export function Section({ title, open = false, children, ...rest }: SectionProps) {
  const [startsOpen] = useState(open)
  const [opened, setOpened] = useState(open)
  // The toggle event can come a frame after the click, and late content moves the rows below it under the pointer.
  return (
    <details open={startsOpen} {...rest}>
      {/* biome-ignore lint/a11y/noStaticElementInteractions: A summary is a control, and its keys send a click. */}
      <summary onClick={() => setOpened(true)}>{title}</summary>
      {opened && <div class="stack">{children}</div>}
    </details>
  )
}

/** Shows the first of many items, and the others on request, so that a long list does not hold up the page. */
export function Some<T>({
  of,
  most = 50,
  children,
}: {
  of: T[]
  most?: number
  children: (item: T, index: number) => ComponentChildren
}) {
  const [shown, setShown] = useState(most)
  return (
    <>
      {of.slice(0, shown).map(children)}
      <More left={of.length - shown} onClick={() => setShown(shown * 5)} />
    </>
  )
}
