// Package queue sees a server's runs to their end. Each is a job on disk from before its caller is told of it, so it
// waits for a free place, outlasts the server, and goes on once its question is answered or a provider's limit is over.
package queue

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/baton/baton/cmd/internal/child"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// MostQueued is how many runs may wait for a place before a new one is refused.
const MostQueued = 1000

// Config sets up a queue.
type Config struct {
	Runner *child.Runner
	// MaxRuns is how many runs may go at once.
	MaxRuns int
	// Ended is told of an attempt that ended while no server had it, and Failed of a run that could not start or go on
	// while no caller waited. Log takes a line for the server's output. None may block, or call the queue.
	Ended  func(outcome effect.Outcome, attempt int)
	Failed func(effect.Outcome)
	Log    func(string)
}

// A Queue holds the jobs of one server. It is safe for concurrent use. What a caller did wrong is a [child.Refusal].
type Queue struct {
	Config
	history runtime.History
	// server names this one in the files of its jobs, and alive is the lock that shows that it is up.
	server   string
	alive    *flock.Flock
	attempts sync.WaitGroup

	mu      sync.Mutex
	entries map[string]*entry
	// line holds the entries that wait for a place, and arriving counts the new ones that are being written.
	line     []*entry
	arriving int
	// going counts the places that are taken.
	going  int
	closed bool
}

// Open returns a queue that has no jobs before its first [Queue.Tick].
func Open(config Config) (*Queue, error) {
	q := &Queue{Config: config, history: config.Runner.Place.History(), server: runtime.NewID(), entries: map[string]*entry{}}
	return q, q.showAlive()
}

// showAlive also restores a lock that has been deleted, without which another server would take this one's jobs.
func (q *Queue) showAlive() error {
	path := pathIn(q.history, serversFolder, q.server)
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if _, err := os.Stat(q.history.Root); err != nil {
		return err
	}
	if _, err := q.history.MakeFolder(filepath.Join(Folder, serversFolder)); err != nil {
		return err
	}
	if q.alive != nil {
		_ = q.alive.Close()
	}
	q.alive = flock.New(path)
	return q.alive.Lock()
}

// A Request asks for a new run.
type Request struct {
	// Run is its ID, or empty for a new one. A request with the ID of a run that exists is a repeat.
	Run string
	// Workflow is for people, and Path is what the run's process loads.
	Workflow, Path string
	Args           json.RawMessage
	Source         string
	// Reuse takes answers from the workflow's earlier runs.
	Reuse bool
	// Key, if not empty, makes every later request from the same source with that key a repeat.
	Key string
}

// An Attempt is one that the queue has promised.
type Attempt struct {
	Run string
	// Queued says that it had to wait for a place.
	Queued bool
	// Repeat says that an earlier request has started the run, and that nothing new is promised.
	Repeat bool

	// process or err is set before launched closes.
	launched chan struct{}
	process  *child.Run
	err      error
}

// ErrClosed says that an attempt is left for the next server.
var ErrClosed = errors.New("the server is shutting down")

