// Tells a document from data. Rendering takes characters away, so text is shown as it is unless it is plainly Markdown.

const fenced = /^ {0,3}(`{3,}|~{3,})[\s\S]*?^ {0,3}\1/gm
const inline = /`[^`\n]+`/g

const structure = [
  /^#{1,6} \S.*\r?\n\s*(\n|[-*] |\d+\. |\|)/m,
  /^\s*\|?\s*:?-{2,}:?\s*\|/m,
  /(^|\s)\*\*[^\s*][^*\n]*\*\*($|[\s.,:;])/,
]
const list = /^([-*]|\d+\.) \S.*\r?\n\s*([-*]|\d+\.) \S/m

const codeLine =
  /^\s*(#!|(def|class|import|from|func|fn|function|const|let|var|return|package|export|if|for)\b.*[\w:;{)'"]$|[\w.[\]]+ ?[:+-]?= ?\S|[a-z_-]+:( \S+)?$|[-+]{3} |@@ )|[;{}]$|\):$/

/** A script's whole result, or a model's whole answer, is more likely prose than a field is, so a list is enough there. */
export function isMarkdown(text: string, isWhole = false) {
  const start = text.slice(0, 20_000)
  const unfenced = start.replace(fenced, '')
  const prose = unfenced.replace(inline, 'code')
  if (unfenced === start && !structure.some(sign => sign.test(prose)) && !(isWhole && list.test(prose))) return false
  const lines = prose.split(/\r?\n/).filter(line => line.trim())
  const code = lines.filter(line => line.length < 200 && codeLine.test(line.trimEnd()))
  return code.length * 5 <= lines.length
}
