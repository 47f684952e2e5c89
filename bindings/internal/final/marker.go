package final

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const markerWord = "final"

// A marker is one "FINAL:" in a reply.
type marker struct {
	// end is the offset just after the colon.
	end int
	// wrapper is the emphasis that was opened before the word and not closed before the colon.
	wrapper   string
	opensLine bool
	// limit is where the marker's code block closes, or 0.
	limit int
}

// answerBody returns what follows the marker that counts.
func answerBody(text string) (string, bool) {
	visible, thinking := hideThinking(text)
	m, found := lastMarker(visible)
	if !found {
		return "", false
	}
	end := len(text)
	if m.limit > 0 {
		end = m.limit
	}
	for _, block := range thinking {
		if block.start >= m.end {
			end = min(end, block.start)
		}
	}
	return strings.TrimSpace(m.unwrap(text[m.end:end])), true
}

func lastMarker(text string) (marker, bool) {
	var best, fallback marker
	lower := asciiLower(text)
	inOpenBlock := false
	for l := range lines(text) {
		if l.closes && inOpenBlock {
			fallback.limit, inOpenBlock = l.start, false
		}
		if l.quoted {
			continue
		}
		lineLower := lower[l.start : l.start+len(l.text)]
		for at, first := 0, true; ; at, first = at+len(markerWord), false {
			offset := strings.Index(lineLower[at:], markerWord)
			if offset < 0 {
				break
			}
			at += offset
			m, ok := markerAt(l.text, at)
			if !ok {
				continue
			}
			m.end += l.start
			m.opensLine = first && isLineOpening(l.text[:at])
			fallback, inOpenBlock = m, l.fenced
			if m.opensLine && !l.fenced && strings.HasPrefix(l.text[at:], "FINAL") {
				best = m
			}
		}
	}
	if best.end > 0 {
		return best, true
	}
	return fallback, fallback.end > 0
}

// markerAt reports whether the word at this offset of a line is whole and has its colon.
func markerAt(text string, at int) (marker, bool) {
	before := strings.TrimRight(text[:at], emphasis)
	wrapper := text[len(before):at]
	previous, _ := utf8.DecodeLastRuneInString(before)
	if strings.Trim(wrapper, "_") == "" && (unicode.Is(unicode.Latin, previous) || unicode.IsDigit(previous)) {
		return marker{}, false
	}
	afterWord := text[at+len(markerWord):]
	rest := strings.TrimLeft(afterWord, emphasis)
	if len(rest) < len(afterWord) {
		wrapper = ""
	}
	rest = strings.TrimPrefix(rest, " ")
	for _, colon := range []string{":", "："} {
		if strings.HasPrefix(rest, colon) {
			return marker{end: len(text) - len(rest) + len(colon), wrapper: wrapper}, true
		}
	}
	return marker{}, false
}

// isLineOpening reports whether only Markdown stands before the marker.
func isLineOpening(before string) bool {
	return strings.Trim(trimBullet(strings.TrimLeft(before, " \t#")), " \t#"+emphasis) == ""
}

// unwrap removes from body the emphasis that closes the marker's own.
func (m marker) unwrap(body string) string {
	if m.wrapper == "" {
		return body
	}
	mirrored := []byte(m.wrapper)
	slices.Reverse(mirrored)
	closer := string(mirrored)
	if rest, found := strings.CutPrefix(body, closer); found {
		return rest
	}
	first := firstLine(body)
	for _, wrapped := range []string{first, firstParagraph(body)} {
		if inside, found := strings.CutSuffix(strings.TrimRight(wrapped, " \t\n."), closer); found {
			return inside + "\n" + strings.TrimPrefix(body[len(wrapped):], "\n")
		}
	}
	if inside, _, found := strings.Cut(first, closer); found && !m.opensLine {
		return inside
	}
	return body
}
