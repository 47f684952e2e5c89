// Package diff compares two attempts, of one run or of two: their scripts, arguments, calls, results and costs.
package diff

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// A Side is one attempt, with every request and result.
type Side struct {
	*view.Run
	// sources holds the text of each file of the script, by path.
	sources map[string]string
	// reads holds the hashes of the files that each call read, by the call's ID and the file's path.
	reads map[int]map[string]string
}

// Read reads the attempt that a reference names: RUN@N, or RUN for its latest.
func Read(history runtime.History, reference string) (Side, error) {
	name, suffix, numbered := strings.Cut(reference, "@")
	id, err := history.Find(name)
	if err != nil {
		return Side{}, err
	}
	attempts := history.Summary(id).Attempts
	number, err := strconv.Atoi(suffix)
	if !numbered {
		number = attempts
	} else if err != nil || number < 1 || number > attempts {
		return Side{}, fmt.Errorf("run %s has no attempt %q; its attempts are %[1]s@1 to %[1]s@%[3]d", id, suffix, attempts)
	}

	side := Side{Run: &view.Run{Detail: func(int) bool { return true }}, reads: map[int]map[string]string{}}
	texts, passed := map[string]string{}, errors.New("passed")
	whole := func(event effect.Event) bool { return event.Type == effect.EventSource || side.Wants(event) }
	_, err = history.Events(id, 0, whole, func(event effect.Event) error {
		switch {
		case event.Type == effect.EventAttempt && event.Attempt.Number > number:
			return passed
		case event.Type == effect.EventAttempt:
			side.sources = map[string]string{}
		case event.Type == effect.EventSource:
			texts[event.Hash] = cmp.Or(event.Text, texts[event.Hash])
			side.sources[event.Path] = texts[event.Hash]
		case event.Type == effect.EventFinished:
			side.reads[event.Call] = event.Reads
		}
		side.Apply(event)
		return nil
	})
	if side.Outcome == nil && (number < attempts || !history.Running(id)) {
		side.Abandon()
	}
	if errors.Is(err, passed) {
		err = nil
	}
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

// readsOf returns the hashes of a call's files, by path.
func (s Side) readsOf(call *view.Call) map[string]string {
	reads := map[string]string{}
	for _, part := range call.Parts() {
		maps.Copy(reads, s.reads[part.ID])
	}
	return reads
}
