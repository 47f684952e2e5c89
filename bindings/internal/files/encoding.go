package files

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/baton/baton/runtime/effect"
)

// kindEncoding is the kind of failure for bytes that are not text in an encoding, and for text that one cannot hold.
const kindEncoding = "encoding"

const utf8Name = "utf-8"

// otherLabels are the names that Node, Python and Windows use and the WHATWG Encoding Standard lacks.
var otherLabels = map[string]string{
	"utf16le": "utf-16le", "utf16be": "utf-16be", "utf16": "utf-16", "ucs2": "utf-16le", "latin-1": "latin1",
	"cp949": "euc-kr", "euckr": "euc-kr", "cp932": "shift_jis", "cp936": "gbk", "cp950": "big5",
}

// encodingName returns the standard name for a label, or "" if there is none.
func encodingName(label string) string {
	label = strings.ToLower(strings.TrimSpace(label))
	if label = cmp.Or(otherLabels[label], label); label == "utf-16" {
		return label
	}
	found, err := htmlindex.Get(label)
	if err != nil || found == encoding.Replacement {
		return ""
	}
	name, _ := htmlindex.Name(found)
	return name
}

// encodingNamed takes a result of encodingName. Only plain "utf-16" is written with a byte order mark.
func encodingNamed(name string) encoding.Encoding {
	if name == "utf-16" {
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	}
	found, _ := htmlindex.Get(name)
	return found
}

// encoding returns the name of the encoding in a call's options, or "". As in Node, the options can be just a label.
// Any other value is ignored, because map and pipeline pass fs.read an index or an item in that place.
func (a arguments) encoding() (string, error) {
	if label, err := a.text("options"); err == nil {
		return encodingName(label), nil
	}
	var options arguments
	_ = json.Unmarshal(a["options"], &options)
	if given := string(options["encoding"]); given == "" || given == "null" {
		return "", nil
	}
	label, err := options.text("encoding")
	name := encodingName(label)
	if err == nil && name == "" {
		err = fmt.Errorf("unknown encoding %q: use a name such as 'utf-8', 'utf-16le', 'windows-1252', 'euc-kr', 'shift_jis' or 'gbk'", label)
	}
	return name, err
}

// decode returns a file's text, with LF line ends, or a failure if any of it would be lost. A byte order mark beats
// the encoding. With no encoding the file must be UTF-8 and not binary.
func decode(file File, name string) (string, error) {
	content, given := file.Content, name != ""
	name = cmp.Or(markedEncoding(content), name, utf8Name)
	if name == "utf-16" {
		name = "utf-16le"
	}
	text, lost := content, !utf8.Valid(content)
	if name != utf8Name {
		// A decoder writes U+FFFD for what it cannot read, but a file can also hold that character itself.
		text, _ = encodingNamed(name).NewDecoder().Bytes(content)
		if lost = bytes.ContainsRune(text, utf8.RuneError); lost {
			again, _ := encodingNamed(name).NewEncoder().Bytes(text)
			lost = !bytes.Equal(again, content)
		}
	}
	binary := !given && IsBinary(content) || lost && !strings.HasPrefix(http.DetectContentType(content), "text/")
	if !lost && !binary {
		return effect.Text(text), nil
	}
	failure := effect.Failf(kindEncoding, "%s is a binary file, not text: leave it out, or if it is text, name its encoding, as in fs.read(path, { encoding: 'utf-16le' })", file.Name)
	if !binary {
		line := 1 + bytes.Count(text[:max(0, bytes.IndexRune(text, utf8.RuneError))], []byte("\n"))
		failure = effect.Failf(kindEncoding, "%s is not %s (see line %d): name its encoding, as in fs.read(path, { encoding: 'euc-kr' }) or 'windows-1252'",
			file.Name, strings.ToUpper(name), line)
	}
	failure.Details = map[string]any{"binary": binary}
	return "", failure
}

// encode returns text in an encoding, or in UTF-8 for "".
func encode(path, text, name string) ([]byte, error) {
	if name == "" || name == utf8Name {
		return []byte(text), nil
	}
	encoder := encodingNamed(name).NewEncoder()
	content, err := encoder.Bytes([]byte(text))
	if err == nil {
		return content, nil
	}
	at := strings.IndexFunc(text, func(r rune) bool { _, err := encoder.String(string(r)); return err != nil })
	lacking, _ := utf8.DecodeRuneInString(text[max(at, 0):])
	return nil, effect.Failf(kindEncoding, "%s was not written, because %s has no %q: replace that character, or write the file as UTF-8", path, name, lacking)
}
