package view

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/baton/baton/runtime"
)

// FindAttempt returns the run that a reference names and, for RUN@N, the attempt's number. Otherwise that is 0.
func FindAttempt(history runtime.History, reference string) (id string, attempt int, err error) {
	name, suffix, numbered := strings.Cut(reference, "@")
	id, err = history.Find(name)
	if err != nil || !numbered {
		return id, 0, err
	}
	attempts := history.Summary(id).Attempts
	attempt, err = strconv.Atoi(suffix)
	if err != nil || attempt < 1 || attempt > attempts {
		return "", 0, fmt.Errorf("run %s has no attempt %q; its attempts are %[1]s@1 to %[1]s@%[3]d", id, suffix, attempts)
	}
	return id, attempt, nil
}

// ReadAttempt folds a stored run up to the end of one attempt, or of the latest for 0. It keeps the detail of some
// calls, as [ReadCalls] does.
func ReadAttempt(history runtime.History, id string, attempt int, calls []*Call) (*Run, error) {
	chosen := map[int]bool{}
	for _, call := range calls {
		for _, part := range call.Parts() {
			for ; part != nil; part = part.keptFrom {
				chosen[part.ID] = true
			}
		}
	}
	follower := &Follower{History: history, ID: id, Last: attempt}
	follower.Detail = func(id int) bool { return chosen[id] }
	_, err := follower.Poll()
	return &follower.Run, err
}

// ReadCalls folds a stored run again, with the detail of some of its calls: that of their parts too, and of the
// calls whose turns they kept.
func ReadCalls(history runtime.History, id string, calls []*Call) (*Run, error) {
	return ReadAttempt(history, id, 0, calls)
}
