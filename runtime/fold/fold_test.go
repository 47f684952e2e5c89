package fold_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/fold"
)

// play folds events that are written as a type, a call's number, and words that describe it.
func play(script string) *fold.Totals {
	var totals fold.Totals
	attempts := 0
	for step := range strings.SplitSeq("attempt 0; "+script, "; ") {
		words := strings.Fields(step)
		id, _ := strconv.Atoi(words[1])
		event := effect.Event{Type: effect.EventType(words[0]), Call: id, Calls: []int{id}, Usage: &effect.Usage{Input: 10}}
		event.Class, event.Label = effect.Agent, words[1]
		switch event.Type {
		case effect.EventQueued, effect.EventReused:
			event.Model = "first"
		case effect.EventAttempt:
			attempts++
			event.Attempt = &effect.Attempt{Number: attempts, Spent: totals.Spent}
		}
		for _, word := range words[2:] {
			switch key, value, _ := strings.Cut(word, "="); key {
			case "command":
				event.Class = effect.Task
			case "part":
				event.Part = true
				event.Follows, _ = strconv.Atoi(value)
			case "fails":
				event.Failure = &effect.Failure{Label: words[1], Kind: "request"}
			case "unchecked":
				event.Unchecked = true
			case "from":
				event.From = value
			case "why":
				event.Why = value
			case "model":
				event.Step = &effect.Step{Kind: "model", Text: value}
			}
		}
		totals.Apply(&event)
	}
	return &totals
}

func TestCounts(t *testing.T) {
	// The counts are live, reused, failed and unchecked. Then come the cache's hits, the failures and the reasons.
	for script, want := range map[string]string{
		"queued 1; queued 2; started 1":                                                   "{1 0 0 0} 0 [] []",
		"queued 1; started 1; cancelled 1":                                                "{1 0 0 0} 0 [] []",
		"queued 1; queued 2; started 1; started 2; finished 2 fails; finished 1 fails":    "{2 0 2 0} 0 [2 1] []",
		"queued 1 command why=edit; started 1; finished 1 fails; absorbed 1 fails":        "{0 0 0 0} 0 [1] [{edit 1}]",
		"queued 1; started 1; finished 1; queued 2 part=1; started 2; finished 2 fails":   "{1 0 1 0} 0 [2] []",
		"reused 1 unchecked; reused 2 part=1 unchecked; reused 3 command unchecked":       "{0 1 0 2} 0 [] []",
		"reused 1; queued 2 part=1 why=tool; started 2":                                   "{1 0 0 0} 0 [] [{tool 1}]",
		"queued 1 from=cache; finished 1; reused 1":                                       "{0 1 0 0} 1 [] []",
		"queued 1 from=cache; finished 1; reused 1; attempt 0; reused 1":                  "{0 1 0 0} 1 [] []",
		"queued 1 from=cache; finished 1; reused 1; retired 1 why=--redo":                 "{0 0 0 0} 0 [] []",
		"queued 1; started 1; finished 1 fails; attempt 0; reused 1 fails":                "{0 1 1 0} 0 [1] []",
		"queued 1; started 1; queued 2; attempt 0; adopted 1; adopted 2":                  "{1 0 0 0} 0 [] []",
		"queued 1; started 1; attempt 0; finished 1 fails":                                "{0 0 0 0} 0 [] []",
		"queued 1; started 1; end 0; finished 1 fails":                                    "{1 0 0 0} 0 [] []",
		"queued 1 why=a; queued 2 why=b; queued 3 why=b; started 1; started 2; started 3": "{3 0 0 0} 0 [] [{b 2} {a 1}]",
	} {
		totals := play(script)
		var failed []string
		for _, failure := range totals.Failures() {
			failed = append(failed, failure.Label)
		}
		if got := fmt.Sprint(totals.Counts(), totals.CacheHits(), failed, totals.Reasons()); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", script, got, want)
		}
	}
}

func TestACallThatFellBackCountsUnderItsLastModel(t *testing.T) {
	const first = "queued 1; started 1; spent 1; step 1 model=second; spent 1; spent 1; finished 1"
	for script, want := range map[string]string{
		first:                           "second {1 0 0 0} 20, first {0 0 0 0} 10, ",
		first + "; attempt 0; reused 1": "second {0 1 0 0} 20, first {0 0 0 0} 10, ",
	} {
		got := ""
		for _, total := range play(script).ByModel() {
			got += fmt.Sprintf("%s %v %d, ", total.Name, total.Calls, total.Usage.InputTokens)
		}
		if got != want {
			t.Errorf("%s\ngot  %s\nwant %s", script, got, want)
		}
	}
}
