// Asks for the token, and says what is wrong with one.

import { useLayoutEffect, useRef } from 'preact/hooks'
import { offerToken } from './api.ts'
import { useAction } from './hooks.ts'
import { Action, Card, Complaint } from './parts.tsx'

/** Takes a token, the link that holds one, or the line that sets BATON_TOKEN. */
async function signIn(typed: string) {
  const text = typed.trim()
  const link = /^https?:\/\//i.test(text) && URL.canParse(text) ? new URL(text) : undefined
  const token = /(?:#token=|BATON_TOKEN=|^Bearer\s+)(["']?)(\S+)\1$/.exec(text)?.[2]
  if (link && !token)
    throw new Error('That link has no token. baton serve leaves it out when BATON_TOKEN is set: enter that value.')
  if (await offerToken(token ?? text)) return
  if (link && link.port !== location.port)
    throw new Error(`That link is for ${link.host}, and this page is ${location.host}. Open the link itself.`)
  throw new Error('That is not this server’s token. Each start of baton serve prints a new one, unless BATON_TOKEN is set.')
}

/** `refused` says that the page has had a token. */
export function SignIn({ refused, onDone }: { refused: boolean; onDone: () => void }) {
  const action = useAction()
  const input = useRef<HTMLInputElement>(null)
  useLayoutEffect(() => input.current?.focus(), [])
  function onSubmit(event: Event) {
    event.preventDefault()
    action.run(() => signIn(input.current?.value ?? '').then(onDone))
  }
  return (
    <main class="alone">
      <Card title="Sign in">
        <form onSubmit={onSubmit}>
          <p>
            {refused && 'The server does not accept the token that this page has; it may have been restarted. '}
            Paste the link that <code>baton serve</code> printed, or the value of <code>BATON_TOKEN</code>.
          </p>
          <label class="field">
            Link or token
            <input id="token" type="password" required autocomplete="off" ref={input} />
          </label>
          <Action class="primary" busy={action.busy}>
            Continue
          </Action>
          <Complaint problem={action.problem} />
        </form>
      </Card>
    </main>
  )
}
