package tools

import (
	"net/url"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/baton/baton/bindings/internal/network"
)

// readableText returns what a person would read on a page, with Markdown for headings, lists, links and
// code. It works on tokens and builds no tree, so deep nesting costs nothing.
func readableText(page string, base *url.URL) string {
	writer := textWriter{base: base}
	tokens := html.NewTokenizer(strings.NewReader(page))
	// Links become absolute, so the text could otherwise outgrow the page many times over.
	for tokens.Next() != html.ErrorToken && writer.text.Len() <= 2*network.MaxBody {
		token := tokens.Token()
		switch token.Type {
		case html.TextToken:
			writer.words(token.Data)
		case html.StartTagToken, html.SelfClosingTagToken:
			writer.open(token)
		case html.EndTagToken:
			writer.close(token.DataAtom)
		}
	}
	if tokens.Err() == nil {
		writer.text.WriteString("\n[The rest of the page is too long to show.]")
	}
	return strings.TrimSpace(writer.text.String())
}

type textWriter struct {
	base *url.URL
	text strings.Builder
	// gap and prefix wait for the next word, so that empty elements leave nothing behind.
	gap, prefix string
	// hidden is the element whose content is being left out.
	hidden       atom.Atom
	preformatted bool
	// target is the address of the open link, and linkHasText says whether its [ has been written.
	target      *url.URL
	linkHasText bool
}

func (w *textWriter) open(tag html.Token) {
	if w.hidden != 0 {
		return
	}
	w.separate(gapAround(tag.DataAtom))
	switch tag.DataAtom {
	case atom.Script, atom.Style, atom.Noscript, atom.Template, atom.Svg, atom.Iframe:
		if tag.Type == html.StartTagToken {
			w.hidden = tag.DataAtom
		}
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		w.prefix = strings.Repeat("#", int(tag.Data[1]-'0')) + " "
	case atom.Li:
		w.prefix = "- "
	case atom.Td, atom.Th:
		w.write("|")
		w.separate(" ")
	case atom.Pre:
		w.write("```\n")
		w.preformatted = true
	case atom.Img:
		w.words(attribute(tag, "alt"))
	case atom.A:
		w.endLink()
		href := strings.TrimSpace(attribute(tag, "href"))
		target, err := url.Parse(href)
		if err == nil && href != "" && href[0] != '#' && (target.Scheme == "" || strings.HasPrefix(target.Scheme, "http")) && !w.preformatted {
			w.target = target
		}
	}
}

func (w *textWriter) close(tag atom.Atom) {
	switch {
	case w.hidden != 0:
		if tag == w.hidden {
			w.hidden = 0
		}
		return
	case tag == atom.A:
		w.endLink()
	case tag == atom.Pre && w.preformatted:
		w.text.WriteString("\n```")
		w.preformatted = false
	case strings.Contains(gapAround(tag), "\n"):
		w.prefix = ""
	}
	w.separate(gapAround(tag))
}

func gapAround(tag atom.Atom) string {
	switch tag {
	case atom.P, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Title, atom.Pre, atom.Table, atom.Ul, atom.Ol, atom.Blockquote, atom.Hr:
		return "\n\n"
	case atom.Br, atom.Div, atom.Li, atom.Tr, atom.Dt, atom.Dd, atom.Section, atom.Article, atom.Header, atom.Footer, atom.Nav, atom.Main,
		atom.Aside, atom.Figcaption, atom.Summary, atom.Option:
		return "\n"
	case atom.Td, atom.Th, atom.Button, atom.Img:
		return " "
	}
	return ""
}

// separate keeps the widest of the gaps that meet.
func (w *textWriter) separate(gap string) {
	if w.gap == "" || strings.Count(gap, "\n") > strings.Count(w.gap, "\n") {
		w.gap = gap
	}
}

func (w *textWriter) words(text string) {
	switch {
	case w.hidden != 0 || text == "":
	case w.preformatted:
		w.write(text)
	default:
		if strings.TrimLeftFunc(text, unicode.IsSpace) != text {
			w.separate(" ")
		}
		if joined := strings.Join(strings.Fields(text), " "); joined != "" {
			w.write(joined)
		}
		if strings.TrimRightFunc(text, unicode.IsSpace) != text {
			w.separate(" ")
		}
	}
}

func (w *textWriter) write(text string) {
	w.text.WriteString(w.gap + w.prefix)
	w.gap, w.prefix = "", ""
	if w.target != nil && !w.linkHasText {
		w.text.WriteString("[")
		w.linkHasText = true
	}
	w.text.WriteString(text)
}

func (w *textWriter) endLink() {
	if w.linkHasText {
		w.text.WriteString("](" + w.base.ResolveReference(w.target).String() + ")")
	}
	w.target, w.linkHasText = nil, false
}

func attribute(tag html.Token, name string) string {
	for _, attribute := range tag.Attr {
		if attribute.Key == name {
			return attribute.Val
		}
	}
	return ""
}
