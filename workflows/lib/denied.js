// The project's rules bind agents and not scripts, so a workflow that reads files itself must leave the denied ones out.

/**
 * Tells the files that a model may be sent from those that a rule keeps from it. It ends the run if none is left.
 * @param {string[]} matches
 * @param {string} argument The one that they match, such as glob=src/*.
 */
export function withoutDenied(matches, argument) {
  const denied = matches.filter(file => fs.denied(file))
  const files = matches.filter(file => !fs.denied(file))
  if (!denied.length) return { files, denied }
  const rule = fs.denied(denied[0])
  if (!files.length) fail(`Every file that matches ${argument} is kept from models by a rule, such as ${rule}`)
  console.warn(`${denied.length} of ${matches.length} files are skipped because of a rule, such as ${rule}`)
  return { files, denied }
}
