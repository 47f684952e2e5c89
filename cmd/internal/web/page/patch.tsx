// Shows unified diffs.

import { useMemo } from 'preact/hooks'
import { number } from './format.ts'
import { Section, Some } from './parts.tsx'

const kinds: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'hunk', '\\': 'hunk' }

/** Each line starts with a space, -, + or @@. */
export const DiffLines = ({ lines }: { lines: string[] }) => (
  <pre class="diff">
    <Some of={lines} most={400}>
      {(line, i) => (
        <div key={i} class={kinds[line[0]]}>
          {line || ' '}
        </div>
      )}
    </Some>
  </pre>
)

export const isPatch = (text: string) => text.startsWith('diff --git ')

function fileOf(text: string) {
  const lines = text.replace(/\n$/, '').split('\n')
  const firstHunk = lines.findIndex(line => line.startsWith('@@'))
  const [header, hunks] = firstHunk < 0 ? [lines, []] : [lines.slice(0, firstHunk), lines.slice(firstHunk)]
  const after = (start: string) => header.find(line => line.startsWith(start))?.slice(start.length)
  // Unless the file was renamed, the first line has its name twice. The name may hold spaces.
  const both = header[0].slice('diff --git '.length)
  const name = after('rename to ') ?? both.slice((both.length + 1) / 2).replace(/^("?)b\//, '$1')
  const notes = [
    after('new file') && 'new',
    after('deleted file') && 'deleted',
    after('rename from ') && `was ${after('rename from ')}`,
    after('new mode ') && `mode ${after('new mode ')}`,
    after('Binary files') && 'binary',
  ]
  const count = (sign: string) => hunks.filter(line => line[0] === sign).length
  return { name, note: notes.filter(Boolean).join(', '), hunks, added: count('+'), removed: count('-') }
}

/** A patch as git writes it, file by file. */
export function Patch({ text }: { text: string }) {
  const files = useMemo(() => text.split(/(?<=\n)(?=diff --git )/).map(fileOf), [text])
  return (
    <div class="stack patch">
      <Some of={files}>
        {({ name, note, hunks, added, removed }) => (
          <Section
            key={`${name} ${note}`}
            open={files.length <= 10}
            title={
              <>
                <code>{name}</code> <small class="added">+{number(added)}</small>{' '}
                <small class="removed">−{number(removed)}</small> <small>{note}</small>
              </>
            }
          >
            {hunks.length > 0 && <DiffLines lines={hunks} />}
          </Section>
        )}
      </Some>
    </div>
  )
}
