package openai

import (
	"encoding/json"

	"github.com/baton/baton/bindings/llm"
)

var explicit = json.RawMessage(`{"mode":"explicit"}`)

// A marker spells the marks of one request.
type marker struct {
	llm.Cache
	// implicit says that the server's own breakpoint, at the end of the request, is wanted.
	implicit bool
	// options is the request's prompt_cache_options, or nil.
	options json.RawMessage
}

// newMarker takes the number of blocks in the request's opening.
func newMarker(request *llm.Request, opening int) marker {
	m := marker{Cache: request.Cache}
	if m.Dialect != llm.Breakpoints {
		return m
	}
	if turns := len(request.Turns); turns > 0 {
		m.implicit = m.Marked(llm.InTurns, turns-1)
	} else {
		m.implicit = m.Marked(llm.InOpening, opening-1)
	}
	if !m.implicit && !request.Without[llm.CacheMode] {
		m.options = explicit
	}
	return m
}

// A blockMark holds the fields with which a block is marked.
type blockMark struct {
	CacheControl json.RawMessage `json:"cache_control,omitempty"`
	Breakpoint   json.RawMessage `json:"prompt_cache_breakpoint,omitempty"`
}

func (b *blockMark) set(mark blockMark) { *b = mark }

func (b *blockMark) isSet() bool { return b.CacheControl != nil || b.Breakpoint != nil }

// of returns the mark of a block, which may be empty. last says that the block ends a message after which the model
// replied or will. The server's own breakpoint looks back at those.
func (m marker) of(section llm.Section, index int, last bool) blockMark {
	switch {
	case !m.Marked(section, index):
	case m.Dialect == llm.CacheControl:
		return blockMark{CacheControl: json.RawMessage(`{"type":"ephemeral"}`)}
	case !m.implicit || !last:
		return blockMark{Breakpoint: explicit}
	}
	return blockMark{}
}

// markLast gives a mark to the last of some parts, each of which has a [blockMark].
func markLast(parts []any, mark blockMark) {
	if mark.isSet() {
		parts[len(parts)-1].(interface{ set(blockMark) }).set(mark)
	}
}
