// Package child starts and follows runs for a server. Each is a process of this same program, so a runaway
// script cannot take the server down, and none has more permissions or higher caps than the server.
package child

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// A Runner starts runs in one place. It is safe for concurrent use. What a caller did wrong is a [Refusal].
type Runner struct {
	Place    config.Place
	Settings config.Settings
	// MaxRuns is how many runs may go at once.
	MaxRuns int
	// PostsNotices says that the server posts its runs' notices and applies keep, so that their processes do neither.
	PostsNotices bool

	mu     sync.Mutex
	runs   []*Run
	closed bool
}

// Start starts a listed workflow, and returns once the run has an ID or has ended without one.
// args is JSON, or nil for none.
func (r *Runner) Start(name string, args json.RawMessage) (*Run, error) {
	workflow, err := r.Lookup(name)
	if err != nil {
		return nil, err
	}
	return r.Launch(Order{Path: workflow.Path, Args: args})
}

// An Order describes a new run.
type Order struct {
	// ID is empty for a new one.
	ID string
	// Path is a workflow's path or name. It must not be a caller's text.
	Path string
	// Args is JSON, or nil for none.
	Args json.RawMessage
	// Reuse takes answers from the workflow's earlier runs. Offline holds even if the server is not.
	Reuse, Offline bool
}

// Launch is [Runner.Start] for an order.
func (r *Runner) Launch(order Order) (*Run, error) {
	settings := r.Settings
	settings.Offline = settings.Offline || order.Offline
	settings.Caps = r.capsToStart(order.Path)
	words := append([]string{"run"}, settings.AsFlags()...)
	if order.ID != "" {
		words = append(words, "--id="+order.ID)
	}
	if order.Args != nil {
		words = append(words, "--args=-")
	}
	if order.Reuse {
		words = append(words, "--reuse=last")
	}
	return r.launch(order.ID, words, order.Path, order.Args)
}

// Find returns the ID of the run that a reference names.
func (r *Runner) Find(reference string) (string, error) {
	id, err := r.Place.History().Find(reference[:min(len(reference), 200)])
	if err != nil {
		return "", refuse(Unknown, "%v", err)
	}
	return id, nil
}

// Follow returns a follower of a run that has yet to read anything.
func (r *Runner) Follow(id string) *view.Follower {
	return &view.Follower{History: r.Place.History(), ID: id}
}

// Resume makes a new attempt at a run, and returns once that has begun or has been refused. The caps that are
// set replace the run's, and must be within [Runner.Ceiling].
func (r *Runner) Resume(ctx context.Context, id string, caps runtime.Caps) (*Run, error) {
	_, settings, err := r.prepareResume(ctx, id, caps)
	if err != nil {
		return nil, err
	}
	return r.launch(id, append([]string{"resume"}, settings.AsFlags()...), id, nil)
}

// CheckResume returns the refusal that [Runner.Resume] would meet now, or else the run's latest attempt.
func (r *Runner) CheckResume(ctx context.Context, id string, caps runtime.Caps) (effect.Attempt, error) {
	last, _, err := r.prepareResume(ctx, id, caps)
	return last, err
}

func (r *Runner) prepareResume(ctx context.Context, id string, caps runtime.Caps) (last effect.Attempt, settings config.Settings, err error) {
	follower := r.Follow(id)
	if _, err := follower.Poll(); err != nil {
		return last, settings, err
	}
	// A process holds the lock for a moment after its attempt's last event.
	if own := r.find(id); own != nil && own.Attempt() == follower.Attempt.Number && follower.Outcome != nil {
		if _, err := own.Wait(ctx); err != nil {
			return last, settings, err
		}
	}
	if r.Place.History().Running(id) {
		return last, settings, refuse(Conflict, "run %s is in use; wait for it to end, or stop it", id)
	}
	settings, err = r.settingsToResume(&follower.Run, caps)
	return follower.Attempt, settings, err
}

// Answer leaves an answer for a run. If a new attempt has yet to come back to the question, it waits for that:
// the answer to one question resumes the run, and a person may give the next one at once.
func (r *Runner) Answer(ctx context.Context, id, question, text, by string) (err error) {
	follower, asked := r.Follow(id), 0
	follower.OnEvent = func(event effect.Event) {
		if event.Type == effect.EventAsked && strings.EqualFold(event.Question.ID, question) {
			asked = event.Call
		}
	}
	waitErr := follower.Until(ctx, func(bool) bool {
		attempt, call := follower.Attempt.Number, follower.Call(asked)
		if call != nil && call.State == view.Waiting && call.Attempt < attempt && follower.Outcome == nil {
			return false
		}
		if err = follower.History.AnswerAs(id, question, text, by); err == nil {
			return true
		}
		if _, closed := errors.AsType[*runtime.ClosedQuestion](err); closed {
			err = refuse(Conflict, "%v", err)
			return true
		}
		err = refuse(Invalid, "%.1000v", err)
		_, unread := follower.Poll()
		return unread != nil || follower.Attempt.Number == attempt
	})
	return cmp.Or(waitErr, err)
}

// Stop interrupts a run, whoever started it, and waits until it has ended.
func (r *Runner) Stop(ctx context.Context, id string) error {
	if own := r.find(id); own != nil {
		own.Stop()
		return nil
	}
	if err := r.Place.History().Stop(id); err != nil {
		return refuse(Conflict, "%v", err)
	}
	return r.Follow(id).UntilEnd(ctx)
}

// Close interrupts the runs that this runner started, waits for them, and starts no more.
func (r *Runner) Close() {
	r.mu.Lock()
	runs := slices.Clone(r.runs)
	r.closed = true
	r.mu.Unlock()
	var stopping sync.WaitGroup
	for _, run := range runs {
		stopping.Go(run.Stop)
	}
	stopping.Wait()
}

func (r *Runner) find(id string) *Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, run := range r.runs {
		if run.ID() == id {
			return run
		}
	}
	return nil
}

// launch runs a command on a subject. id is that of its run, or "" if the process is to choose one.
func (r *Runner) launch(id string, words []string, subject string, stdin []byte) (*Run, error) {
	if r.PostsNotices {
		words = append(words, "--served")
	}
	run := &Run{history: r.Place.History(), id: id, begun: make(chan struct{}), ended: make(chan struct{}), kill: make(chan struct{})}
	if err := r.admit(run); err != nil {
		return nil, err
	}
	go func() {
		run.outcome = run.execute(r.Place.Workspace, words, subject, stdin)
		r.mu.Lock()
		r.runs = slices.DeleteFunc(r.runs, func(other *Run) bool { return other == run })
		r.mu.Unlock()
		close(run.ended)
	}()
	select {
	case <-run.begun:
	case <-run.ended:
	}
	return run, nil
}

func (r *Runner) admit(run *Run) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.closed:
		return refuse(Busy, "the server is shutting down")
	case run.id != "" && slices.ContainsFunc(r.runs, func(other *Run) bool { return other.ID() == run.id }):
		return refuse(Conflict, "run %s is in use; wait for it to end, or stop it", run.id)
	case len(r.runs) >= r.MaxRuns:
		return refuse(Busy, "the server is at its limit of %d runs at once; try again when one has ended, or raise --max-runs", r.MaxRuns)
	}
	r.runs = append(r.runs, run)
	return nil
}
