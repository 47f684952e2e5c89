// Saves a file from the page.

export function download(name: string, content: BlobPart) {
  // With a type, a browser might open the file as a document of this origin.
  const href = URL.createObjectURL(new Blob([content], { type: 'application/octet-stream' }))
  Object.assign(document.createElement('a'), { href, download: name }).click()
  setTimeout(() => URL.revokeObjectURL(href), 60_000)
}
