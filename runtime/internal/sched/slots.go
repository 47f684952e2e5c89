// Package sched decides when calls may run: how many at once, and within which caps.
package sched

import (
	"container/list"
	"sync"
)

// A Slots runs jobs first in, first out, a limited number at once. A waiting job has no goroutine.
type Slots struct {
	mu      sync.Mutex
	limit   int
	running int
	// waiting holds func() jobs, and chan struct{} for jobs that want their slot back.
	waiting list.List
}

// SetLimit changes how many jobs may run at once.
func (l *Slots) SetLimit(limit int) { l.update(func() { l.limit = limit }) }

// Go adds a job at the back.
func (l *Slots) Go(job func()) { l.update(func() { l.waiting.PushBack(job) }) }

// GoFirst adds a job at the front, for work that a started job is waiting on.
func (l *Slots) GoFirst(job func()) { l.update(func() { l.waiting.PushFront(job) }) }

// Yield frees the calling job's slot until it calls [Slots.Reclaim], which it must.
func (l *Slots) Yield() { l.update(func() { l.running-- }) }

// Reclaim waits, at the front, for a slot.
func (l *Slots) Reclaim() {
	granted := make(chan struct{})
	l.update(func() { l.waiting.PushFront(granted) })
	<-granted
}

func (l *Slots) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	for job := l.next(); job != nil; job = l.next() {
		go l.work(job)
	}
}

// next gives out free slots until one goes to a new job, which it returns.
func (l *Slots) next() func() {
	for l.running < l.limit && l.waiting.Len() > 0 {
		l.running++
		switch waiter := l.waiting.Remove(l.waiting.Front()).(type) {
		case func():
			return waiter
		case chan struct{}:
			close(waiter)
		}
	}
	return nil
}

// work keeps its goroutine, whose stack has already grown, for as long as jobs are waiting.
func (l *Slots) work(job func()) {
	for job != nil {
		job()
		l.mu.Lock()
		l.running--
		job = l.next()
		l.mu.Unlock()
	}
}
