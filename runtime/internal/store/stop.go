package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/journal"
)

// stopFile is named after one attempt, so that a request which comes too late cannot stop the next.
func (s Runs) stopFile(id string, attempt int) string {
	return filepath.Join(s.Dir(id), fmt.Sprint("stop-", attempt))
}

// Stop asks a run's attempt to end as interrupted, whichever process is making it. It does not wait. A run that
// waits for an answer gives its questions up, until it is resumed.
func (s Runs) Stop(id string) error {
	summary := s.Summary(id)
	if summary.Status == effect.Waiting {
		return s.stopWaiting(summary)
	}
	if summary.Status != effect.Running {
		return fmt.Errorf("run %s is not running; its status is %s", id, summary.Status)
	}
	return os.WriteFile(s.stopFile(id, summary.Attempts), nil, 0o600)
}

// stopWaiting ends the attempt a second time, as interrupted. It keeps the time of the first, so the attempt is no longer.
func (s Runs) stopWaiting(summary Summary) (err error) {
	writer, err := journal.Open(s.Dir(summary.Run))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, writer.Close()) }()
	var end effect.Event
	isEnd := func(event effect.Event) bool { return event.Type == effect.EventEnd }
	_, err = s.Events(summary.Run, 0, isEnd, func(event effect.Event) error {
		if isEnd(event) || event.Type == effect.EventAttempt {
			end = event
		}
		return nil
	})
	if err != nil {
		return err
	}
	if end.Outcome == nil || end.Outcome.Status != effect.Waiting {
		return fmt.Errorf("run %s no longer waits for an answer", summary.Run)
	}
	end.Outcome.Status = effect.Interrupted
	end.Outcome.Error = &effect.Problem{Kind: "interrupted", Message: "it was stopped while it waited for an answer"}
	end.Outcome.Questions = []effect.Question{}
	offset, err := writer.Append(&end)
	if err == nil {
		err = writer.Sync(offset)
	}
	if err == nil {
		summary.Status = effect.Interrupted
		s.SaveSummary(summary)
	}
	return err
}

// TakeStop reports whether [Runs.Stop] has been called for an attempt, and withdraws the request.
func (s Runs) TakeStop(id string, attempt int) bool { return os.Remove(s.stopFile(id, attempt)) == nil }
