// Findings as SARIF 2.1.0, which code scanning and editors read.

/** @type {Record<string, string>} */
const levels = { critical: 'error', major: 'error', minor: 'warning' }

/**
 * @param {(import('./comments.js').Finding & { id: string })[]} findings
 * @param {Record<string, string>} aspects What each aspect of a review is about.
 * @param {string[]} notReviewed
 */
export function sarifOf(findings, aspects, notReviewed) {
  // Brackets would make a link, and braces a placeholder.
  const message = (/** @type {string} */ text) => ({ text: text.replace(/[\\[\]]/g, '\\$&').replace(/[{}]/g, '$&$&') })
  const rules = Object.entries(aspects).map(([id, text]) => ({ id, shortDescription: { text } }))
  const results = findings.map(({ id, aspect, severity, path, line, problem }) => {
    // Code scanning needs a line, even for a finding about a whole file.
    const artifactLocation = { uri: path.split('/').map(encodeURIComponent).join('/'), uriBaseId: '%SRCROOT%' }
    return {
      ruleId: aspect,
      level: levels[severity],
      message: message(problem),
      locations: path ? [{ physicalLocation: { artifactLocation, region: { startLine: line ?? 1 } } }] : [],
      properties: { change: id, severity },
    }
  })
  const invocation = {
    executionSuccessful: !notReviewed.length,
    toolExecutionNotifications: notReviewed.map(name => ({ level: 'error', message: message(`Not reviewed: ${name}`) })),
  }
  const run = { tool: { driver: { name: 'baton review-prs', rules } }, invocations: [invocation], results }
  const schema = 'https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json'
  return `${JSON.stringify({ $schema: schema, version: '2.1.0', runs: [run] }, null, 2)}\n`
}
