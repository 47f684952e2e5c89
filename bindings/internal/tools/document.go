package tools

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/baton/baton/bindings/internal/files"
	"github.com/baton/baton/runtime/secret"
)

// A document is a text file taken apart so that it can be put together again byte for byte.
// A model sees only LF and UTF-8, and must not change how a file is saved.
type document struct {
	mark     string
	encoding encoding.Encoding
	// text has the file's own line ends. In an encoding without a mark it is the file's bytes.
	text string
}

func parseDocument(content []byte) (document, error) {
	if files.IsBinary(content) {
		return document{}, errors.New("it is a binary file")
	}
	d := document{encoding: encoding.Nop}
	switch {
	case bytes.HasPrefix(content, []byte("\uFEFF")):
		d.mark = "\uFEFF"
	case bytes.HasPrefix(content, []byte("\xff\xfe")):
		d.mark, d.encoding = "\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(content, []byte("\xfe\xff")):
		d.mark, d.encoding = "\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	var err error
	if d.text, err = d.encoding.NewDecoder().String(string(content[len(d.mark):])); err != nil {
		return d, err
	}
	if same, err := d.encode(d.text); err != nil || !bytes.Equal(same, content) {
		return d, errors.New("it is damaged UTF-16")
	}
	return d, nil
}

func (d document) encode(text string) ([]byte, error) {
	encoded, err := d.encoding.NewEncoder().String(text)
	return []byte(d.mark + encoded), err
}

var errOtherEncoding = errors.New("the file is not UTF-8, and characters outside ASCII would damage it: use only ASCII, or convert the file first")

// rewrite returns new text saved in the way that a file was.
func rewrite(before []byte, text string) ([]byte, error) {
	if d, err := parseDocument(before); err == nil && !utf8.ValidString(d.text) && strings.ContainsRune(text, utf8.RuneError) {
		return nil, errors.New("the file is not UTF-8, and writing it whole would lose the characters that read could not show: use edit")
	}
	return files.EncodeLike(files.File{Content: before}, text, "")
}

// replace makes an edit, whatever line ends the file has, and leaves every other byte as it is.
func replace(content []byte, edit editInput) (edited []byte, count int, err error) {
	d, err := parseDocument(content)
	if err != nil {
		return nil, 0, err
	}
	if !utf8.ValidString(d.text) && strings.ContainsFunc(edit.Old+edit.New, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return nil, 0, errOtherEncoding
	}
	shown, old, asLF, asCRLF := files.WithLF(d.text), files.WithLF(edit.Old), files.WithLF(edit.New), files.WithCRLF(edit.New)
	count = strings.Count(shown, old)
	switch first := strings.Index(shown, old); {
	case count == 0:
		return nil, 0, notFound(shown, old)
	case !edit.ReplaceAll && strings.Contains(shown[first+1:], old):
		return nil, 0, fmt.Errorf("old_string occurs %d times: add the lines around it, or set replace_all", max(count, 2))
	case len(d.text)+count*(len(asLF)-len(old)) > files.MaxFileSize:
		return nil, 0, fmt.Errorf("it would grow past %d MB", files.MaxFileSize>>20)
	}
	var out strings.Builder
	rest, usualCRLF := d.text, files.MostlyCRLF(d.text)
	for range count {
		at := strings.Index(shown, old)
		shown = shown[at+len(old):]
		var kept, removed string
		kept, rest = cutShown(rest, at)
		removed, rest = cutShown(rest, len(old))
		out.WriteString(kept)
		if files.MostlyCRLF(removed) || usualCRLF && !strings.Contains(removed, "\n") {
			out.WriteString(asCRLF)
		} else {
			out.WriteString(asLF)
		}
	}
	edited, err = d.encode(out.String() + rest)
	return edited, count, err
}

// cutShown splits text after a number of bytes, counting each CRLF as one.
func cutShown(text string, length int) (head, rest string) {
	at := 0
	for range length {
		if strings.HasPrefix(text[at:], "\r\n") {
			at++
		}
		at++
	}
	return text[:at], text[at:]
}

func notFound(text, old string) error {
	if strings.Contains(old, secret.Marker) && !strings.Contains(text, secret.Marker) {
		return errors.New(secret.Marker + " stands for a key that you are not shown: edit only the text before or after it")
	}
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	if squeezed := squeeze(old); squeezed != "" && strings.Contains(squeeze(text), squeezed) {
		return errors.New("old_string is there only with other spaces, tabs or line breaks: copy them exactly")
	}
	return errors.New("old_string is not in it: read the file again, since it may have changed")
}

var withLF = files.WithLF
