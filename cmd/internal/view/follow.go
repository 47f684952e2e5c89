package view

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// followInterval is how often a journal is read for new events.
const followInterval = 100 * time.Millisecond

// A Follower keeps a view up to date with a stored run, which any process may be adding to.
type Follower struct {
	Run
	History runtime.History
	ID      string
	// Last, if set, is the attempt to go no further than. Passed says that a later one has begun.
	Last   int
	Passed bool
	// Whole, if set, picks further events whose large fields OnEvent needs.
	Whole func(effect.Event) bool
	// OnEvent, if set, gets each event once it has been folded in.
	OnEvent func(effect.Event)

	cursor int64
}

var errPassed = errors.New("a later attempt has begun")

// Poll folds in the events since the last one, and reports whether the view has changed.
func (f *Follower) Poll() (changed bool, err error) {
	if f.Passed {
		return false, nil
	}
	running := f.History.Running(f.ID)
	whole := func(event effect.Event) bool { return f.Wants(event) || f.Whole != nil && f.Whole(event) }
	f.cursor, err = f.History.Events(f.ID, f.cursor, whole, func(event effect.Event) error {
		changed = true
		if f.Last > 0 && event.Type == effect.EventAttempt && event.Attempt.Number > f.Last {
			f.Passed = true
			return errPassed
		}
		f.Apply(event)
		if f.OnEvent != nil {
			f.OnEvent(event)
		}
		return nil
	})
	if errors.Is(err, errPassed) {
		err = nil
	}
	if f.Outcome == nil && (f.Passed || !running && !f.History.Running(f.ID)) {
		f.Abandon()
		changed = true
	}
	return changed, err
}

// Until polls until done says so, or the context ends.
func (f *Follower) Until(ctx context.Context, done func(changed bool) bool) error {
	for {
		if changed, err := f.Poll(); err != nil || done(changed) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(followInterval):
		}
	}
}

// UntilEnd polls until the latest attempt has ended.
func (f *Follower) UntilEnd(ctx context.Context) error {
	return f.Until(ctx, func(bool) bool { return f.Outcome != nil })
}

// FirstAttempt returns the zero value for a journal that cannot be read.
func FirstAttempt(history runtime.History, id string) (attempt effect.Attempt) {
	_, _ = history.Events(id, 0, nil, func(event effect.Event) error {
		if event.Type != effect.EventAttempt {
			return nil
		}
		attempt = *event.Attempt
		return errors.New("found")
	})
	return attempt
}
