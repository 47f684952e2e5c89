// The lines that a script has logged, and the run's notes.

import type { VNode } from 'preact'
import { useLayoutEffect, useMemo, useRef } from 'preact/hooks'
import { clock } from '../format.ts'
import { Card } from '../parts.tsx'
import type { Run } from './state.ts'

type Line = Run['log'][number]

/** Preact skips an element that it has already rendered, so a new line costs the same in a long log. */
const rendered = new WeakMap<Line, VNode>()

const LineView = ({ line: { time, level, text } }: { line: Line }) => (
  <div class={`level-${level}`}>
    <time class="muted">{clock(time)}</time>
    {level === 'note' && 'note: '}
    {text}
  </div>
)

function elementOf(line: Line) {
  if (!rendered.has(line)) rendered.set(line, <LineView key={line.key} line={line} />)
  return rendered.get(line)
}

export function Log({ lines }: { lines: Line[] }) {
  const log = useRef<HTMLPreElement>(null)
  const atEnd = useRef(true)
  useLayoutEffect(() => {
    if (atEnd.current) log.current?.scrollTo(0, log.current.scrollHeight)
  }, [lines])
  function onScroll({ currentTarget }: { currentTarget: HTMLElement }) {
    atEnd.current = currentTarget.scrollHeight - currentTarget.scrollTop - currentTarget.clientHeight < 8
  }
  return useMemo(
    () => (
      <Card title="Log">
        <pre class="log" ref={log} onScroll={onScroll}>
          {lines.map(elementOf)}
        </pre>
      </Card>
    ),
    [lines],
  )
}
