package wire

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/llm"
)

// CallIDs keeps the ids of tool calls unique in a conversation. Some servers number them from 0 in every
// reply, or give none, and others refuse a request in which an id is repeated.
type CallIDs struct {
	request []byte
	taken   []string
}

// Take returns the id that a server gave, or a new one if that is empty or in use.
func (c *CallIDs) Take(id string) string {
	for n := 0; id == "" || slices.Contains(c.taken, id) || bytes.Contains(c.request, Raw(id)); n++ {
		id = PlainID(fmt.Sprint(len(c.request), len(c.taken), n))
	}
	c.taken = append(c.taken, id)
	return id
}

// PlainID turns an id into nine letters and digits, the one form that every server takes.
func PlainID(id string) string {
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:])[:9]
}

// Name returns the nearest to a name or id that strict servers take back: 1 to 64 letters, digits, _ and -.
func Name(name string) string {
	const longest = 64
	fit := strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
	if fit == "" {
		return "unnamed"
	}
	return fit[:min(len(fit), longest)]
}

// Arguments returns a tool call's input as it can be sent back. Servers parse it, and refuse the whole
// request if they cannot.
func Arguments(input string) string {
	if IsObject(input) {
		return input
	}
	return "{}"
}

// ResultText marks a failure in the text of a result, for the APIs that have no field for it.
func ResultText(result llm.ToolResult) string {
	if result.Error {
		return "Error: " + result.Text
	}
	return result.Text
}
