// Renders Markdown. markdown-it parses it, and its tokens become elements, so no text is ever read as HTML.

import markdownIt from 'markdown-it'
import { type ComponentChildren, h } from 'preact'
import { useMemo } from 'preact/hooks'

const parser = markdownIt({ html: false, breaks: true, linkify: true })
// A backslash in a model's text is far more often part of a path or a regular expression than an escape.
parser.disable('escape')
// Any other link stays text. A relative one would lead into this page, where #token= replaces the token.
parser.validateLink = (url: string) => /^(https?:\/\/|mailto:)/i.test(url)

type Token = ReturnType<typeof parser.parse>[number]

const linkTo = (href: unknown) => ({ href: String(href), title: String(href), target: '_blank', rel: 'noopener noreferrer' })

function elementOf(token: Token, children: ComponentChildren[]): ComponentChildren {
  if (token.hidden) return children
  switch (token.tag) {
    case 'a':
      return <a {...linkTo(token.attrGet('href'))}>{children}</a>
    case 'ol':
      return <ol start={Number(token.attrGet('start') ?? 1)}>{children}</ol>
    case 'th':
    case 'td':
      return h(token.tag, { class: String(token.attrGet('style') ?? '').replace('text-align:', 'align-') }, children)
    case 'table':
      return (
        <div class="scrolls">
          <table>{children}</table>
        </div>
      )
    default:
      return h(token.tag, null, children)
  }
}

function leafOf(token: Token): ComponentChildren {
  switch (token.type) {
    case 'inline':
      return nodesOf(token.children ?? [])
    case 'code_inline':
      return <code>{token.content}</code>
    case 'fence':
    case 'code_block':
      return <pre>{token.content}</pre>
    case 'softbreak':
    case 'hardbreak':
      return <br />
    case 'hr':
      return <hr />
    // Loading an image would tell its server what a model put in the address.
    case 'image':
      return <a {...linkTo(token.attrGet('src'))}>[image: {token.content || token.attrGet('src')}]</a>
    default:
      return token.content
  }
}

/** Reports whether emphasis is really code, such as __init__, a*b*c or .*x.*, given the text before it. */
function isCode({ markup }: Token, children: ComponentChildren[], before: ComponentChildren) {
  if (markup === '__') return children.length === 1 && /^\w+$/.test(String(children[0]))
  return markup === '*' && typeof before === 'string' && /[\w.\])]$/.test(before)
}

function nodesOf(tokens: Token[]) {
  const top: ComponentChildren[] = []
  const open: { token: Token; children: ComponentChildren[] }[] = []
  for (const token of tokens) {
    if (token.type === 'text' && !token.content) continue
    if (token.nesting === 1) {
      open.push({ token, children: [] })
      continue
    }
    const closed = token.nesting === -1 && open.pop()
    const siblings = open.at(-1)?.children ?? top
    if (!closed) siblings.push(leafOf(token))
    else if (isCode(token, closed.children, siblings.at(-1))) siblings.push(token.markup, ...closed.children, token.markup)
    else siblings.push(elementOf(closed.token, closed.children))
  }
  return top
}

export const Markdown = ({ text }: { text: string }) =>
  useMemo(() => <div class="markdown">{nodesOf(parser.parse(text, {}))}</div>, [text])
