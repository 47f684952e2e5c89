// Renders Markdown. markdown-it parses it, and its tokens become elements, so no text is ever read as HTML.

import markdownIt from 'markdown-it'
import { type ComponentChildren, h } from 'preact'
import { useMemo } from 'preact/hooks'

const parser = markdownIt({ html: false, breaks: true, linkify: true })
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

function nodesOf(tokens: Token[]) {
  const top: ComponentChildren[] = []
  const open: { token: Token; children: ComponentChildren[] }[] = []
  for (const token of tokens) {
    if (token.nesting === 1) {
      open.push({ token, children: [] })
      continue
    }
    const closed = token.nesting === -1 && open.pop()
    const siblings = open.at(-1)?.children ?? top
    siblings.push(closed ? elementOf(closed.token, closed.children) : leafOf(token))
  }
  return top
}

export const Markdown = ({ text }: { text: string }) =>
  useMemo(() => <div class="markdown">{nodesOf(parser.parse(text, {}))}</div>, [text])
