// Text for prompts, reports and GitHub.

/**
 * Joins the parts of a context under their names. As an object it would be sent as JSON, with a diff on one escaped line.
 * @param {Record<string, string | string[] | false | undefined>} parts Empty ones are left out.
 */
export const sections = parts =>
  Object.entries(parts)
    .map(([name, part]) => [name, Array.isArray(part) ? part.map(item => `- ${item}`).join('\n') : part])
    .filter(([, text]) => text)
    .map(([name, text]) => `${name}:\n${text}`)
    .join('\n\n')

/**
 * Returns a Markdown list under a heading, or nothing for no items.
 * @param {string} title
 * @param {string[]} items
 */
export const titledList = (title, items) =>
  items.length ? [`## ${title}\n\n${items.map(item => `- ${item.replaceAll('\n', '\n  ')}`).join('\n')}`] : []

/**
 * Puts a space of no width after each @, written in any way, so that GitHub notifies nobody.
 * @param {string} text
 */
export const withoutMentions = text => text.replace(/@|&#0*64;|&#x0*40;|&commat;/gi, '@\u200b')

/**
 * Returns a text as one line of Markdown in which only code spans are markup: no mention, image, HTML or hidden comment.
 * @param {string} text
 */
export function inert(text) {
  const pieces = text.replace(/\s+/g, ' ').split(/((?<!`)`[^`]+`(?!`))/)
  const escaped = pieces.map((piece, i) =>
    i % 2 ? piece : piece.replace(/[\\`<>[\]&*~]/g, '\\$&').replace(/#(?=\d)/g, '#\u200b'),
  )
  return withoutMentions(escaped.join('').replaceAll('<!--', '<!\u200b--'))
}
