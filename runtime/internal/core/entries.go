package core

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/reuse"
)

// A call that needs a new result may still keep some or all of the entries of the record that it replaces.
// Package reuse decides which. This file starts the call with them, and journals new ones.

// sinceEntry is what a live call has observed, written and used since its last entry.
type sinceEntry struct {
	replay.Observations
	wrote bool
	usage effect.Usage
}

// startWithEntries makes a call depend on, and count the usage of, the entries that its record starts with.
func (s *State) startWithEntries(l *liveCall) {
	c := l.owner
	if c.Kept.From != "" {
		s.copyEntries(c.Kept.Source, c.Kept.Entries, l.record)
	}
	for _, entry := range l.record.Entries {
		l.add(entry.Observations)
	}
	l.usage, l.sinceEntry = c.Kept.Usage, sinceEntry{}
	charge := Charge{Call: c, Usage: c.Kept.Usage}
	if c.GoesOn() && !c.Part {
		charge.Calls = 1
	}
	s.do(charge)
}

// copyEntries journals another record's first entries as a record's own.
func (s *State) copyEntries(from reuse.Candidate, count int, to *replay.Record) {
	if err := s.attempt.finder.CopyEntries(from, count, to.ID, s.emit); err != nil {
		s.halt(err)
	}
}

// Keeping adds an entry to a call. Blobs holds each of the entry's as JSON. The reply has SyncTo, or Retry with Tree.
type Keeping struct {
	Call  *Call
	Entry effect.Entry
	Blobs map[string]json.RawMessage
	// MidWrite says that a write has only begun. It stays out of the tree's state, so a resume undoes what there is of it.
	MidWrite bool
}

func (in Keeping) apply(s *State) Reply {
	l, entry := in.Call.live, in.Entry
	if task := s.trees.BeforeEntry(l.record); task.Snapshot && !in.MidWrite {
		return Reply{Retry: true, Tree: task}
	}
	since := l.sinceEntry
	l.sinceEntry = sinceEntry{}
	info := &effect.EntryInfo{Kind: entry.Kind, ID: entry.ID, TurnsLeft: entry.TurnsLeft, Blobs: slices.Sorted(maps.Keys(in.Blobs)), Wrote: since.wrote}
	for _, hash := range info.Blobs {
		if s.ledger.Blobs[hash] == 0 {
			s.emit(effect.Event{Type: effect.EventBlob, Hash: hash, Result: effect.Result{Value: in.Blobs[hash]}})
		}
	}
	event := effect.Event{
		Type: effect.EventEntry, Call: l.record.ID, Entry: info, Result: effect.Result{Value: entry.Value},
		Reads: since.Reads, Searches: since.Searches, Unchecked: since.Unchecked, Mark: s.trees.Mark(l.owner.Call, l.record),
	}
	// A message is kept together with the reply to it, whose usage this is.
	if entry.Kind == effect.EntryMessage {
		l.sinceEntry.usage = since.usage
	} else if since.usage != (effect.Usage{}) {
		event.Usage = &since.usage
	}
	return Reply{SyncTo: s.emit(event)}
}

// Discarded drops a call's entries after the first Count. The reply has SyncTo.
type Discarded struct {
	Call  *Call
	Count int
}

func (in Discarded) apply(s *State) Reply {
	record := in.Call.live.record
	kept := replay.Summarise(record.Entries[:min(in.Count, len(record.Entries))])
	return Reply{SyncTo: s.emit(effect.Event{Type: effect.EventDiscarded, Call: record.ID, Kept: &kept})}
}
