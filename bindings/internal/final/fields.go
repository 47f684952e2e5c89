package final

import (
	"iter"
	"strings"
	"unicode"
)

// A pair is a field as it was written.
type pair struct{ name, text string }

// fieldKey is the form in which names are compared.
func fieldKey(name string) string { return strings.ToLower(bareName(name)) }

func bareName(name string) string {
	return strings.Trim(trimBullet(strings.TrimSpace(name)), " \t*`")
}

// isPlainName says what counts as a field name when there is no contract.
func isPlainName(name string) bool {
	for i, r := range name {
		if !unicode.IsLetter(r) && r != '_' && (i == 0 || !unicode.IsDigit(r) && !unicode.IsMark(r) && r != '-') {
			return false
		}
	}
	return name != ""
}

// splitPairs cuts body at each field, which is a name and = at the start of a line or after a |. The last
// text runs to the end of body. Once complete says so, a blank line ends the search. It stops at the first
// name that is given twice, and returns that.
func splitPairs(body string, isField func(name string) bool, complete func(found int) bool) (pairs []pair, repeated string) {
	seen := map[string]bool{}
	valueStart := 0
	endValue := func(at int) {
		if len(pairs) > 0 {
			pairs[len(pairs)-1].text = body[valueStart:at]
		}
	}
	for l := range lines(body) {
		if l.fenced || l.quoted {
			continue
		}
		if isBlank(l.text) && complete(len(pairs)) {
			break
		}
		for offset, cell := range splitUnescaped(l.text, '|') {
			written, _, found := strings.Cut(cell, "=")
			if !found {
				continue
			}
			name := bareName(written)
			if !isField(name) {
				continue
			}
			if seen[fieldKey(name)] {
				return nil, name
			}
			seen[fieldKey(name)] = true
			endValue(l.start + offset)
			pairs = append(pairs, pair{name: name})
			valueStart = l.start + offset + len(written) + len("=")
		}
	}
	endValue(len(body))
	return pairs, ""
}

// splitUnescaped yields the parts of text, with their offsets, between separators that follow no backslash.
func splitUnescaped(text string, separator byte) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		start := 0
		for i := range len(text) {
			if text[i] == separator && (i == 0 || text[i-1] != '\\') {
				if !yield(start, text[start:i]) {
					return
				}
				start = i + 1
			}
		}
		yield(start, text[start:])
	}
}

// cleanValue removes the separator that may end a value, and undoes the escape of that separator.
func cleanValue(text string) string {
	text = strings.TrimRightFunc(text, unicode.IsSpace)
	if !strings.HasSuffix(text, `\|`) {
		text = strings.TrimSuffix(text, "|")
	}
	return strings.ReplaceAll(text, `\|`, "|")
}