// Launched waits for the attempt's process, which has then begun or been refused.
func (a *Attempt) Launched(ctx context.Context) (*child.Run, error) {
	select {
	case <-a.launched:
		return a.process, a.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func refuse(reason child.Reason, format string, args ...any) error {
	return &child.Refusal{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Submit returns once a new run is on disk.
func (q *Queue) Submit(request Request) (*Attempt, error) {
	job := Job{
		Run: cmp.Or(request.Run, runtime.NewID()), Workflow: request.Workflow, Source: request.Source, QueuedAt: time.Now(),
		Offline: q.Runner.Settings.Offline, Path: request.Path, Reuse: request.Reuse,
	}
	if request.Run != "" && (len(filesOf(q.history, job.Run)) > 0 || q.history.Summary(job.Run).Attempts > 0) {
		return &Attempt{Run: job.Run, Repeat: true}, nil
	}
	if request.Key != "" {
		job.Key = effect.Hash(fmt.Appendf(nil, "%q %q", request.Source, request.Key))
		job.Digest = digestOf(request)
		if first, err := claimOf(q.history, job.Key); err != nil {
			return nil, err
		} else if first.run != "" {
			return q.repeat(job, first)
		}
	}
	if err := q.admit(); err != nil {
		return nil, err
	}
	first, err := q.store(job, request.Args)
	q.mu.Lock()
	q.arriving--
	if err == nil && first.run == job.Run {
		defer q.mu.Unlock()
		return q.enter(&entry{Job: job, attended: job.Source == FromAPI}), nil
	}
	q.mu.Unlock()
	if err != nil {
		return nil, fmt.Errorf("cannot queue the run: %w", err)
	}
	return q.repeat(job, first)
}

// digestOf is the same for arguments that differ only in their layout. A sender of webhooks may word a repeat anew.
func digestOf(request Request) string {
	if request.Source != FromAPI {
		return ""
	}
	var args any
	_ = json.Unmarshal(request.Args, &args) // There may be none.
	canonical, _ := json.Marshal([]any{request.Workflow, args})
	return effect.Hash(canonical)
}

func (q *Queue) admit() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return refuse(child.Busy, "%v", ErrClosed)
	}
	if len(q.line)+q.arriving >= MostQueued+max(0, q.MaxRuns-q.going) {
		return refuse(child.Busy, "%d runs are queued already; try again later, or raise --max-runs", MostQueued)
	}
	q.arriving++
	return nil
}

// store writes a new job, and takes it back unless it gets its key.
func (q *Queue) store(job Job, args json.RawMessage) (first claim, err error) {
	file := jobFile{job.Run, q.server}
	if err := file.write(q.history, job, args); err != nil {
		return first, err
	}
	first, err = claimKey(q.history, job)
	if err != nil || first.run != job.Run {
		_ = os.Remove(file.path(q.history)) // If it stays, it is no server's until this one ends.
	}
	return first, err
}

// repeat answers a request whose key has a run. One that could not start is tried again, since that is why people redeliver.
func (q *Queue) repeat(job Job, first claim) (*Attempt, error) {
	if first.digest != job.Digest {
		return nil, refuse(child.Conflict, "this Idempotency-Key started run %s with another workflow or other arguments; give each request its own", first.run)
	}
	if q.history.Summary(first.run).Attempts == 0 {
		if listing, found := Find(q.history, first.run); found && listing.Refusal != nil && listing.Status != effect.Interrupted {
			_, _ = q.retry(first.run) // Another repeat may have come first.
		}
	}
	return &Attempt{Run: first.run, Repeat: true}, nil
}

// retry queues a run that never began once more.
func (q *Queue) retry(run string) (*Attempt, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	job, args, err := q.takeOver(run)
	if err != nil {
		return nil, err
	}
	if job.Refusal == nil {
		return nil, refuse(child.Conflict, "run %s is queued already", run)
	}
	job.Refusal = nil
	if err := (jobFile{run, q.server}).write(q.history, job, args); err != nil {
		return nil, err
	}
	return q.enter(&entry{Job: job}), nil
}

// takeOver makes a run's job this server's, and reads it. Call it with the lock held.
func (q *Queue) takeOver(run string) (Job, json.RawMessage, error) {
	own := jobFile{run, q.server}
	for _, file := range filesOf(q.history, run) {
		if err := os.Rename(file.path(q.history), own.path(q.history)); err != nil {
			return Job{}, nil, err
		}
	}
	return own.read(q.history, true)
}

// Resume promises a new attempt at a run. The caps that are set replace the run's.
func (q *Queue) Resume(ctx context.Context, run string, caps runtime.Caps) (*Attempt, error) {
	listing, hasJob := Find(q.history, run)
	if hasJob && listing.Refusal != nil {
		return q.retry(run)
	} else if hasJob && !listing.Begun {
		return nil, refuse(child.Conflict, "run %s is queued, and begins once a place is free", run)
	}
	last, err := q.Runner.CheckResume(ctx, run, caps)
	if err != nil {
		return nil, err
	}
	job := Job{Run: run, Workflow: last.Workflow, Source: cmp.Or(listing.Source, FromAPI), QueuedAt: time.Now(), Offline: last.Offline, After: last.Number, Caps: caps}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return nil, refuse(child.Busy, "%v", ErrClosed)
	}
	if old := q.entries[run]; old != nil && old.attempt != nil {
		if !old.holdsPlace && caps == (runtime.Caps{}) {
			return old.attempt, nil
		}
		return nil, refuse(child.Conflict, "run %s is going or queued; wait for it to end, or stop it", run)
	}
	_, _, _ = q.takeOver(run) // There may be no job.
	if err := (jobFile{run, q.server}).write(q.history, job, nil); err != nil {
		return nil, fmt.Errorf("cannot queue the run: %w", err)
	}
	return q.enter(&entry{Job: job, attended: true}), nil
}

// Deliver sees to it that a run takes an answer that has been left for it. It returns the new attempt, or
// nil if the run took the answer without one from here.
func (q *Queue) Deliver(ctx context.Context, run, question string) (resumed *Attempt, err error) {
	follower, asked, taken := q.Runner.Follow(run), 0, false
	follower.OnEvent = func(event effect.Event) {
		if event.Type == effect.EventAsked && event.Question.ID == question {
			asked = event.Call
		}
		taken = taken || event.Type == effect.EventFinished && event.Call == asked
	}
	waitErr := follower.Until(ctx, func(bool) bool {
		if taken || q.history.Running(run) {
			return taken
		}
		// It may have taken the answer, and ended, since the last look.
		if _, err = follower.Poll(); err != nil || taken {
			return true
		}
		resumed, err = q.Resume(ctx, run, runtime.Caps{})
		if refusal, refused := errors.AsType[*child.Refusal](err); refused && refusal.Reason == child.Conflict {
			err = nil
			return false
		}
		return true
	})
	if err != nil {
		return nil, fmt.Errorf("the answer is recorded, but the run was not resumed: %w", err)
	}
	return resumed, waitErr
}

// Cancel stops a run, whoever started it, and sees to it that no server goes on with it.
func (q *Queue) Cancel(ctx context.Context, run string) error {
	q.mu.Lock()
	job, args, noJob := q.takeOver(run)
	var starting *Attempt
	if e := q.entries[run]; e != nil {
		if e.attempt != nil && e.holdsPlace {
			starting = e.attempt
		}
		q.drop(e, refuse(child.Conflict, "run %s was cancelled before its turn", run))
	}
	Forget(q.history, run)
	q.mu.Unlock()
	if starting != nil {
		if _, err := starting.Launched(ctx); ctx.Err() != nil {
			return err
		}
	}
	if noJob == nil && q.history.Summary(run).Attempts == 0 && !q.history.Running(run) {
		cancelled := runtime.Refused(&effect.Problem{Kind: "interrupted", Message: "it was cancelled before it began"})
		cancelled.Status = effect.Interrupted
		q.mu.Lock()
		defer q.mu.Unlock()
		return q.keepRefused(&entry{Job: job}, args, cancelled)
	}
	err := q.Runner.Stop(ctx, run)
	if refusal, refused := errors.AsType[*child.Refusal](err); refused && refusal.Reason == child.Conflict && noJob == nil && job.Refusal == nil {
		// It was not going, and now it will not.
		return nil
	}
	return err
}

// IsUnfinished reports whether a run is queued, going, or waiting for an answer or for a provider.
func (q *Queue) IsUnfinished(run string) bool {
	if listing, found := Find(q.history, run); found {
		return listing.Refusal == nil
	}
	status := q.history.Summary(run).Status
	return status == effect.Running || status == effect.Waiting
}

// Close interrupts the runs that are going, and leaves every job for the next server.
func (q *Queue) Close() {
	q.mu.Lock()
	q.closed = true
	for _, e := range q.line {
		e.attempt.err = ErrClosed
		close(e.attempt.launched)
		e.attempt = nil
	}
	q.line = nil
	q.mu.Unlock()
	q.Runner.Close()
	q.attempts.Wait()
	_ = q.alive.Close()
	_ = os.Remove(q.alive.Path())
}
