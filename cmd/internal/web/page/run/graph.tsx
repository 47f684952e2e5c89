// Draws the flow: dagre places it, the edges are SVG, and each node is a button.

import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks'
import { number, place } from '../format.ts'
import { TallyMeter } from '../parts.tsx'
import type { Graph, GraphNode } from '../types.ts'

const size = { width: 164, height: 66 }
/** Below this scale the text is too small, so the graph scrolls instead. */
const smallest = 0.62
const tallestFrame = 440

type Point = { x: number; y: number }

/** A line that bends smoothly at each inner point. */
function curve([first, ...rest]: Point[]) {
  const bends = rest.slice(0, -1).map((point, i) => {
    const next = rest[i + 1]
    return `Q${point.x} ${point.y} ${(point.x + next.x) / 2} ${(point.y + next.y) / 2}`
  })
  return `M${first.x} ${first.y}${bends.join('')}L${rest[rest.length - 1].x} ${rest[rest.length - 1].y}`
}

function layOut({ nodes, edges }: Graph) {
  const layout = new dagre.graphlib.Graph().setGraph({
    rankdir: 'LR',
    nodesep: 22,
    ranksep: 44,
    edgesep: 26,
    marginx: 6,
    marginy: 10,
  })
  for (const { id } of nodes) layout.setNode(id, { ...size })
  for (const { from, to } of edges) if (from !== to) layout.setEdge(from, to, {})
  dagre.layout(layout)
  const { width, height } = layout.graph() as typeof size
  const centreOf = (id: string): Point => layout.node(id)
  const loopAt = ({ x, y }: Point) => `M${x + 16} ${y - size.height / 2}c8 -24 -40 -24 -32 0`
  const lines = (
    <svg width={width} height={height} aria-hidden="true">
      <marker id="arrow" viewBox="0 0 8 8" refX={8} refY={4} markerWidth={6} markerHeight={6} orient="auto">
        <path d="M0 0 8 4 0 8z" />
      </marker>
      {edges.map(({ from, to, delegates }) => (
        <path
          key={`${from} ${to} ${delegates}`}
          d={from === to ? loopAt(centreOf(from)) : curve(layout.edge(from, to).points)}
          class={delegates ? 'edge delegates' : 'edge'}
          marker-end="url(#arrow)"
        />
      ))}
    </svg>
  )
  return { width, height, lines, centreOf }
}

function stateOf({ waiting, running, queued, failed, done, total }: GraphNode) {
  if (waiting) return 'waiting'
  if (running || queued) return 'running'
  if (failed) return 'failed'
  return done === total ? 'done' : 'cancelled'
}

function noteOf(node: GraphNode) {
  if (node.batched === node.running) return node.total > 1 ? `${number(node.running)} batched` : 'batched'
  const kind = (['waiting', 'running', 'failed', 'reused'] as const).find(kind => node[kind] > 0)
  if (!kind) return stateOf(node) === 'running' ? 'queued' : stateOf(node)
  return node.total > 1 ? `${number(node[kind])} ${kind}` : kind
}

function hintOf({ nodes, edges }: Graph, node: GraphNode) {
  const after = edges.filter(({ to }) => to === node.id).map(({ from }) => nodes.find(({ id }) => id === from)?.title)
  return [node.title, node.phase && `Phase: ${node.phase}`, after.length && `After: ${after.join(', ')}`]
    .filter(Boolean)
    .join('\n')
}

type FlowProps = { graph: Graph; picked: string; onPick: (node: GraphNode) => void }

function Drawing({ graph, picked, onPick }: FlowProps) {
  const frame = useRef<HTMLDivElement>(null)
  const [room, setRoom] = useState(Number.POSITIVE_INFINITY)
  const shape = JSON.stringify([graph.nodes.length, graph.edges])
  const { width, height, lines, centreOf } = useMemo(() => layOut(graph), [shape])
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) => requestAnimationFrame(() => setRoom(contentRect.width)))
    if (frame.current) observer.observe(frame.current)
    return () => observer.disconnect()
  }, [])
  // A graph that shrank as a panel opened would pull up the rows below it.
  const zoom = Math.max(smallest, Math.min(1, room / width))
  const tallest = useMemo(() => ({ height: 0 }), [shape])
  if (Number.isFinite(room)) tallest.height = Math.min(Math.max(tallest.height, height * zoom), tallestFrame)
  // A run grows to the right.
  useLayoutEffect(() => {
    if (graph.nodes.some(node => node.running || node.waiting) && !frame.current?.matches(':hover'))
      frame.current?.scrollTo({ left: width })
  }, [shape])
  return (
    <div class="graph" ref={frame} style={{ minHeight: `${tallest.height}px`, maxHeight: `${tallestFrame}px` }}>
      <div class="canvas" style={{ width: `${width}px`, height: `${height}px`, zoom: String(zoom) }}>
        {lines}
        {graph.nodes.map(node => {
          const { x, y } = centreOf(node.id)
          const box = {
            left: `${x - size.width / 2}px`,
            top: `${y - size.height / 2}px`,
            width: `${size.width}px`,
            height: `${size.height}px`,
          }
          return (
            <button
              key={node.id}
              type="button"
              class={`node ${stateOf(node)}${node.asks ? ' asks' : ''}`}
              style={box}
              title={hintOf(graph, node)}
              aria-pressed={node.id === picked}
              onClick={() => onPick(node)}
            >
              <span class="line">
                <strong class="clip">{node.title}</strong>
                {node.total > 1 && <span class="count">×{number(node.total)}</span>}
              </span>
              <small class="line">
                <span class="clip">{place(node.site)}</span>
                <span class="note">{noteOf(node)}</span>
              </small>
              <TallyMeter tally={node} />
            </button>
          )
        })}
      </div>
    </div>
  )
}

export const Flow = (props: FlowProps) =>
  props.graph.nodes.length ? <Drawing {...props} /> : <p class="muted">No agent has been called.</p>
