package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/baton/baton/cmd/internal/child"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// An entry is a job that this server has. The queue's lock guards it, and every method in this file needs that held, but
// for perform and launch.
type entry struct {
	Job
	// attempt is nil unless the entry is in line, or its process is going.
	attempt *Attempt
	// holdsPlace says that its process is going, or one that an earlier server left.
	holdsPlace bool
	// attended says that a caller will see it if the attempt is refused.
	attended bool
	// notBefore puts off the next look at the run.
	notBefore time.Time
	// crashes counts its processes that have died. signalled says that the last was told to stop, and not by this server.
	crashes   int
	signalled bool
	// outcome, if not nil, is that of attempt number outcomeOf.
	outcome   *effect.Outcome
	outcomeOf int
}

// enter makes an entry its run's, and puts it in line.
func (q *Queue) enter(e *entry) *Attempt {
	if old := q.entries[e.Run]; old != nil && old != e {
		q.drop(old, nil)
	}
	q.entries[e.Run] = e
	attempt := &Attempt{Run: e.Run, Queued: q.going >= q.MaxRuns || q.closed, launched: make(chan struct{})}
	if q.closed {
		attempt.err = ErrClosed
		close(attempt.launched)
		return attempt
	}
	e.attempt = attempt
	e.attended = e.attended && !attempt.Queued
	// Runs that have been paid for in part go first.
	at := len(q.line)
	for e.After > 0 && at > 0 && q.line[at-1].After == 0 {
		at--
	}
	q.line = slices.Insert(q.line, at, e)
	q.advance()
	return attempt
}

// advance starts the attempts that have a place.
func (q *Queue) advance() {
	for q.going < q.MaxRuns && len(q.line) > 0 {
		e := q.line[0]
		q.line = slices.Delete(q.line, 0, 1)
		q.setPlace(e, true)
		job, attempt := e.Job, e.attempt
		q.attempts.Go(func() { q.perform(e, job, attempt) })
	}
}

func (q *Queue) setPlace(e *entry, holds bool) {
	if holds && !e.holdsPlace {
		q.going++
	} else if !holds && e.holdsPlace {
		q.going--
	}
	e.holdsPlace = holds
}

// drop forgets an entry, and leaves its file. If it was in line, those who wait for it get an error.
func (q *Queue) drop(e *entry, why error) {
	if q.entries[e.Run] == e {
		delete(q.entries, e.Run)
	}
	if at := slices.Index(q.line, e); at >= 0 {
		q.line = slices.Delete(q.line, at, at+1)
		e.attempt.err = why
		close(e.attempt.launched)
		e.attempt = nil
	}
	// A process of this server's keeps its place until it has ended.
	if e.attempt == nil {
		q.setPlace(e, false)
	}
}

func (q *Queue) finish(e *entry) {
	q.drop(e, nil)
	_ = os.Remove(q.fileOf(e).path(q.history)) // The next server finishes it again.
}

func (q *Queue) fileOf(e *entry) jobFile { return jobFile{e.Run, q.server} }

// owns is false once a job has been cancelled, or taken over.
func (q *Queue) owns(e *entry) bool {
	_, err := os.Stat(q.fileOf(e).path(q.history))
	return q.entries[e.Run] == e && !errors.Is(err, os.ErrNotExist)
}

func (q *Queue) save(e *entry) {
	if err := q.fileOf(e).write(q.history, e.Job, nil); err != nil {
		q.Log(fmt.Sprintf("cannot store the job of run %s: %v", e.Run, err))
	}
}

