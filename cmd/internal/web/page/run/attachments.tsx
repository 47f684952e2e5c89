// The images, PDFs and text files that a model was shown, as the journal has them.

import { useEffect, useRef, useState } from 'preact/hooks'
import { getBytes, problemOf, runPath } from '../api.ts'
import { download } from '../download.ts'
import { useAction } from '../hooks.ts'
import { Complaint, Section } from '../parts.tsx'
import type { Attachment, Problem } from '../types.ts'
import { Source } from '../value.tsx'

/** None of these can hold a script. */
const imageTypes = ['image/png', 'image/jpeg', 'image/gif', 'image/webp']

/** The top of an image, which opens at its full size. Its own request could not carry the token, so its bytes are fetched first. */
function Picture({ path, attachment: { type, name } }: { path: string; attachment: Attachment }) {
  const [{ url, problem }, setState] = useState<{ url?: string; problem?: Problem }>({})
  const [open, setOpen] = useState(false)
  const dialog = useRef<HTMLDialogElement>(null)
  useEffect(() => {
    const loading = getBytes(path).then(bytes => URL.createObjectURL(new Blob([bytes], { type })))
    loading.then(
      url => setState({ url }),
      error => setState({ problem: problemOf(error) }),
    )
    return () => void loading.then(URL.revokeObjectURL, () => {})
  }, [path])
  useEffect(() => void (open && dialog.current?.showModal()), [open])
  if (!url) return <Complaint problem={problem} />
  return (
    <>
      <button type="button" class="preview" aria-label={`Open ${name} in full`} onClick={() => setOpen(true)}>
        <img src={url} alt={name} />
      </button>
      {open && (
        // Esc closes the image, and must not reach the panel behind it.
        <dialog ref={dialog} aria-label={name} onClose={() => setOpen(false)} onKeyDown={event => event.stopPropagation()}>
          <button type="button" class="close" aria-label="Close the image" title="Esc" onClick={() => dialog.current?.close()}>
            ✕
          </button>
          <img src={url} alt={name} />
        </dialog>
      )}
    </>
  )
}

function AttachmentView({ run, attachment }: { run: string; attachment: Attachment }) {
  const { type, name, hash, text = '' } = attachment
  const path = `${runPath(run)}/attachments/${encodeURIComponent(hash ?? '')}`
  const action = useAction()
  const save = async () => download(name.split(/[\\/]/).pop() || 'attachment', hash ? await getBytes(path) : text)
  return (
    <figure class={hash ? 'attachment' : 'attachment whole'}>
      <figcaption class="line">
        <span class="clip">{name}</span>
        <button type="button" class="quiet" name="download" aria-label={`Download ${name}`} onClick={() => action.run(save)}>
          Download
        </button>
      </figcaption>
      {imageTypes.includes(type) && <Picture path={path} attachment={attachment} />}
      {!hash && (
        <Section title="its text">
          <Source value={text} />
        </Section>
      )}
      <Complaint problem={action.problem} />
    </figure>
  )
}

export const Attachments = ({ run, attachments }: { run: string; attachments?: Attachment[] }) =>
  attachments?.length ? (
    <div class="attachments">
      {attachments.map((attachment, i) => (
        <AttachmentView key={i} run={run} attachment={attachment} />
      ))}
    </div>
  ) : null
