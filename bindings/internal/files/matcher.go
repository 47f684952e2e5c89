package files

import (
	"bytes"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/secret"
)

// maxMatchText is the most bytes that a [Match] gives of one line.
const maxMatchText = 300

// A matcher finds the matching lines of a file.
type matcher struct {
	query      Query
	expression *regexp.Regexp
	secrets    *secret.Set
	// needles are texts of which every match holds one, in lower case if folded. Looking for them is
	// many times quicker than running the expression. Nil if there are none.
	needles [][]byte
	folded  bool
}

func newMatcher(query Query, secrets *secret.Set) (*matcher, error) {
	source := query.Pattern
	if query.IgnoreCase {
		source = "(?i)" + source
	}
	expression, err := regexp.Compile(source)
	if err != nil {
		return nil, fmt.Errorf(`%w (the syntax is RE2: no lookaround or backreferences; put \ before a literal bracket)`, err)
	}
	m := &matcher{query: query, expression: expression, secrets: secrets}
	tree, _ := syntax.Parse(source, syntax.Perl) // It has just compiled.
	literals := requiredLiterals(tree)
	m.folded = slices.ContainsFunc(literals, func(literal *syntax.Regexp) bool { return literal.Flags&syntax.FoldCase != 0 })
	for _, literal := range literals {
		m.needles = append(m.needles, m.fold([]byte(string(literal.Rune))))
	}
	return m, nil
}

// requiredLiterals returns literals of which every match holds one, or nil.
func requiredLiterals(tree *syntax.Regexp) (literals []*syntax.Regexp) {
	shortest := func(literals []*syntax.Regexp) int {
		if literals == nil {
			return 0
		}
		return len(slices.MinFunc(literals, func(a, b *syntax.Regexp) int { return len(a.Rune) - len(b.Rune) }).Rune)
	}
	switch tree.Op {
	case syntax.OpLiteral:
		return []*syntax.Regexp{tree}
	case syntax.OpCapture, syntax.OpPlus, syntax.OpConcat:
		for _, part := range tree.Sub {
			if candidate := requiredLiterals(part); shortest(candidate) > shortest(literals) {
				literals = candidate
			}
		}
	case syntax.OpAlternate:
		for _, choice := range tree.Sub {
			required := requiredLiterals(choice)
			if required == nil {
				return nil
			}
			literals = append(literals, required...)
		}
	}
	return literals
}

// fold goes through upper case, which joins letters such as ς and σ as the expression does.
func (m *matcher) fold(text []byte) []byte {
	if !m.folded {
		return text
	}
	return bytes.ToLower(bytes.ToUpper(text))
}

func (m *matcher) mayMatch(text []byte) bool {
	text = m.fold(text)
	return m.needles == nil || slices.ContainsFunc(m.needles, func(needle []byte) bool { return bytes.Contains(text, needle) })
}

// find returns at most limit matches, in the text that [effect.Text] makes of content.
func (m *matcher) find(name string, content []byte, limit int) (matches []Match) {
	if IsBinary(content) {
		return nil
	}
	if isUTF16(content) {
		content = []byte(effect.Text(content))
	}
	content = bytes.TrimPrefix(content, []byte("\uFEFF"))
	if !m.mayMatch(content) {
		return nil
	}
	// Whether a pattern matches would give a secret away letter by letter, so the search never sees one.
	if m.secrets.Holds(content) {
		content = []byte(m.secrets.Blank(string(content)))
	}
	number, end := 0, 0
	for raw := range bytes.Lines(content) {
		number, end = number+1, end+len(raw)
		line := trimLineEnd(raw)
		if !m.mayMatch(line) || !m.expression.Match(line) {
			continue
		}
		if m.query.FilesOnly {
			return []Match{{Name: name}}
		}
		match := Match{Name: name, Line: number, Text: clip(line, m.expression.FindIndex(line)[0])}
		match.Before, match.After = lastLines(content[:end-len(raw)], m.query.Context), firstLines(content[end:], m.query.Context)
		if matches = append(matches, match); len(matches) == limit {
			break
		}
	}
	return matches
}

func trimLineEnd(line []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
}

func firstLines(text []byte, count int) (lines []string) {
	for line := range bytes.Lines(text) {
		if len(lines) == count {
			break
		}
		lines = append(lines, clip(trimLineEnd(line), 0))
	}
	return lines
}

// lastLines takes text that ends with a line break.
func lastLines(text []byte, count int) []string {
	start := len(text)
	for i := 0; i < count && start > 0; i++ {
		start = bytes.LastIndexByte(text[:start-1], '\n') + 1
	}
	return firstLines(text[start:], count)
}

// clip returns the part of a long line around an offset.
func clip(line []byte, around int) string {
	start := max(0, min(around-maxMatchText/3, len(line)-maxMatchText))
	end := min(len(line), start+maxMatchText)
	for start > 0 && !utf8.RuneStart(line[start]) && start < end-1 {
		start++
	}
	for end < len(line) && !utf8.RuneStart(line[end]) && end > start {
		end--
	}
	text := strings.ToValidUTF8(string(line[start:end]), "\uFFFD")
	if start > 0 {
		text = "…" + text
	}
	if end < len(line) {
		text += "…"
	}
	return text
}
