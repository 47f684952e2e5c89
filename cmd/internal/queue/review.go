package queue

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// keepRefusedFor is how long the job of a run that never began can be tried again.
const keepRefusedFor = 7 * 24 * time.Hour

// Tick takes over the jobs of the servers that have ended, and goes on with the runs whose wait is over.
func (q *Queue) Tick() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed || q.showAlive() != nil {
		return
	}
	q.adopt()
	var idle []*entry
	for _, e := range q.entries {
		if e.attempt == nil && !time.Now().Before(e.notBefore) {
			idle = append(idle, e)
		}
	}
	slices.SortFunc(idle, func(a, b *entry) int { return a.QueuedAt.Compare(b.QueuedAt) })
	// The processes that an earlier server left take their places before any other run gets one.
	for _, e := range idle {
		q.setPlace(e, e.Refusal == nil && !e.Parked && q.history.Running(e.Run))
	}
	for _, e := range idle {
		q.review(e)
	}
	q.advance()
}

func (q *Queue) adopt() {
	hasEnded := map[string]bool{q.server: false}
	servers, _ := os.ReadDir(pathIn(q.history, serversFolder)) // showAlive has made it.
	files := jobFiles(q.history)
	for _, server := range servers {
		if server.Name() != q.server {
			hasEnded[server.Name()] = q.hasEnded(server.Name())
		}
	}
	for _, file := range files {
		if _, known := hasEnded[file.server]; !known {
			hasEnded[file.server] = q.hasEnded(file.server)
		}
		if hasEnded[file.server] {
			q.adoptJob(file)
		}
	}
}

// hasEnded also removes the lock of a server that has.
func (q *Queue) hasEnded(server string) bool {
	lock := flock.New(pathIn(q.history, serversFolder, server))
	free, _ := lock.TryLock()
	_ = lock.Close()
	if free {
		_ = os.Remove(lock.Path())
	}
	return free
}

func (q *Queue) adoptJob(file jobFile) {
	job, _, err := file.read(q.history, false)
	// Stand-ins must not take the place of the answers that someone asked for.
	if err != nil || q.Runner.Settings.Offline && !job.Offline || q.entries[job.Run] != nil {
		return
	}
	first, err := claimKey(q.history, job)
	if err != nil {
		return
	}
	if first.run != job.Run {
		_ = os.Remove(file.path(q.history)) // The next tick tries again.
	} else if os.Rename(file.path(q.history), jobFile{job.Run, q.server}.path(q.history)) == nil {
		q.entries[job.Run] = &entry{Job: job}
	}
}

// review decides what becomes of an entry that has no attempt here, by what its run has stored. Call it with the lock held.
func (q *Queue) review(e *entry) {
	// However many runs wait, looking at them takes a small part of the time.
	if e.Parked || e.Refusal != nil {
		e.notBefore = time.Now().Add(time.Duration(len(q.entries)) * time.Millisecond)
	}
	if !q.owns(e) {
		q.drop(e, nil)
		return
	}
	if e.Refusal != nil {
		if time.Since(e.QueuedAt) > keepRefusedFor {
			q.finish(e)
		}
		return
	}
	running := q.history.Running(e.Run)
	q.setPlace(e, running && !e.Parked)
	if running {
		return
	}
	summary := q.history.Summary(e.Run)
	switch {
	case summary.Status == effect.Running:
	case summary.Attempts == 0 && e.After > 0, summary.Attempts > 0 && summary.Damage != "":
		q.finish(e)
	case e.signalled && summary.Attempts > 0:
		q.finish(e)
	case e.isDue(summary):
		if summary.Attempts > e.After {
			e.Caps = runtime.Caps{}
		}
		e.After = summary.Attempts
		e.signalled = false
		q.enter(e)
	default:
		q.reviewEnded(e, summary)
	}
}

// reviewEnded parks a job whose run waits for something that will come, and ends any other.
func (q *Queue) reviewEnded(e *entry, summary runtime.Summary) {
	if e.outcome == nil || e.outcomeOf != summary.Attempts || e.outcome.Status != summary.Status {
		e.outcome = q.lastOutcome(e.Run)
		e.outcomeOf = summary.Attempts
		if e.outcome != nil && !e.Parked {
			q.Ended(*e.outcome, summary.Attempts)
		}
	}
	if e.outcome == nil || e.outcome.Status != effect.Waiting && e.outcome.GoesOnAt().IsZero() {
		q.finish(e)
		return
	}
	next := Job{Run: e.Run, Workflow: e.Workflow, Source: e.Source, QueuedAt: e.QueuedAt, Offline: e.Offline, After: summary.Attempts}
	if q.history.CanGoOn(*e.outcome) {
		e.Job = next
		q.save(e)
		q.enter(e)
		return
	}
	if !e.Parked || e.After != summary.Attempts {
		e.Job = next
		e.Parked = true
		e.Until = e.outcome.GoesOnAt()
		e.crashes = 0
		q.save(e)
		if e.outcome.Status == effect.Stopped {
			q.Log(fmt.Sprintf("run %s of %s goes on at %s, when its provider's limit is over", e.Run, e.Workflow, e.Until.Format(time.RFC3339)))
		}
	}
}

// lastOutcome is nil if the latest attempt has none.
func (q *Queue) lastOutcome(run string) (outcome *effect.Outcome) {
	isEnd := func(event effect.Event) bool { return event.Type == effect.EventEnd }
	_, _ = q.history.Events(run, 0, isEnd, func(event effect.Event) error {
		if isEnd(event) || event.Type == effect.EventAttempt {
			outcome = event.Outcome
		}
		return nil
	})
	return outcome
}
