// The page of one run, kept up to date while it is in view.

import { follow, request } from './api.js'
import { callPanel } from './call.js'
import { act, badge, card, complaintLine, drawer, h, meter, tallyMeter, valueBlock } from './dom.js'
import { cost, duration, number, place } from './format.js'
import { graphView } from './graph.js'
import { questionList } from './questions.js'
import { timeline } from './timeline.js'

const keptLogLines = 500

/**
 * @param {string} id
 * @param {AbortSignal} leaving
 * @param {() => void} onStatus
 */
export function runPage(id, leaving, onStatus) {
  const [complaint, connection] = [complaintLine(), complaintLine()]
  const [header, figures, phases] = [h('header', 'title'), h('div', 'figures'), h('div', 'phases')]
  const [ending, given, log] = [h('div', 'stack'), h('div', 'stack'), h('pre', { className: 'log', tabIndex: 0 })]
  const panel = callPanel(id)
  const calls = timeline(panel.open)
  const graph = graphView(calls.showNode)
  const questions = questionList(id)
  const logCard = card('Log', log)
  const body = h(
    'div',
    { className: 'stack', hidden: true },
    questions.element,
    ending,
    figures,
    card('Flow', phases, graph.element),
    calls.element,
    logCard,
    given,
  )

  const drawHeader = drawer(header, (/** @type {Pick<Update, 'run' | 'workflow' | 'status' | 'attempt' | 'offline'>} */ run) => {
    const [verb, label] = run.status === 'running' ? ['cancel', 'Stop'] : ['resume', 'Resume']
    const button = h(
      'button',
      { id: verb, onclick: () => act(button, complaint, () => request(`runs/${run.run}/${verb}`, {})) },
      label,
    )
    document.title = `${run.workflow}: ${run.status} · baton`
    onStatus()
    return [
      h('h1', 'clip', run.workflow),
      h('span', { id: 'status', role: 'status' }, badge(run.status)),
      run.offline && h('span', 'badge', 'offline: stand-in answers'),
      h('code', 'muted grow', run.run, run.attempt > 1 && ` · attempt ${run.attempt}`),
      run.status !== 'done' && button,
    ]
  })
  const drawEnding = drawer(
    ending,
    (/** @type {Pick<Update, 'error' | 'result' | 'failures'>} */ { error, result, failures }) => [
      error &&
        card(
          'Why it ended',
          h('p', 'problem', error.message),
          !!error.source && h('pre', '', `${place(error)}  ${error.source.trim()}`),
        ),
      result !== null && Object.assign(card('Result', valueBlock(result)), { id: 'result' }),
      failures.length > 0 &&
        card('Failures', valueBlock(failures.map(({ label, kind, message }) => `${label}: ${kind}: ${message}`).join('\n'))),
    ],
  )
  const drawArgs = drawer(given, args => [args !== null && card('Arguments', valueBlock(args))])
  const drawPhases = drawer(phases, (/** @type {Update['phases']} */ all) =>
    all
      .filter(({ title }) => title)
      .map(phase =>
        h(
          'div',
          '',
          h('span', 'clip', phase.title),
          h('small', '', phase.total > 0 && `${number(phase.done + phase.failed)}/${number(phase.total)}`),
          tallyMeter(phase),
        ),
      ),
  )

  let tick = () => {}
  /** @param {Update} update */
  function show(update) {
    const { run, workflow, status, attempt, offline, error, result } = update
    body.hidden = false
    connection.textContent = ''
    drawHeader({ run, workflow, status, attempt, offline })
    drawEnding({ error, result, failures: status === 'running' ? [] : update.failures })
    drawArgs(update.args)
    drawPhases(update.phases)
    questions.show(status === 'running' || status === 'waiting' ? update.questions : [])
    graph.show(update.graph)
    calls.take(update)
    panel.notice(update.rows)
    addToLog(log, update)
    logCard.hidden = !log.firstChild
    const received = Date.now()
    tick = () => {
      const now = update.now + (status === 'running' ? Date.now() - received : 0)
      figures.replaceChildren(...figuresOf(update, now - update.startedAt))
      calls.draw(now)
      if (status !== 'running') tick = () => {}
    }
    tick()
  }

  const clock = setInterval(() => tick(), 500)
  leaving.addEventListener('abort', () => clearInterval(clock))
  followWhileVisible(id, leaving, show, connection)
  return h('div', 'split', h('div', 'page', header, connection, complaint, body), panel.element)
}

/**
 * A browser allows few connections to one server, so a hidden tab gives up its own.
 * @param {string} id
 * @param {AbortSignal} leaving
 * @param {(update: Update) => void} show
 * @param {HTMLElement} complaint
 */
async function followWhileVisible(id, leaving, show, complaint) {
  let hiding = new AbortController()
  document.addEventListener('visibilitychange', () => document.hidden && hiding.abort(), { signal: leaving })
  while (!leaving.aborted) {
    hiding = new AbortController()
    const signal = AbortSignal.any([leaving, hiding.signal])
    if (!document.hidden)
      await follow(id, signal, show).catch(error => signal.aborted || complaint.replaceChildren(error.message))
    await new Promise(resolve => setTimeout(resolve, document.hidden ? 200 : 2000))
  }
}

/**
 * @param {HTMLElement} log
 * @param {Update} update
 */
function addToLog(log, update) {
  const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 8
  if (update.fresh) log.replaceChildren()
  for (const { time, level, text } of update.log) {
    log.append(
      h(
        'div',
        `level-${level}`,
        h('time', 'muted', new Date(time).toLocaleTimeString('en-GB')),
        level === 'note' && 'note: ',
        text,
      ),
    )
  }
  while (log.childElementCount > keptLogLines) log.firstChild?.remove()
  if (atEnd) log.scrollTop = log.scrollHeight
}

/**
 * @param {Update} update
 * @param {number} elapsed
 */
function figuresOf({ calls, usage, saved, limits, attempt }, elapsed) {
  // The cap also counts the calls of earlier attempts, which this figure does not.
  const callCap = attempt === 1 ? limits.calls : undefined
  /** @type {(name: string, used: number | null, cap: number | undefined, write: (n: number) => string, note: string) => HTMLElement} */
  const figure = (name, used, cap, write, note) => {
    const value = h(
      'p',
      '',
      h('strong', '', used === null ? 'unknown' : write(used)),
      !!cap && h('small', '', ` of ${write(cap)}`),
    )
    const bar = !!cap && used !== null && meter(cap, { [used >= 0.8 * cap ? 'waiting' : 'running']: used })
    return h('div', 'card', h('h2', '', name), value, h('small', '', note), bar)
  }
  return [
    figure('Live calls', calls.live, callCap, number, `${number(calls.reused)} reused · ${number(calls.failed)} failed`),
    figure(
      'Cost',
      usage.costUsd,
      limits.cost,
      cost,
      saved.costUsd ? `${cost(saved.costUsd)} saved by reuse` : 'over all attempts',
    ),
    figure('Tokens', usage.inputTokens + usage.outputTokens, limits.tokens, number, `${number(usage.outputTokens)} output`),
    figure('Time', elapsed, limits.timeout, duration, 'this attempt'),
  ]
}
