// The images and PDFs that a model was shown, as the journal has them.

import { useEffect, useState } from 'preact/hooks'
import { getBytes, problemOf, runPath } from '../api.ts'
import { useAction } from '../hooks.ts'
import { Complaint } from '../parts.tsx'
import type { Attachment, Problem } from '../types.ts'
import { download } from '../value.tsx'

/** None of these can hold a script. */
const imageTypes = ['image/png', 'image/jpeg', 'image/gif', 'image/webp']

/** An image's own request could not carry the token, so its bytes are fetched first. */
function Picture({ path, attachment: { type, name } }: { path: string; attachment: Attachment }) {
  const [{ url, problem }, setState] = useState<{ url?: string; problem?: Problem }>({})
  useEffect(() => {
    const loading = getBytes(path).then(bytes => URL.createObjectURL(new Blob([bytes], { type })))
    loading.then(
      url => setState({ url }),
      error => setState({ problem: problemOf(error) }),
    )
    return () => void loading.then(URL.revokeObjectURL, () => {})
  }, [path])
  return url ? <img src={url} alt={name} /> : <Complaint problem={problem} />
}

function AttachmentView({ run, attachment }: { run: string; attachment: Attachment }) {
  const { type, name, hash } = attachment
  const path = `${runPath(run)}/attachments/${encodeURIComponent(hash)}`
  const action = useAction()
  const save = async () => download(name.split(/[\\/]/).pop() || hash, await getBytes(path))
  return (
    <figure class="attachment">
      {imageTypes.includes(type) && <Picture path={path} attachment={attachment} />}
      <figcaption class="line">
        <span class="clip">{name}</span>
        <button type="button" class="quiet" aria-label={`Download ${name}`} onClick={() => action.run(save)}>
          Download
        </button>
      </figcaption>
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
