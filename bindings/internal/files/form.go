package files

import (
	"bytes"
	"cmp"
	"strings"
)

// markedEncoding returns the name of the encoding that a byte order mark gives, or "".
func markedEncoding(content []byte) string {
	switch {
	case isUTF16(content) && content[0] == 0xfe:
		return "utf-16be"
	case isUTF16(content):
		return "utf-16le"
	case bytes.HasPrefix(content, []byte(byteOrderMark)):
		return utf8Name
	}
	return ""
}

const byteOrderMark = "\uFEFF"

// MostlyCRLF reports whether more than half the lines of a text end in CRLF.
func MostlyCRLF(text string) bool { return 2*strings.Count(text, "\r\n") > strings.Count(text, "\n") }

// WithLF returns a text whose lines all end in LF.
func WithLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// WithCRLF returns a text whose lines all end in CRLF.
func WithCRLF(text string) string { return strings.ReplaceAll(WithLF(text), "\n", "\r\n") }

// EncodeLike returns a text saved in the way that a file was: with its line ends, byte order mark and UTF-16. Scripts
// and models see none of those, and so could not keep them. An encoding other than "" beats the file's.
func EncodeLike(before File, text, encoding string) ([]byte, error) {
	if len(before.Content) == 0 || encoding == "" && IsBinary(before.Content) {
		return encode(before.Name, text, encoding)
	}
	marked := markedEncoding(before.Content)
	old, _ := encodingNamed(cmp.Or(marked, encoding, utf8Name)).NewDecoder().Bytes(before.Content) // It replaces what it cannot read.
	if MostlyCRLF(string(old)) {
		text = WithCRLF(text)
	}
	if marked != "" && strings.HasPrefix(marked, encoding) {
		return encode(before.Name, byteOrderMark+strings.TrimPrefix(text, byteOrderMark), marked)
	}
	return encode(before.Name, text, encoding)
}
