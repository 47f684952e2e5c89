package standin

import (
	"math/rand/v2"
	"regexp/syntax"
	"strings"

	"github.com/baton/baton/runtime/lazy"
)

// A writer makes up text that a regular expression matches.
type writer struct {
	strings.Builder
	// offset moves the choices along, so that the items of a list differ.
	offset int
	// stretch is how often an open-ended repeat is written.
	stretch int
	// random, if set, makes the choices instead.
	random *rand.Rand
}

var (
	lookAround    = lazy.Regexp(`\(\?<?[=!](?:\\.|[^()\\]|\((?:\\.|[^()\\])*\))*\)`)
	unicodeEscape = lazy.Regexp(`\\u(?:([0-9a-fA-F]{4})|\{([0-9a-fA-F]+)\})`)
)

// example ignores look-around, so the caller must check the result.
func (w *writer) example(pattern string) string {
	pattern = unicodeEscape().ReplaceAllString(lookAround().ReplaceAllString(pattern, ""), `\x{$1$2}`)
	if parsed, err := syntax.Parse(pattern, syntax.Perl); err == nil {
		w.write(parsed)
	}
	return w.String()
}

func (w *writer) pick(count int) int {
	if w.random != nil {
		return w.random.IntN(count)
	}
	picked := w.offset % count
	w.offset /= count
	return picked
}

func (w *writer) write(re *syntax.Regexp) {
	const longest = 1 << 16
	times := 1
	switch re.Op {
	case syntax.OpLiteral:
		w.WriteString(string(re.Rune))
	case syntax.OpCharClass:
		w.writeOneOf(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		w.writeOneOf([]rune{' ', '~'})
	case syntax.OpAlternate:
		w.write(re.Sub[w.pick(len(re.Sub))])
		return
	case syntax.OpQuest:
		times = w.pick(2)
	case syntax.OpStar, syntax.OpPlus:
		times = w.stretch
	case syntax.OpRepeat:
		if times = max(re.Min, w.stretch); re.Max >= 0 {
			times = min(times, re.Max)
		}
	default:
	}
	for ; times > 0 && w.Len() < longest; times-- {
		for _, sub := range re.Sub {
			w.write(sub)
		}
	}
}

// writeOneOf writes a character from pairs of bounds, a readable one if there is any.
func (w *writer) writeOneOf(ranges []rune) {
	const readable = "abcdefghijklmnopqrstuvwxyz1234567890ABCDEFGHIJKLMNOPQRSTUVWXYZ-_./:!@#$% "
	var allowed []rune
	for _, r := range readable {
		for i := 0; i < len(ranges); i += 2 {
			if ranges[i] <= r && r <= ranges[i+1] {
				allowed = append(allowed, r)
			}
		}
	}
	if len(allowed) == 0 && len(ranges) > 0 {
		for r := ranges[0]; r <= ranges[1] && len(allowed) < len(readable); r++ {
			allowed = append(allowed, r)
		}
	}
	if len(allowed) > 0 {
		w.WriteRune(allowed[w.pick(len(allowed))])
	}
}
