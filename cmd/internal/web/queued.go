package web

import (
	"context"
	"net/http"
	"path"
	"time"

	"github.com/baton/baton/cmd/internal/child"
	"github.com/baton/baton/cmd/internal/queue"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime/effect"
)

type runHandler func(w http.ResponseWriter, r *http.Request, id string) error

// ofAnyRun resolves the run that a path names, which may be a prefix or last, and may not have begun.
func (s *server) ofAnyRun(handle runHandler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		id, err := s.Runner.Find(r.PathValue("run"))
		if err == nil {
			return handle(w, r, id)
		}
		if job, found := queue.Find(s.Runner.Place.History(), r.PathValue("run")); found {
			return handle(w, r, job.Run)
		}
		// It may have begun, ended and left the queue between the two looks.
		if id, err = s.Runner.Find(r.PathValue("run")); err != nil {
			return err
		}
		return handle(w, r, id)
	}
}

// ofRun is for a request that needs the run's journal. A stream waits until a queued run has one.
func (s *server) ofRun(handle runHandler) handler {
	return s.ofAnyRun(func(w http.ResponseWriter, r *http.Request, id string) error {
		if s.hasBegun(id) {
			return handle(w, r, id)
		}
		isStream := path.Base(r.URL.Path) == "events" || path.Base(r.URL.Path) == "view"
		job, err := s.awaitTurn(r.Context(), id, isStream)
		switch {
		case err != nil:
			return err
		case job == nil || job.Begun:
			return handle(w, r, id)
		case job.Refusal != nil:
			return refuse(child.Conflict, "run %s never began: %v", id, job.Refusal.Error)
		}
		return refuse(child.Conflict, "run %s is queued, and begins once a place is free", id)
	})
}

func (s *server) hasBegun(id string) bool {
	return view.FirstAttempt(s.Runner.Place.History(), id).Number > 0
}

// stateOf returns how a run stands or, with wait, how it does once it is neither queued nor going. The view of one that
// has not begun is empty.
func (s *server) stateOf(ctx context.Context, id string, wait bool) (*view.Run, effect.Outcome, error) {
	follower := s.Runner.Follow(id)
	job, err := s.awaitTurn(ctx, id, wait)
	if err != nil || job != nil && !job.Begun {
		return &follower.Run, job.Outcome(), err
	}
	if job == nil && !s.hasBegun(id) {
		if _, err := s.Runner.Find(id); err != nil {
			return nil, effect.Outcome{}, refuse(child.Unknown, "run %s has been cleaned", id)
		}
	}
	if err := follower.Until(ctx, func(bool) bool { return !wait || follower.Outcome != nil }); err != nil {
		return nil, effect.Outcome{}, err
	}
	outcome := follower.Report(nil).Outcome
	if job != nil && job.Status == effect.Queued && outcome.Status != effect.Running {
		outcome.Status = effect.Queued
		outcome.Error = nil
	}
	return &follower.Run, outcome, nil
}

// awaitTurn returns a run's job, or nil if it has none. With wait, it does so once the run is no longer queued.
func (s *server) awaitTurn(ctx context.Context, id string, wait bool) (*queue.Listing, error) {
	for {
		job, found := queue.Find(s.Runner.Place.History(), id)
		if !found {
			return nil, nil
		}
		if !wait || job.Status != effect.Queued {
			return &job, nil
		}
		select {
		case <-ctx.Done():
			return &job, ctx.Err()
		case <-time.After(200 * time.Millisecond):
		}
	}
}
