package runner

import (
	"sync"
	"time"

	"github.com/baton/baton/runtime/internal/sched"
)

// workers run jobs as [sched.Slots] allow. A job that is waiting for a slot has no goroutine.
type workers struct {
	mu    sync.Mutex
	slots sched.Slots[waiter]
	// spare takes a job if a goroutine lingers.
	spare chan func()
}

// linger is how long a goroutine with no job waits for one. For calls in sequence, a new goroutine and its stack
// would take a twentieth of the time.
const linger = 100 * time.Millisecond

// A waiter is a new job, or a job that wants its slot back and is told so by the closing of resume.
type waiter struct {
	job    func()
	resume chan struct{}
}

func (w *workers) setLimit(limit int) { w.update(func() { w.slots.SetLimit(limit) }) }

func (w *workers) add(job func()) { w.update(func() { w.slots.Add(waiter{job: job}) }) }

func (w *workers) addFirst(job func()) { w.update(func() { w.slots.AddFirst(waiter{job: job}) }) }

// yield frees the calling job's slot until it calls reclaim, which it must.
func (w *workers) yield() { w.update(w.slots.Release) }

func (w *workers) reclaim() {
	resume := make(chan struct{})
	w.update(func() { w.slots.AddFirst(waiter{resume: resume}) })
	<-resume
}

func (w *workers) running() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.slots.Taken()
}

func (w *workers) update(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	if w.spare == nil {
		w.spare = make(chan func())
	}
	for job := w.nextJob(); job != nil; job = w.nextJob() {
		select {
		case w.spare <- job:
		default:
			go w.work(job)
		}
	}
}

// nextJob gives out free slots until one goes to a new job, which it returns.
func (w *workers) nextJob() func() {
	for {
		next, granted := w.slots.Next()
		if !granted || next.job != nil {
			return next.job
		}
		close(next.resume)
	}
}

// work keeps its goroutine, whose stack has already grown, for as long as jobs come.
func (w *workers) work(job func()) {
	growStack(0)
	for job != nil {
		job()
		w.mu.Lock()
		w.slots.Release()
		job = w.nextJob()
		w.mu.Unlock()
		if job == nil {
			select {
			case job = <-w.spare:
			case <-time.After(linger):
			}
		}
	}
}

// growStack gives a goroutine the stack that a call to a model needs, while there is little to copy. Otherwise it
// doubles step by step, deep inside the call.
//
//go:noinline
func growStack(at int) byte {
	var room [20 << 10]byte
	room[at] = 1
	return room[at/2]
}
