// Checks of a workflow's arguments.

/**
 * Returns the error for one item that cannot be worked on. It is reported without the script's lines.
 * @param {string} message
 */
export const inputError = message => Object.assign(new Error(message), { kind: 'input' })

/**
 * Ends the run if an argument is given and empty. That is what an unset shell variable leaves, and it would otherwise
 * pass for the default, or for a list with nothing to do.
 * @param {object} args
 */
export function refuseEmpty(args) {
  for (const [name, value] of Object.entries(args)) {
    const content = typeof value === 'string' ? value.trim() : value
    if (content.length === 0) fail(`${name} is empty: give it a value or, if it is optional, leave it out`)
  }
}
