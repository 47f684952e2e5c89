package media

import (
	"bytes"
	"strconv"
	"strings"
)

// The values of PDF's syntax, beside int and []any. What is not needed, such as a real number, is a keyword.
type (
	dictionary map[name]any
	name       string
	keyword    string
	// A reference is the number of an object.
	reference int
	// A stringSize stands for a string of that many bytes.
	stringSize int
)

const (
	whiteSpace = " \t\r\n\f\x00"
	delimiters = whiteSpace + "()<>[]{}/%"
)

// A lexer reads PDF's syntax. Any input is read to its end, in time that is linear in its size.
type lexer struct{ rest []byte }

func (l *lexer) take(n int) []byte {
	if n < 0 {
		n = len(l.rest)
	}
	taken := l.rest[:n]
	l.rest = l.rest[n:]
	return taken
}

func (l *lexer) skipSpace() {
	for l.rest = bytes.TrimLeft(l.rest, whiteSpace); len(l.rest) > 0 && l.rest[0] == '%'; l.rest = bytes.TrimLeft(l.rest, whiteSpace) {
		l.take(bytes.IndexAny(l.rest, "\r\n"))
	}
}

// skip takes the next token if it starts with this text.
func (l *lexer) skip(text string) (found bool) {
	l.skipSpace()
	l.rest, found = bytes.CutPrefix(l.rest, []byte(text))
	return found
}

func (l *lexer) word() []byte {
	end := 0
	for end < len(l.rest) && strings.IndexByte(delimiters, l.rest[end]) < 0 {
		end++
	}
	return l.take(end)
}

// token returns nil at the end.
func (l *lexer) token() any {
	if l.skipSpace(); len(l.rest) == 0 {
		return nil
	}
	if word := l.word(); len(word) > 0 {
		if len(bytes.TrimLeft(word, "0123456789")) == 0 {
			number, _ := strconv.Atoi(string(word)) // One that is too large is the largest int.
			return number
		}
		return keyword(word)
	}
	switch first := l.take(1); {
	case first[0] == '/':
		return name(l.word())
	case first[0] == '(':
		return l.literal()
	case first[0] == '<' && bytes.HasPrefix(l.rest, first):
		l.take(1)
		return keyword("<<")
	case first[0] == '<':
		size := len(l.take(bytes.IndexByte(l.rest, '>'))) / 2
		l.skip(">")
		return stringSize(size)
	default:
		return keyword(first)
	}
}

func (l *lexer) literal() (size stringSize) {
	for depth := 1; len(l.rest) > 0; size++ {
		switch l.take(1)[0] {
		case '\\':
			l.take(min(1, len(l.rest)))
		case '(':
			depth++
		case ')':
			if depth--; depth == 0 {
				return size
			}
		}
	}
	return size
}

// value reads a token, or the reference, array or dictionary that it starts.
func (l *lexer) value(depth int) any {
	const deepest = 64
	token := l.token()
	switch {
	case depth > deepest:
	case token == keyword("["):
		var items []any
		for !l.closes("]") {
			items = append(items, l.value(depth+1))
		}
		return items
	case token == keyword("<<"):
		fields := dictionary{}
		for !l.closes(">>") {
			if key, ok := l.token().(name); ok && !bytes.HasPrefix(l.rest, []byte(">>")) {
				fields[key] = l.value(depth + 1)
			}
		}
		return fields
	}
	if number, ok := token.(int); ok {
		ahead := *l
		if ahead.skipSpace(); len(bytes.TrimLeft(ahead.word(), "0123456789")) == 0 && ahead.skip("R") {
			*l = ahead
			return reference(number)
		}
	}
	return token
}

// closes also ends an array or dictionary that was left open, so that the objects after it are still read.
func (l *lexer) closes(delimiter string) bool {
	return l.skip(delimiter) || len(l.rest) == 0 || bytes.HasPrefix(l.rest, []byte("endobj"))
}

// stream reads the data that follows a dictionary, if any does. The stated length may be wrong or unknown.
func (l *lexer) stream(length int) (data []byte, found bool) {
	const end, longestLineEnd = "endstream", 4
	if !l.skip("stream") {
		return nil, false
	}
	l.rest = bytes.TrimPrefix(bytes.TrimPrefix(l.rest, []byte("\r")), []byte("\n"))
	if length > len(l.rest) || !bytes.Contains(l.rest[length:min(length+longestLineEnd+len(end), len(l.rest))], []byte(end)) {
		length = bytes.Index(l.rest, []byte(end))
	}
	return l.take(length), true
}
