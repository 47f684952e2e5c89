package progress

import (
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime/effect"
)

// A forecast puts a run's projection into lines: its total at first and whenever that has moved by a fifth, and once for
// each cap the word that it will be passed.
type forecast struct {
	// finished counts the attempt's results, and due is the count at which to look again.
	finished, due int
	shownTokens   int64
	warned        []string
}

// after returns the lines for an event that a run has just folded in.
func (f *forecast) after(run *view.Run, event *effect.Event, quiet bool) (lines string) {
	const fewestOpen, looksToDouble = 8, 16
	if event.Type == effect.EventAttempt {
		*f = forecast{}
	}
	if event.Type != effect.EventFinished || event.Usage == nil {
		return ""
	}
	f.finished++
	if f.finished < f.due {
		return ""
	}
	f.due = f.finished + f.finished/looksToDouble
	p := run.Projection()
	if p == nil {
		return ""
	}
	if moved := max(p.Tokens-f.shownTokens, f.shownTokens-p.Tokens); !quiet && p.Open >= fewestOpen && moved > f.shownTokens/5 {
		f.shownTokens = p.Tokens
		lines = fmt.Sprintf("  projected total: %s, with %s to go\n", p, plain.Count(p.Open, "call"))
	}
	if slices.ContainsFunc(p.Passes, func(name string) bool { return !slices.Contains(f.warned, name) }) {
		f.warned = append(f.warned, p.Passes...)
		lines += "note: " + p.Warning + "\n"
	}
	return lines
}

// wasted names each waste with its cost, and under it the cure.
func wasted(all []effect.Waste) string {
	var out strings.Builder
	for _, waste := range all {
		amount := plain.Count(waste.Tokens, "token")
		if waste.CostUSD != nil {
			amount = plain.Cost(waste.CostUSD) + ", " + amount
		}
		fmt.Fprintf(&out, "  waste   %s: %s\n          %s\n", amount, plain.Line(waste.What, 400), plain.Line(waste.Cure, 400))
	}
	return out.String()
}
