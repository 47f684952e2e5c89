package provider

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/runtime/effect"
)

// A queue holds the open requests to one server. A local server works on few at once, and says nothing to
// the rest, so a request is not stalled while one that was sent before it is being answered.
type queue struct {
	mu   sync.Mutex
	open map[*watch]bool
}

// A watch times the silence of one request.
type watch struct {
	sent time.Time
	// heard is when bytes last came for it, or for an ended request that was ahead of it, in Unix nanoseconds.
	heard atomic.Int64
}

// mayPrecede allows for requests that are sent together and arrive in another order.
func (w *watch) mayPrecede(other *watch) bool { return w.sent.Before(other.sent.Add(time.Second)) }

func (q *queue) join(w *watch) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.open == nil {
		q.open = map[*watch]bool{}
	}
	q.open[w] = true
}

// leave passes on the time of the request's last bytes, which is when the next one's turn began.
func (q *queue) leave(w *watch, answered int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.open, w)
	for other := range q.open {
		if w.mayPrecede(other) && answered > other.heard.Load() {
			other.heard.Store(answered)
		}
	}
}

// lastHeard returns when the server last sent bytes for a request or for one ahead of it.
func (q *queue) lastHeard(w *watch) int64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	heard := w.heard.Load()
	for other := range q.open {
		if other.mayPrecede(w) {
			heard = max(heard, other.heard.Load())
		}
	}
	return heard
}

// watchSilence returns a context that ends with a timeout failure unless alive is called often enough.
func (m *Model) watchSilence(ctx context.Context, stall time.Duration) (watched context.Context, alive, stop func()) {
	// Silence is counted in steps. A step that comes late shows that this process was suspended, and that
	// bytes may be waiting unread, so the count starts again.
	const steps, lateness = 10, 500 * time.Millisecond
	watched, cancel := context.WithCancelCause(ctx)
	q, w := &m.shared.queue, &watch{sent: time.Now()}
	if m.hosted() || m.IsProgram() {
		q = &queue{}
	}
	q.join(w)

	var check func(due time.Time, heardBefore int64, silentSteps int)
	var timer atomic.Pointer[time.Timer]
	schedule := func(heard int64, silentSteps int) {
		due := time.Now().Add(stall / steps)
		timer.Store(time.AfterFunc(stall/steps, func() { check(due, heard, silentSteps) }))
	}
	check = func(due time.Time, heardBefore int64, silentSteps int) {
		switch heard := q.lastHeard(w); {
		case watched.Err() != nil:
		case heard != heardBefore || time.Since(due) > lateness:
			schedule(heard, 0)
		case silentSteps+1 < steps:
			schedule(heard, silentSteps+1)
		default:
			cancel(effect.Failf(effect.KindTimeout, "%s sent nothing for %s; if it is only slow, raise stallMs", m.name, stall))
		}
	}
	schedule(0, 0)

	var answered atomic.Int64
	return watched, func() {
			answered.Store(time.Now().UnixNano())
			w.heard.Store(answered.Load())
		}, func() {
			cancel(nil)
			timer.Load().Stop()
			q.leave(w, answered.Load())
		}
}
