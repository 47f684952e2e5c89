// What the forms share: a mistake is told at its field, and that field is brought into view.

import { useLayoutEffect, useRef, useState } from 'preact/hooks'

/** The properties of a control whose `Mistake` has the ID `${id}-mistake`. */
export const checked = (id: string, mistake?: string) => ({ id, 'aria-invalid': !!mistake, 'aria-describedby': `${id}-mistake` })

export const Mistake = ({ id, text }: { id: string; text?: string }) =>
  text ? (
    <small id={`${id}-mistake`} class="complaint" role="alert">
      {text}
    </small>
  ) : null

/** `tried` says that the form has been sent with a mistake. `refuse` notes that, and goes to the first such field. */
export function useMistakes() {
  const form = useRef<HTMLFormElement>(null)
  const [refusals, setRefusals] = useState(0)
  useLayoutEffect(() => {
    const control = refusals > 0 ? form.current?.querySelector<HTMLElement>('[aria-invalid=true]') : null
    control?.focus({ preventScroll: true })
    control?.closest('.field')?.scrollIntoView({ block: 'nearest' })
  }, [refusals])
  return { form, tried: refusals > 0, refuse: () => setRefusals(refusals + 1) }
}
