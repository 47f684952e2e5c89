// currentRun.

const [id, workflow, url] = host.currentRun()

provided.currentRun = Object.freeze({ id, workflow, url: url || null })