func (q *Queue) perform(e *entry, job Job, attempt *Attempt) {
	attempt.process, attempt.err = q.launch(job)
	// The runner is busy only when it is shutting down. The job stays, so its caller must not be told to try again.
	if refusal, refused := errors.AsType[*child.Refusal](attempt.err); refused && refusal.Reason == child.Busy {
		attempt.err = ErrClosed
	}
	close(attempt.launched)
	var outcome effect.Outcome
	if attempt.err != nil {
		outcome = runtime.Refused(attempt.err)
	} else {
		outcome, _ = attempt.process.Wait(context.Background()) // The context never ends.
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	e.attempt = nil
	q.setPlace(e, false)
	if q.closed {
		return
	}
	if q.owns(e) {
		q.afterAttempt(e, attempt.process, outcome)
	} else {
		q.drop(e, nil)
	}
	q.advance()
}

func (q *Queue) launch(job Job) (*child.Run, error) {
	_, args, err := jobFile{job.Run, q.server}.read(q.history, true)
	if err != nil {
		return nil, refuse(child.Conflict, "run %s is no longer queued here: %v", job.Run, err)
	}
	if job.After > 0 {
		return q.Runner.Resume(context.Background(), job.Run, job.Caps)
	}
	return q.Runner.Launch(child.Order{ID: job.Run, Path: job.Path, Args: args, Reuse: job.Reuse, Offline: job.Offline})
}

// afterAttempt takes a nil process for an attempt that was refused before it had one.
func (q *Queue) afterAttempt(e *entry, process *child.Run, outcome effect.Outcome) {
	const mostCrashes, afterCrash, afterSignal = 3, 5 * time.Second, 2 * time.Second
	attended := e.attended
	e.attended = false
	outcome.Run = e.Run
	outcome.Workflow = e.Workflow
	begun := process != nil && process.Begun()
	if process != nil && process.Crashed() {
		e.crashes++
	}
	switch {
	case process != nil && process.Crashed() && e.crashes < mostCrashes:
		q.Log(fmt.Sprintf("run %s goes on in %s, since %s", e.Run, afterCrash, outcome.Error.Message))
		e.notBefore = time.Now().Add(afterCrash)
	case process != nil && process.Crashed():
		q.giveUp(e, outcome, false)
	case outcome.Status == effect.Interrupted:
		// A signal for the whole service reaches the run first, and the job must then stay for the next server.
		e.signalled = true
		e.notBefore = time.Now().Add(afterSignal)
	case begun && outcome.Status == effect.Stopped && outcome.Error.Kind == effect.KindStorage:
		// The journal may lack the attempt's end, which would pass for a kill again and again.
		q.Log(fmt.Sprintf("run %s has stopped: %v", e.Run, outcome.Error))
		q.finish(e)
	case begun:
		if outcome.Status == effect.Invalid && !attended {
			q.fail(outcome)
		}
		e.outcome = &outcome
		e.outcomeOf = process.Attempt()
		q.review(e)
	case q.history.Running(e.Run) || q.history.Summary(e.Run).Attempts > e.After:
		// The process of an earlier server came first.
		q.review(e)
	default:
		q.giveUp(e, outcome, attended)
	}
}

func (q *Queue) fail(outcome effect.Outcome) {
	q.Log(fmt.Sprintf("run %s of %s cannot go on: %v", outcome.Run, outcome.Workflow, outcome.Error))
	q.Failed(outcome)
}

// giveUp ends a job whose attempt cannot be made. A run that never began keeps its arguments, unless its caller has them.
func (q *Queue) giveUp(e *entry, outcome effect.Outcome, attended bool) {
	if !attended {
		q.fail(outcome)
	}
	isNew := q.history.Summary(e.Run).Attempts == 0 && e.After == 0
	if isNew && attended && e.Key != "" {
		_ = os.Remove(pathIn(q.history, keysFolder, e.Key)) // The caller may try again under the same key.
	}
	if !isNew || attended {
		q.finish(e)
		return
	}
	_, args, err := q.fileOf(e).read(q.history, true)
	if err == nil {
		err = q.keepRefused(e, args, outcome)
	}
	if err != nil {
		q.Log(fmt.Sprintf("cannot store the job of run %s: %v", e.Run, err))
	}
}

func (q *Queue) keepRefused(e *entry, args json.RawMessage, outcome effect.Outcome) error {
	outcome.Run = e.Run
	outcome.Workflow = e.Workflow
	outcome.Offline = e.Offline
	e.Refusal = &outcome
	e.QueuedAt = time.Now()
	q.entries[e.Run] = e
	return q.fileOf(e).write(q.history, e.Job, args)
}
