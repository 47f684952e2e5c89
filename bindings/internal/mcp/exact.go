package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/runtime/lazy"
)

// The SDK decodes each number as a float64, which changes a long id. So one with more digits than that holds passes
// through the SDK as a string that starts with numberMark.
const numberMark = "\ue000number "

var (
	// A float64 keeps any 15 digits.
	longNumber     = lazy.Regexp(`\d[\d.]{15,}`)
	stringOrNumber = lazy.Regexp(`"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*`)
)

// markLongNumbers marks those in the parts of a message that a model is shown as JSON.
func markLongNumbers(message []byte) []byte {
	for _, path := range []string{"result.structuredContent", "result.tools"} {
		part := gjson.GetBytes(message, path)
		if part.Index == 0 || !longNumber().MatchString(part.Raw) {
			continue
		}
		marked := stringOrNumber().ReplaceAllStringFunc(part.Raw, func(token string) string {
			if token[0] == '"' || !longNumber().MatchString(token) {
				return token
			}
			return `"` + numberMark + token + `"`
		})
		message = slices.Concat(message[:part.Index], []byte(marked), message[part.Index+len(part.Raw):])
	}
	return message
}

// withExactNumbers turns the marked strings in a decoded value back into numbers.
func withExactNumbers(value any) any {
	switch value := value.(type) {
	case string:
		var number json.Number
		if digits, marked := strings.CutPrefix(value, numberMark); marked && json.Unmarshal([]byte(digits), &number) == nil {
			return number
		}
	case []any:
		for i, item := range value {
			value[i] = withExactNumbers(item)
		}
	case map[string]any:
		for name, member := range value {
			value[name] = withExactNumbers(member)
		}
	}
	return value
}

// A markingBody is the body of an HTTP response, with the long numbers of its messages marked.
type markingBody struct {
	io.Closer
	source *bufio.Reader
	// streams says that it is server-sent events, and not one message.
	streams bool
	ready   bytes.Buffer
	err     error
}

func markingNumbers(body io.ReadCloser, contentType string) io.ReadCloser {
	const mostBytes = 256 << 20
	return &markingBody{Closer: body, source: bufio.NewReader(io.LimitReader(body, mostBytes)), streams: strings.HasPrefix(contentType, "text/event-stream")}
}

func (b *markingBody) Read(p []byte) (int, error) {
	for b.ready.Len() == 0 {
		if b.err != nil {
			return 0, b.err
		}
		b.fill()
	}
	return b.ready.Read(p)
}

// fill reads the next event, or the one message.
func (b *markingBody) fill() {
	var data []byte
	for ended := false; !ended && b.err == nil; {
		var line []byte
		line, b.err = b.source.ReadBytes('\n')
		value, isData := bytes.CutPrefix(line, []byte("data:"))
		switch {
		case !b.streams:
			data = append(data, line...)
		case isData:
			data = append(data, value...)
		case len(bytes.TrimSpace(line)) == 0:
			ended = true
		default:
			b.ready.Write(line)
		}
	}
	data = markLongNumbers(data)
	if !b.streams {
		b.ready.Write(data)
		return
	}
	for line := range bytes.Lines(data) {
		b.ready.WriteString("data:")
		b.ready.Write(line)
	}
	if b.err == nil {
		b.ready.WriteByte('\n')
	}
}
