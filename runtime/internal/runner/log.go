package runner

import (
	"slices"
	"sync"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/fold"
	"github.com/baton/baton/runtime/internal/journal"
	"github.com/baton/baton/runtime/internal/observe"
)

// An eventLog is the run's [core.Log]. It journals each event, and keeps it to be shown outside the run's lock.
type eventLog struct {
	// journal is nil before the first attempt, and for a run that is not stored, whose offsets count events.
	journal *journal.Writer
	// The run's lock guards these five. onEvent and inputs are the latest attempt's.
	days     fold.Days
	appended int64
	enqueued int64
	onEvent  func(effect.Event)
	inputs   *observe.Inputs

	// entries holds, by offset, the entries and blobs of a run that is not stored, for the calls that follow them.
	entries sync.Map

	queueLock sync.Mutex
	// queue is in blocks. A fan-out queues thousands of events at once, which a single slice would go on holding room for.
	queue []*block
	// showing keeps events in order.
	showing sync.Mutex
}

// neverShown are the events that only a journal needs: a blob is megabytes, and the others are pieces of a request.
var neverShown = []effect.EventType{effect.EventBlob, effect.EventSent, effect.EventReserved}

const blockSize = 32

// A block is part of the queue of events.
type block struct {
	events [blockSize]unshown
	count  int
}

var emptyBlocks = sync.Pool{New: func() any { return new(block) }}

type unshown struct {
	event   effect.Event
	onEvent func(effect.Event)
}

func (l *eventLog) Append(event effect.Event) (offset int64, err error) {
	l.appended++
	l.days.Apply(&event)
	if event.Type == effect.EventChanged || event.Type == effect.EventSettled {
		l.inputs.FollowOwnWrites(event.Changes, event.Searches)
	}
	offset = l.appended
	if l.journal != nil {
		offset, err = l.journal.Append(&event)
	} else if event.Type == effect.EventEntry || event.Type == effect.EventBlob {
		l.entries.Store(offset, event)
	}
	if l.onEvent != nil && !slices.Contains(neverShown, event.Type) {
		l.enqueued++
		l.enqueue(&event)
	}
	return offset, err
}

// commit returns once a kill can no longer lose the events so far, but for those that can wait.
func (l *eventLog) commit() error {
	if l.journal == nil {
		return nil
	}
	return l.journal.Commit()
}

func (l *eventLog) At(offset int64) (effect.Event, error) {
	if l.journal == nil {
		if event, ok := l.entries.Load(offset); ok {
			return event.(effect.Event), nil
		}
		return effect.Event{}, effect.Stopf(effect.KindConfig, "an ephemeral run stores no results, so it cannot be resumed")
	}
	return l.journal.At(offset)
}

func (l *eventLog) enqueue(event *effect.Event) {
	l.queueLock.Lock()
	defer l.queueLock.Unlock()
	if len(l.queue) == 0 || l.queue[len(l.queue)-1].count == blockSize {
		l.queue = append(l.queue, emptyBlocks.Get().(*block))
	}
	last := l.queue[len(l.queue)-1]
	last.events[last.count].event = *event
	last.events[last.count].onEvent = l.onEvent
	last.count++
}

// show returns once every event that has been appended so far has been shown.
func (l *eventLog) show() {
	l.showing.Lock()
	defer l.showing.Unlock()
	l.queueLock.Lock()
	blocks := l.queue
	l.queue = nil
	l.queueLock.Unlock()
	// No listener may hear of an event that a kill could still lose. The goroutine that caused it meets the same error.
	_ = l.commit()
	for _, shown := range blocks {
		events := shown.events[:shown.count]
		for i := range events {
			events[i].onEvent(events[i].event)
		}
		clear(events)
		shown.count = 0
		emptyBlocks.Put(shown)
	}
}
