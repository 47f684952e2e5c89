package mcp

import (
	"bytes"
	"fmt"
	"io"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// A messageFilter sorts a server's stdout into JSON-RPC messages and the rest. The protocol allows only messages
// there, but servers print banners and logs too, and the SDK ends a session at the first such line.
type messageFilter struct {
	messages, other io.Writer
	line            []byte
	// object holds the lines since one that is only "{", in case they are a message that spans lines.
	object []byte
}

func (f *messageFilter) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		if f.line = append(f.line, piece...); len(f.line)+len(f.object) > sdk.DefaultMaxLineLength {
			return 0, fmt.Errorf("it sent a message of more than %d MB", sdk.DefaultMaxLineLength>>20)
		}
		if !bytes.HasSuffix(piece, []byte("\n")) {
			break
		}
		if err := f.endLine(); err != nil {
			return 0, err
		}
		f.line = f.line[:0]
	}
	return len(data), nil
}

func (f *messageFilter) endLine() error {
	line := bytes.TrimRight(f.line, "\r\n")
	message := messageIn(line)
	if message == nil && (f.object != nil || string(line) == "{") {
		if f.object = append(f.object, f.line...); string(line) == "}" {
			message, f.object = messageIn(f.object), nil
		}
	}
	if message == nil {
		_, err := f.other.Write(f.line)
		return err
	}
	f.object = nil
	_, err := f.messages.Write(append(markLongNumbers(message), '\n'))
	return err
}

// messageIn returns the message or batch in a line, or nil. After other text, such as a banner with no line end,
// only a result counts: anything else there is probably a log of what the server received.
func messageIn(line []byte) []byte {
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
	has := func(text []byte, path string) bool {
		return gjson.GetBytes(text, path).Exists() && gjson.ValidBytes(text)
	}
	if has(line, "jsonrpc") || has(line, "0.jsonrpc") {
		return line
	}
	if at := bytes.IndexByte(line, '{'); at > 0 && has(line[at:], "jsonrpc") && has(line[at:], "result") {
		return line[at:]
	}
	return nil
}
