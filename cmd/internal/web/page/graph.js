// Draws the flow: dagre places it, the edges are SVG, and each node is a button.

import { fill, h, tallyMeter } from './dom.js'
import { number, place } from './format.js'

const size = { width: 164, height: 66 }

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function svg(tag, attributes) {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag)
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value))
  return element
}

/**
 * A line that bends smoothly at each inner point.
 * @param {{ x: number, y: number }[]} points
 */
function curve([first, ...rest]) {
  const bends = rest.slice(0, -1).map((point, i) => {
    const next = rest[i + 1]
    return `Q${point.x} ${point.y} ${(point.x + next.x) / 2} ${(point.y + next.y) / 2}`
  })
  return `M${first.x} ${first.y}${bends.join('')}L${rest[rest.length - 1].x} ${rest[rest.length - 1].y}`
}

/** @param {GraphNode} node */
function stateOf({ waiting, running, queued, failed, done, total }) {
  if (waiting) return 'waiting'
  if (running || queued) return 'running'
  if (failed) return 'failed'
  return done === total ? 'done' : 'cancelled'
}

/** @param {GraphNode} node */
function noteOf(node) {
  const kinds = /** @type {const} */ (['waiting', 'running', 'failed', 'reused'])
  const kind = kinds.find(kind => node[kind] > 0)
  if (!kind) return stateOf(node) === 'running' ? 'queued' : stateOf(node)
  return node.total > 1 ? `${number(node[kind])} ${kind}` : kind
}

/** @param {(node: GraphNode | undefined) => void} onPick */
export function graphView(onPick) {
  const canvas = h('div', 'canvas')
  const element = h('div', 'graph', canvas)
  /** @type {Map<string, HTMLButtonElement>} */
  let buttons = new Map()
  let [shape, picked] = ['', '']

  /** @param {GraphNode | undefined} node */
  function pick(node) {
    picked = !node || picked === node.id ? '' : node.id
    for (const [id, button] of buttons) button.ariaPressed = String(id === picked)
    onPick(picked ? node : undefined)
  }

  /** @param {Graph} graph */
  function layOut({ nodes, edges }) {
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
    const { width, height } = layout.graph()
    const lines = svg('svg', { width, height, 'aria-hidden': 'true' })
    const arrow = svg('marker', {
      id: 'arrow',
      viewBox: '0 0 8 8',
      refX: 8,
      refY: 4,
      markerWidth: 6,
      markerHeight: 6,
      orient: 'auto',
    })
    lines.append(fill(arrow, svg('path', { d: 'M0 0 8 4 0 8z' })))
    for (const { from, to, delegates } of edges) {
      const { x, y } = layout.node(from)
      const d = from === to ? `M${x + 16} ${y - size.height / 2}c8 -24 -40 -24 -32 0` : curve(layout.edge(from, to).points)
      lines.append(svg('path', { d, class: delegates ? 'edge delegates' : 'edge', 'marker-end': 'url(#arrow)' }))
    }
    const focused = document.activeElement
    buttons = new Map(nodes.map(({ id }) => [id, buttons.get(id) ?? h('button', { ariaPressed: 'false' })]))
    for (const [id, button] of buttons) {
      const { x, y } = layout.node(id)
      Object.assign(button.style, {
        left: `${x - size.width / 2}px`,
        top: `${y - size.height / 2}px`,
        width: `${size.width}px`,
        height: `${size.height}px`,
      })
    }
    Object.assign(fill(canvas, lines, ...buttons.values()).style, { width: `${width}px`, height: `${height}px` })
    if (focused instanceof HTMLElement && canvas.contains(focused)) focused.focus({ preventScroll: true })
    shrinkToFit()
    // A run grows to the right.
    if (nodes.some(node => node.running || node.waiting)) element.scrollLeft = element.scrollWidth
  }

  // Below this scale the text is too small, so the graph scrolls instead.
  const smallest = 0.62
  function shrinkToFit() {
    canvas.style.zoom = String(Math.max(smallest, Math.min(1, element.clientWidth / Number.parseFloat(canvas.style.width))))
  }
  new ResizeObserver(() => requestAnimationFrame(shrinkToFit)).observe(element)

  /** @param {Graph} graph */
  function show(graph) {
    const next = JSON.stringify([graph.nodes.length, graph.edges])
    if (next !== shape && graph.nodes.length) layOut(graph)
    shape = next
    element.classList.toggle('empty', !graph.nodes.length)
    if (picked && !graph.nodes.some(({ id }) => id === picked)) pick(undefined)
    for (const node of graph.nodes) {
      const button = /** @type {HTMLButtonElement} */ (buttons.get(node.id))
      const after = graph.edges
        .filter(({ to }) => to === node.id)
        .map(({ from }) => graph.nodes.find(({ id }) => id === from)?.title)
      const title = [node.title, node.phase && `Phase: ${node.phase}`, after.length && `After: ${after.join(', ')}`]
        .filter(Boolean)
        .join('\n')
      Object.assign(button, { className: `node ${stateOf(node)}${node.asks ? ' asks' : ''}`, title, onclick: () => pick(node) })
      fill(
        button,
        h('span', 'line', h('strong', 'clip', node.title), node.total > 1 && h('span', 'count', `×${number(node.total)}`)),
        h('small', 'line', h('span', 'clip', place(node.site)), h('span', 'note', noteOf(node))),
        tallyMeter(node),
      )
    }
  }
  return { element, show }
}
