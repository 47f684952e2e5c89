// Package repeats tells whether a reviewer is raising an issue again in slightly other words.
package repeats

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// First returns the first of issues that repeats an earlier one.
func First(issues, earlier []string) (string, bool) {
	known := make([]issue, len(earlier))
	for i, text := range earlier {
		known[i] = parse(text)
	}
	for _, text := range issues {
		if slices.ContainsFunc(known, parse(text).same) {
			return text, true
		}
	}
	return "", false
}

type issue struct {
	// letters is the text without case, spaces or punctuation.
	letters string
	// words carry its meaning; marks are its numbers and single letters, which say which thing is meant.
	words, marks []string
}

var filler = strings.Fields("a an the is are was were be been it its this that there of to in on for and or has have still again please very too 여전히 아직 아직도 다시 너무 또")

func parse(text string) issue {
	fields := strings.FieldsFunc(strings.ToLower(norm.NFKC.String(text)), func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark)
	})
	parsed := issue{letters: strings.Join(fields, "")}
	for _, field := range fields {
		runes := []rune(field)
		switch {
		case slices.Contains(filler, field):
		case len(runes) > 1 && slices.ContainsFunc(runes, isUnspaced):
			for i := range runes[1:] {
				parsed.words = append(parsed.words, string(runes[i:i+2]))
			}
		case len(field) > 1 || unicode.IsDigit(runes[0]):
			parsed.words = append(parsed.words, field)
		case field != "s" && field != "t":
			parsed.marks = append(parsed.marks, field)
		}
		parsed.marks = append(parsed.marks, strings.FieldsFunc(field, func(r rune) bool { return !unicode.IsDigit(r) })...)
	}
	slices.Sort(parsed.marks)
	return parsed
}

// isUnspaced is true of scripts that put no spaces between words. Pairs of their letters stand for words.
func isUnspaced(r rune) bool {
	return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}

// same allows a few added words, but hardly any exchanged ones: "no tests for the parser" is not
// "no docs for the parser".
func (a issue) same(b issue) bool {
	if a.letters == b.letters {
		return true
	}
	if !slices.Equal(a.marks, b.marks) {
		return false
	}
	shorter, longer := a.words, slices.Clone(b.words)
	if len(shorter) > len(longer) {
		shorter, longer = b.words, slices.Clone(a.words)
	}
	shared, most := 0, len(longer)
	for _, word := range shorter {
		if i := slices.IndexFunc(longer, func(other string) bool { return sameStem(word, other) }); i >= 0 {
			longer = slices.Delete(longer, i, i+1)
			shared++
		}
	}
	if shared == len(shorter) {
		return shared > 0 && 5*shared >= 3*most
	}
	return 5*shared >= 4*len(shorter) && 3*shared >= 2*most
}

// sameStem lets endings differ, as in source and sources, or 부족함 and 부족합니다.
func sameStem(a, b string) bool {
	x, y := []rune(a), []rune(b)
	common := 0
	for common < min(len(x), len(y)) && x[common] == y[common] {
		common++
	}
	if common > 0 && unicode.Is(unicode.Hangul, x[0]) {
		return common >= min(2, len(x), len(y))
	}
	return a == b || common >= 4 && max(len(x), len(y))-common <= 3
}
