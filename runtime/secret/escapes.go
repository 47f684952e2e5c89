package secret

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// An escape is some bytes of a text that stand for others.
type escape struct {
	span
	// plain[:size] is what it stands for. That is nothing for a carriage return, and for the NUL bytes of UTF-16.
	plain [utf8.UTFMax]byte
	size  int
}

var (
	startsEscape = [256]bool{'\\': true, '%': true, '&': true, '\r': true, 0: true}
	everyByte    = func() (all [256]bool) {
		for i := range all {
			all[i] = true
		}
		return all
	}()
	entities = []struct {
		name  string
		plain byte
	}{{"amp;", '&'}, {"lt;", '<'}, {"gt;", '>'}, {"quot;", '"'}, {"apos;", '\''}}
)

// nextEscape returns the first escape from an offset on that can hide a byte of an alphabet.
func nextEscape[T text](in T, at int, alphabet *[256]bool) (escape, bool) {
	for at < len(in) {
		if !startsEscape[in[at]] {
			at++
			continue
		}
		// These are most of the escapes in any event.
		if in[at] == '\\' && at+1 < len(in) {
			if next := in[at+1]; next == 'n' && !alphabet['\n'] || next == 't' && !alphabet['\t'] || next == '"' && !alphabet['"'] {
				at += 2
				continue
			}
		}
		e := escapeAt(in, at)
		switch {
		case e.end == e.start:
			at++
		case e.size == 1 && e.plain[0] == '\r':
			if alphabet['\n'] {
				e.size = 0
				return e, true
			}
			at = e.end
		case e.size == 0 || alphabet[e.plain[0]]:
			return e, true
		default:
			at = e.end
		}
	}
	return escape{}, false
}

// escapeAt reads an escape of JSON, a shell, a URL or HTML, however often it was applied. It is empty if there is none.
func escapeAt[T text](in T, start int) escape {
	switch in[start] {
	case '\r':
		return byteEscape(start, start+1, '\r')
	case 0:
		return escape{span: span{start, skip(in, start, "\x00")}}
	case '\\':
		return backslashEscape(in, start)
	case '%':
		end := skip(in, start+1, "25")
		if code, ok := hexAt(in, end, 2); ok {
			return byteEscape(start, end+2, byte(code))
		} else if end > start+1 {
			return byteEscape(start, end, '%')
		}
	case '&':
		return entityEscape(in, start)
	}
	return escape{span: span{start, start}}
}

func backslashEscape[T text](in T, start int) escape {
	at := skip(in, start, `\`)
	if at == len(in) {
		return escape{span: span{start, at}}
	}
	if code, ok := hexAt(in, at+1, 4); ok && in[at] == 'u' {
		end := at + len("u0000")
		second := skip(in, end, `\`)
		if low, ok := hexAt(in, second+1, 4); ok && utf16.IsSurrogate(code) && in[second] == 'u' {
			return runeEscape(start, second+len("u0000"), utf16.DecodeRune(code, low))
		}
		return runeEscape(start, end, code)
	}
	if code, ok := hexAt(in, at+1, 2); ok && in[at] == 'x' {
		return byteEscape(start, at+len("x00"), byte(code))
	}
	if i := strings.IndexByte("nrtbf", in[at]); i >= 0 {
		return byteEscape(start, at+1, "\n\r\t\b\f"[i])
	}
	return byteEscape(start, at+1, in[at])
}

func entityEscape[T text](in T, start int) escape {
	for _, entity := range entities {
		if hasAt(in, start+1, entity.name) {
			return byteEscape(start, start+1+len(entity.name), entity.plain)
		}
	}
	if !hasAt(in, start+1, "#") {
		return escape{span: span{start, start}}
	}
	at, base := start+len("&#"), rune(10)
	if hasAt(in, at, "x") || hasAt(in, at, "X") {
		at, base = at+1, 16
	}
	var code rune
	for digit, ok := hexAt(in, at, 1); ok && code <= utf8.MaxRune; digit, ok = hexAt(in, at, 1) {
		code = code*base + digit
		at++
	}
	if !hasAt(in, at, ";") {
		return escape{span: span{start, start}}
	}
	return runeEscape(start, at+1, code)
}

func byteEscape(start, end int, plain byte) escape {
	return escape{span{start, end}, [utf8.UTFMax]byte{plain}, 1}
}

func runeEscape(start, end int, plain rune) escape {
	e := escape{span: span{start, end}}
	if plain != 0 {
		e.size = utf8.EncodeRune(e.plain[:], plain)
	}
	return e
}

func hasAt[T text](in T, at int, wanted string) bool {
	return at+len(wanted) <= len(in) && string(in[at:at+len(wanted)]) == wanted
}

// skip returns the offset after any repeats of a text.
func skip[T text](in T, at int, repeated string) int {
	for hasAt(in, at, repeated) {
		at += len(repeated)
	}
	return at
}

func hexAt[T text](in T, at, digits int) (code rune, ok bool) {
	if at+digits > len(in) {
		return 0, false
	}
	for i := range digits {
		switch digit := rune(in[at+i]); {
		case '0' <= digit && digit <= '9':
			code = code<<4 | (digit - '0')
		case 'a' <= digit|0x20 && digit|0x20 <= 'f':
			code = code<<4 | (digit | 0x20 - 'a' + 10)
		default:
			return 0, false
		}
	}
	return code, true
}

// unescape returns a text with the escapes of an alphabet undone, or nil if it has none.
func unescape[T text](in T, alphabet *[256]bool) []byte {
	e, found := nextEscape(in, 0, alphabet)
	if !found {
		return nil
	}
	plain, at := make([]byte, 0, len(in)), 0
	for ; found; e, found = nextEscape(in, at, alphabet) {
		plain = append(plain, in[at:e.start]...)
		plain = append(plain, e.plain[:e.size]...)
		at = e.end
	}
	return append(plain, in[at:]...)
}

// beforeUnescape takes ordered spans of what [unescape] made of a text, and moves them to their places in that text.
func beforeUnescape[T text](in T, alphabet *[256]bool, spans []span) []span {
	if len(spans) == 0 {
		return nil
	}
	e, found := nextEscape(in, 0, alphabet)
	// longer is how many bytes the escapes before e have lost.
	longer := 0
	source := func(offset int) span {
		for found && offset+longer >= e.start+e.size {
			longer += e.end - e.start - e.size
			e, found = nextEscape(in, e.end, alphabet)
		}
		if found && offset+longer >= e.start {
			return e.span
		}
		return span{offset + longer, offset + longer + 1}
	}
	for i, plain := range spans {
		spans[i].start = source(plain.start).start
		spans[i].end = source(plain.end - 1).end
	}
	return spans
}
