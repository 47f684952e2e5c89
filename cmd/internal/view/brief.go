package view

import (
	"github.com/baton/baton/runtime/effect"
)

// A Brief is a view for those who print each event as it comes. It has a run's totals, but a [Call] only while that is
// at work or may be followed by another, so that its memory does not grow with every call of a fan-out.
type Brief struct {
	Run
	// waiting has the events of the calls that are queued and no more.
	waiting map[int]*queued
	// last is the call of the latest event, which stays until that has been printed.
	last int
}

// queued is what a row takes of its first event.
type queued struct {
	effect.CallInfo
	time      int64
	why, from string
}

// Apply folds in one event.
func (b *Brief) Apply(event effect.Event) {
	b.forgetIfEnded(b.last)
	b.last = event.Call
	if event.Type == effect.EventQueued && !event.Part && event.Kept == nil && event.Tree == "" {
		if b.waiting == nil {
			b.waiting = map[int]*queued{}
		}
		b.waiting[event.Call] = &queued{event.CallInfo, event.Time, event.Why, event.From}
		b.Totals.Apply(&event)
		return
	}
	if first := b.waiting[event.Call]; first != nil {
		delete(b.waiting, event.Call)
		b.place(effect.Event{Type: effect.EventQueued, Call: event.Call, CallInfo: first.CallInfo, Time: first.time, Why: first.why, From: first.from})
	}
	b.Run.Apply(event)
	b.Calls = b.Calls[:0]
}

func (b *Brief) forgetIfEnded(id int) {
	call := b.byID[id]
	// A result from another run is finished first, and then reused.
	if call == nil || call.followable || call.Part || call.From != "" && !call.Reused {
		return
	}
	if call.State == Done || call.State == Failed || call.State == Cancelled {
		delete(b.byID, id)
	}
}
