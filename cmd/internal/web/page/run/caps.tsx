// The form that resumes a run which a cap has stopped, with higher caps.

import { post, runPath } from '../api.ts'
import { number } from '../format.ts'
import { useAction, useDraft, useLoad } from '../hooks.ts'
import { Action, Card, Complaint } from '../parts.tsx'
import type { Limits } from '../types.ts'
import type { Run } from './state.ts'

export const isAtCap = ({ status, error }: Run) => status === 'stopped' && error?.kind === 'limit'

/** `unit` is how much of the cap a 1 in its field is. */
const caps = [
  { name: 'calls', flag: '--max-calls', label: 'Calls', unit: 1, whole: true },
  { name: 'cost', flag: '--max-cost', label: 'Cost, in dollars', unit: 1, whole: false },
  { name: 'tokens', flag: '--max-tokens', label: 'Tokens', unit: 1, whole: true },
  { name: 'timeout', flag: '--timeout', label: 'Time, in minutes', unit: 60_000, whole: false },
] as const

/** The message of a stop advises a flag for each cap that the rest of the run would reach. */
function fieldsOf(run: Run, ceiling: Limits) {
  return caps.map(cap => {
    const [now = 0, most = 0] = [run.limits[cap.name], ceiling[cap.name]]
    const advice = new RegExp(`${cap.flag} (\\S+)`).exec(run.error?.message ?? '')?.[1]
    const wanted = advice ? (cap.name === 'timeout' ? 2 * now : Number(advice)) : now
    const proposed = most ? Math.min(wanted || most, most) : wanted
    // A time limit starts again with each attempt.
    const mustRise = !!advice && cap.name !== 'timeout'
    return {
      ...cap,
      now,
      most,
      reached: !!advice,
      mustRise,
      proposed: proposed ? String(Number((proposed / cap.unit).toPrecision(12))) : '',
    }
  })
}

type Field = ReturnType<typeof fieldsOf>[number]

function amountOf({ label, unit, whole, most }: Field, text: string) {
  const amount = Number(text.replace(/^\s*\$|[\s_]|,(?=\d{3}(\D|$))/g, '')) * unit
  if (!(amount >= 0 && amount < 1e15) || (whole && amount % 1))
    throw new Error(`${label}: “${text}” is not a ${whole ? 'whole ' : ''}number.`)
  if (text.trim() && !amount) throw new Error(`${label}: give an amount above 0, or leave it empty for no cap.`)
  if (most && (!amount || amount > most)) throw new Error(`${label}: this server allows at most ${most / unit}.`)
  return amount
}

export function CapsForm({ run }: { run: Run }) {
  const ceiling = useLoad<Limits>('limits')
  const [typed, setTyped] = useDraft<Record<string, string>>(`caps ${run.run} ${run.attempt}`, {})
  const action = useAction()
  const fields = ceiling.data ? fieldsOf(run, ceiling.data) : []
  const blocked = fields.filter(({ mustRise, now, most }) => mustRise && most && most <= now)
  const textOf = (field: Field) => typed[field.name] ?? field.proposed

  async function resume() {
    // A cap that the run did not have and is not given is left out, so that the script can still declare one.
    const limits = Object.fromEntries(
      fields.map(field => [field.name, amountOf(field, textOf(field)) || (field.now ? 0 : undefined)]),
    )
    const reached = fields.filter(({ mustRise }) => mustRise)
    if (reached.length && reached.every(({ name, now }) => (limits[name] || Infinity) <= now)) {
      throw new Error(`${reached[0].label}: give more than ${reached[0].now}, or the run stops again at once.`)
    }
    await post(`${runPath(run.run)}/resume`, { limits })
  }
  return (
    <Card title="Stopped at a cap" id="caps">
      <p class="asked">{run.error?.message.replace(/;.*/s, '.').replace(/^./, first => first.toUpperCase())}</p>
      <form
        onSubmit={event => {
          event.preventDefault()
          action.run(resume)
        }}
      >
        <div class="caps">
          {fields.map(field => (
            <label key={field.name} class={field.reached ? 'field reached' : 'field'}>
              <span>{field.label}</span>
              <input
                name={field.name}
                inputMode="decimal"
                placeholder={field.most ? '' : 'no cap'}
                value={textOf(field)}
                onInput={event => setTyped({ ...typed, [field.name]: event.currentTarget.value })}
              />
              <small>
                {[
                  field.now && `was ${number(field.now / field.unit)}`,
                  field.most && `at most ${number(field.most / field.unit)}`,
                ]
                  .filter(Boolean)
                  .join(' · ')}
              </small>
            </label>
          ))}
        </div>
        {blocked.map(({ flag, label }) => (
          <p key={flag}>
            {label}: the run is at this server’s own limit. To go higher, restart <code>baton serve</code> with a higher{' '}
            <code>{flag}</code>, or give that to <code>baton resume {run.run}</code>.
          </p>
        ))}
        <Action id="raise" class="primary" off={!ceiling.data} busy={action.busy}>
          Resume with these caps
        </Action>
        <Complaint problem={action.problem ?? ceiling.problem} />
      </form>
    </Card>
  )
}
