package reuse

import (
	"strings"
	"testing"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// listedEvents is a journal whose offsets are places in the list.
type listedEvents []effect.Event

func (l listedEvents) At(offset int64) (effect.Event, error) { return l[offset], nil }

// sitesOf returns the place of each call in a script, where a call is a text in brackets.
func sitesOf(script string) (sites []effect.Position) {
	for i, line := range strings.Split(script, "\n") {
		for column, r := range []rune(line) {
			if r == '(' {
				sites = append(sites, effect.Position{File: "w.js", Line: i + 1, Column: column + 1})
			}
		}
	}
	return sites
}

func TestTheScriptSaysWhichCallWasEdited(t *testing.T) {
	const before = "(one)\r\n  (two)\n"
	for now, want := range map[string][]int{
		"(zero)\n(one)\n(two)":     {0, 1, 2},
		"한 (zero); (one)\n  (two)": {0, 1, 2},
		"(one)\n  (2)":             {1, 2},
		"(two)\n(one)":             {2, 1},
		before:                     {1, 2},
	} {
		journal := listedEvents{{}}
		begin := func(number int, script string) {
			journal = append(journal, effect.Event{Type: effect.EventAttempt, Attempt: &effect.Attempt{Number: number}},
				effect.Event{Type: effect.EventSource, Path: "w.js", Hash: effect.Hash([]byte(script)), Text: script})
		}
		begin(1, before)
		for i, site := range sitesOf(before) {
			journal = append(journal, effect.Event{Type: effect.EventQueued, Call: i + 1, CallInfo: effect.CallInfo{Label: "old", Site: site, After: i}})
		}
		begin(2, now)
		f := Finder{Own: &Run{Ledger: replay.NewLedger(), Journal: journal}}
		for offset := range journal {
			f.Own.Ledger.Apply(int64(offset), &journal[offset])
		}
		for i, site := range sitesOf(now) {
			got := 0
			if record := f.editedFrom(f.Own, effect.CallInfo{Label: "new", Site: site, After: i}); record != nil {
				got = record.ID
			}
			if got != want[i] {
				t.Errorf("in %q, call %d is taken for the earlier call %d, and not %d", now, i+1, got, want[i])
			}
		}
	}
}
