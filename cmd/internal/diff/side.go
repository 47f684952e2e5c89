// Package diff compares two attempts, of one run or of two: their scripts, arguments, calls, results and costs.
package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// A Side is one attempt, with every request and result.
type Side struct {
	*view.Run
	// sources holds the text of each file of the script, by path.
	sources map[string]string
	facts   *facts
	// rename replaces, in a text, the names that only this run has. That has been done to the calls.
	rename  func(string) string
	history runtime.History
}

// Read reads the attempt that a reference names: RUN@N, or RUN for its latest.
func Read(history runtime.History, reference string) (Side, error) {
	id, number, err := view.FindAttempt(history, reference)
	if err != nil {
		return Side{}, err
	}
	follower := &view.Follower{History: history, ID: id, Last: number}
	side, texts := Side{Run: &follower.Run, facts: newFacts(id), history: history}, map[string]string{}
	follower.Detail = func(int) bool { return true }
	follower.Whole = func(event effect.Event) bool { return event.Type == effect.EventSource }
	follower.OnEvent = func(event effect.Event) {
		side.facts.apply(event)
		if event.Type == effect.EventAttempt {
			side.sources = map[string]string{}
		}
		if event.Type == effect.EventSource {
			texts[event.Hash] = cmp.Or(event.Text, texts[event.Hash])
			side.sources[event.Path] = texts[event.Hash]
		}
	}
	_, err = follower.Poll()
	side.rename = side.facts.rename(side.Calls)
	return side, err
}

// ReadBoth reads two attempts. If first is empty, it is the one that came before the second.
func ReadBoth(history runtime.History, first, second string) (a, b Side, err error) {
	if b, err = Read(history, second); err == nil && first == "" {
		first, err = before(history, b)
	}
	if err == nil {
		a, err = Read(history, first)
	}
	return a, b, err
}

// before names the attempt before a side's or, for a first attempt, the workflow's run before.
func before(history runtime.History, side Side) (string, error) {
	attempt := side.Attempt
	if attempt.Number > 1 {
		return fmt.Sprint(attempt.Run, "@", attempt.Number-1), nil
	}
	runs, err := history.List()
	if err != nil {
		return "", err
	}
	started := history.Summary(attempt.Run).Started
	runs = slices.DeleteFunc(runs, func(run runtime.Summary) bool {
		return run.Workflow != attempt.Workflow || !run.Started.Before(started)
	})
	if len(runs) == 0 {
		return "", fmt.Errorf("run %s has no earlier attempt, and %s no earlier run; name two runs", attempt.Run, attempt.Workflow)
	}
	return slices.MaxFunc(runs, func(a, b runtime.Summary) int { return a.Started.Compare(b.Started) }).Run, nil
}

// calls leaves out timers, which have nothing to compare.
func (s Side) calls() []*view.Call {
	return slices.DeleteFunc(slices.Clone(s.Calls), func(call *view.Call) bool { return call.Op == "sleep" })
}

// toolResultsOf returns what the script's own tools and check told an agent.
func (s Side) toolResultsOf(call *view.Call) string {
	var told strings.Builder
	for _, part := range call.Parts() {
		for _, text := range gjson.GetBytes(part.Request["results"], "#.text").Array() {
			fmt.Fprintln(&told, text.Str)
		}
		told.Write(part.Request["correction"])
	}
	return s.rename(told.String())
}
