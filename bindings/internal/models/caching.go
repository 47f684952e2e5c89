package models

import (
	"strconv"
	"strings"

	"github.com/baton/baton/bindings/llm"
)

// CacheDialect returns how the model is told what to cache, through an API of a server.
func (m Model) CacheDialect(api string, server Server) llm.Dialect {
	if api == Anthropic || api == Chat && server.PassesCacheMarks && strings.Contains(m.ID, "claude") {
		return llm.CacheControl
	}
	if api == Converse {
		if strings.Contains(m.ID, "nova") {
			return llm.CacheControl
		}
		return llm.NoMarks
	}
	takes, known := takesBreakpoints(m.ID)
	// A deployment may have any name. Breakpoints are tried, and dropped if they are refused.
	if takes || !known && api == Responses {
		return llm.Breakpoints
	}
	return llm.NoMarks
}

// MayTakeMarks reports whether the model has a dialect, or may turn out to have one.
func (m Model) MayTakeMarks() bool {
	return !m.IsProgram() && (m.Server.Cloud || m.CacheDialect(m.API, Server{PassesCacheMarks: true}) != llm.NoMarks)
}

// IsNewGPT reports whether the model is gpt-5.6 or a later one.
func (m Model) IsNewGPT() bool {
	takes, _ := takesBreakpoints(m.ID)
	return takes
}

// takesBreakpoints reports whether an id names gpt-5.6 or a later model, and whether it names one of OpenAI's at all.
func takesBreakpoints(id string) (takes, known bool) {
	id = id[strings.LastIndex(id, "/")+1:]
	if len(id) > 1 && id[0] == 'o' && id[1] >= '1' && id[1] <= '4' {
		return false, true
	}
	_, version, isGPT := strings.Cut(id, "gpt-")
	if !isGPT {
		return false, false
	}
	major, rest := leadingNumber(version)
	minor := 0
	if rest, dotted := strings.CutPrefix(rest, "."); dotted {
		minor, _ = leadingNumber(rest)
	}
	// Azure spells 3.5 and 4.1 without the dot.
	const undotted = 35
	return major > 5 && major < undotted || major == 5 && minor >= 6, true
}

func leadingNumber(text string) (number int, rest string) {
	rest = strings.TrimLeft(text, "0123456789")
	number, _ = strconv.Atoi(text[:len(text)-len(rest)]) // No digits give 0.
	return number, rest
}
