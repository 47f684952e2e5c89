// The form that resumes a run which a cap has stopped, with higher caps.

import { post, runPath } from '../api.ts'
import { checked, Mistake, useMistakes } from '../form.tsx'
import { number } from '../format.ts'
import { useAction, useDraft, useLoad, useWindowEvent } from '../hooks.ts'
import { Action, Card, Complaint } from '../parts.tsx'
import type { Limits } from '../types.ts'
import type { Run } from './state.ts'

/** No cap of the run's can raise the project's budget. */
export const isAtCap = ({ status, error }: Run) => status === 'stopped' && error?.kind === 'limit' && !('budget' in error)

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

/** An amount of 0 is no cap. A comma is taken only between thousands of a count: 1,500 dollars could mean one and a half. */
function readCap({ unit, whole, most }: Field, typed: string): { amount: number; mistake?: string } {
  const text = typed.trim().replace(/^\$\s*/, '')
  const digits = whole && /^[1-9]\d{0,2}([,_ ]\d{3})+$/.test(text) ? text.replace(/\D/g, '') : text
  const amount = Number(digits) * unit
  const refuse = (mistake: string) => ({ amount: 0, mistake })
  if (!(whole ? /^\d*$/ : /^(\d*\.?\d+|\d+\.)?$/).test(digits) || amount >= 1e15)
    return refuse(`“${typed}” is not a ${whole ? 'whole number' : 'number such as 0.5 or 1500'}.`)
  if (typed.trim() && !amount) return refuse('Give an amount above 0, or leave it empty for no cap.')
  if (most && (!amount || amount > most)) return refuse(`This server allows at most ${most / unit}.`)
  return { amount }
}

/** At least one of the caps that were reached must rise. */
function readCaps(fields: Field[], typed: Record<string, string>) {
  const read = fields.map(field => {
    const text = typed[field.name] ?? field.proposed
    return { ...field, text, ...readCap(field, text) }
  })
  const reached = read.filter(({ mustRise }) => mustRise)
  if (reached.length && reached.every(({ amount, now }) => amount && amount <= now))
    reached[0].mistake = `Give more than ${reached[0].now}, or the run stops again at once.`
  return read
}

export function CapsForm({ run }: { run: Run }) {
  // The server may have been restarted with other caps, or baton.toml edited.
  const ceiling = useLoad<Limits>('limits', run.connection)
  useWindowEvent('focus', ceiling.reload)
  const [typed, setTyped] = useDraft<Record<string, string>>(`caps ${run.run} ${run.attempt}`, {})
  const action = useAction()
  const { form, tried, refuse } = useMistakes()
  const fields = readCaps(ceiling.data ? fieldsOf(run, ceiling.data) : [], typed)
  const blocked = fields.filter(({ mustRise, now, most }) => mustRise && most && most <= now)

  async function resume() {
    if (fields.some(({ mistake }) => mistake)) return refuse()
    // A cap that the run did not have and is not given is left out, so that the script can still declare one.
    const limits = Object.fromEntries(fields.map(({ name, amount, now }) => [name, amount || (now ? 0 : undefined)]))
    await post(`${runPath(run.run)}/resume`, { limits })
  }
  return (
    <Card title="Stopped at a cap" id="caps">
      <p class="asked">{run.error?.message.replace(/;.*/s, '.').replace(/^./, first => first.toUpperCase())}</p>
      <form
        ref={form}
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
                {...checked(`cap-${field.name}`, tried ? field.mistake : undefined)}
                name={field.name}
                inputMode="decimal"
                placeholder={field.most ? '' : 'no cap'}
                value={field.text}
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
              <Mistake id={`cap-${field.name}`} text={tried ? field.mistake : undefined} />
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
