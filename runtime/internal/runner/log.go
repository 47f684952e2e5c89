package runner

import (
	"sync"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/journal"
	"github.com/baton/baton/runtime/internal/observe"
)

// An eventLog is the run's [core.Log]. It journals each event, and keeps it to be shown outside the run's lock.
type eventLog struct {
	// journal is nil before the first attempt, and for a run that is not stored, whose offsets count events.
	journal *journal.Writer
	// The run's lock guards these three. onEvent and inputs are the latest attempt's.
	appended int64
	onEvent  func(effect.Event)
	inputs   *observe.Inputs

	// entries holds, by offset, the entries and blobs of a run that is not stored, for the calls that follow them.
	entries sync.Map

	queueLock sync.Mutex
	queue     []unshown
	// showing keeps events in order, and guards spare, which is the queue's storage from the time before.
	showing sync.Mutex
	spare   []unshown
}

type unshown struct {
	event   effect.Event
	onEvent func(effect.Event)
}

func (l *eventLog) Append(event effect.Event) (int64, error) {
	l.appended++
	if event.Type == effect.EventChanged || event.Type == effect.EventSettled {
		l.inputs.FollowOwnWrites(event.Changes, event.Searches)
	}
	// No live view shows these: a blob is megabytes, and a sent event is only a piece of a request.
	if l.onEvent != nil && event.Type != effect.EventBlob && event.Type != effect.EventSent {
		l.queueLock.Lock()
		l.queue = append(l.queue, unshown{event, l.onEvent})
		l.queueLock.Unlock()
	}
	if l.journal == nil {
		if event.Type == effect.EventEntry || event.Type == effect.EventBlob {
			l.entries.Store(l.appended, event)
		}
		return l.appended, nil
	}
	return l.journal.Append(event)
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

// show returns once every event that has been appended so far has been shown.
func (l *eventLog) show() {
	// A fan-out queues thousands of events at once. Keeping storage of that size would double the run's memory.
	const maxSpare = 256
	l.showing.Lock()
	defer l.showing.Unlock()
	l.queueLock.Lock()
	batch := l.queue
	l.queue, l.spare = l.spare, nil
	l.queueLock.Unlock()
	for i := range batch {
		batch[i].onEvent(batch[i].event)
	}
	if clear(batch); cap(batch) <= maxSpare {
		l.spare = batch[:0]
	}
}
