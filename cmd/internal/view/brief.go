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
	latest  *alike
	// last is the call of the latest event, which stays until that has been printed.
	last int
}

// queued is what a row takes of its first event.
type queued struct {
	*alike
	key, label string
	time       int64
}

// alike is the part of that which the calls of a fan-out share.
type alike struct {
	effect.CallInfo
	why, from string
}

// Apply folds in one event.
func (b *Brief) Apply(event effect.Event) {
	b.forgetIfEnded(b.last)
	b.last = event.Call
	if event.Type == effect.EventQueued && !event.Part && event.Kept == nil && event.Tree == "" {
		b.wait(&event)
		b.Totals.Apply(&event)
		return
	}
	if first := b.waiting[event.Call]; first != nil {
		delete(b.waiting, event.Call)
		again := effect.Event{Type: effect.EventQueued, Call: event.Call, CallInfo: first.CallInfo, Time: first.time, Why: first.why, From: first.from}
		again.Key, again.Label = first.key, first.label
		b.place(again)
	}
	b.Run.Apply(event)
	b.Calls = b.Calls[:0]
}

func (b *Brief) wait(event *effect.Event) {
	shared := alike{event.CallInfo, event.Why, event.From}
	shared.Key, shared.Label = "", ""
	if b.latest == nil || *b.latest != shared {
		b.latest = new(shared)
	}
	if b.waiting == nil {
		b.waiting = map[int]*queued{}
	}
	b.waiting[event.Call] = &queued{b.latest, event.Key, event.Label, event.Time}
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
