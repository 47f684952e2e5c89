package core

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// A call that needs a new result may still keep some or all of the entries of the record that it replaces.
// replay decides which. This file starts the call with them, and journals new ones.

// keptEntries are those that a call starts with.
type keptEntries struct {
	effect.Kept
	from candidate
}

// sinceEntry is what a live call has observed, written and used since its last entry.
type sinceEntry struct {
	observations
	wrote bool
	usage effect.Usage
}

// entriesSources returns the records whose entries a call may keep, once no candidate has passed its check.
func (s *State) entriesSources(c *Call) []candidate {
	sources := c.check.cached
	if !c.check.inCache {
		sources = []candidate{s.predecessor(c)}
	}
	return slices.DeleteFunc(sources, func(source candidate) bool { return !source.offersEntries() })
}

func (c candidate) offersEntries() bool {
	record := c.record
	return record != nil && len(record.Entries) > 0 && record.Retired != replay.RedoReason &&
		(c.run == nil || !record.CalledBackWithEffects && record.Tree == "")
}

// predecessor returns the record that a call takes the place of, in this run or the one being reused. A result is
// copied without its entries, so for a copy it returns the original, if that run is open.
func (s *State) predecessor(c *Call) candidate {
	source := candidate{record: c.claimed}
	if c.claimed == nil {
		source = candidate{c.earlierRecord, s.attempt.Reuse}
	} else if l := s.live[c.claimed.ID]; l != nil && !l.cancelled {
		return candidate{}
	}
	if copied := source.record; copied != nil && copied.CopyOf != "" && len(copied.Entries) == 0 && copied.Retired == "" && s.attempt.Reuse != nil {
		for _, run := range s.reusedRuns() {
			for _, record := range run.Ledger.WithKey(c.Key) {
				if original := (candidate{record, run}); record.CopyOf == "" && s.answerID(original) == copied.CopyOf {
					return original
				}
			}
		}
	}
	return source
}

// observeEntries asks for all that the entries of a call's sources depend on.
func (s *State) observeEntries(c *Call) Observe {
	task := Observe{Call: c, Reads: map[string]string{}}
	for _, source := range c.check.entriesOf {
		task.Paths = append(task.Paths, s.ledger.PathsToKeep(source.record, c.askedAt)...)
		task.Searches = append(task.Searches, source.record.Searches...)
		maps.Copy(task.Reads, source.record.Reads)
	}
	return task
}

// decideOnEntries ends a check that has found no result. The call keeps the most turns that any source can give.
func (s *State) decideOnEntries(c *Call, now replay.CurrentHashes) {
	for _, source := range c.check.entriesOf {
		record := source.record
		mayGoOn := source.run == nil && (record.Finished == 0 || record.FailureKind != "" && !record.Usable() && record.Retired != writeReason)
		kept, why := s.ledger.EntriesToKeep(record, mayGoOn, c.askedAt, now)
		if why != "" && (mayGoOn || c.why == "") {
			c.why = why
		}
		if source.run != nil {
			kept.From = source.run.ID
		}
		if kept.Entries > 0 && (c.kept == nil || !c.kept.All && kept.Turns > c.kept.Turns) {
			c.kept = &keptEntries{kept, source}
		}
	}
	c.check = nil
	c.moveTo(Pending)
}

// goesOn reports whether a call picks up where an earlier attempt's ended.
func (c *Call) goesOn() bool { return c.kept != nil && c.kept.All }

// startWithEntries makes a call depend on, and count the usage of, the entries that its record starts with.
func (s *State) startWithEntries(l *liveCall) {
	c := l.owner
	if c.kept.from.run != nil {
		s.copyEntries(c.kept.from, c.kept.Entries, l.record)
	}
	for _, entry := range l.record.Entries {
		for path, hash := range entry.Reads {
			l.depend(path, hash)
		}
		for _, search := range entry.Searches {
			l.addSearch(search)
		}
		if entry.Unchecked {
			l.markUnchecked()
		}
	}
	l.usage, l.sinceEntry = c.kept.Usage, sinceEntry{}
	charge := Charge{Call: c, Usage: c.kept.Usage}
	if c.goesOn() && !c.Part {
		charge.Calls = 1
	}
	s.do(charge)
}

// copyEntries journals another record's first entries as a record's own.
func (s *State) copyEntries(from candidate, count int, to *replay.Record) {
	ledger, journal := s.ledger, Reader(s.log)
	if from.run != nil {
		ledger, journal = from.run.Ledger, from.run.Journal
	}
	for _, entry := range from.record.Entries[:count] {
		event, err := journal.At(entry.Offset)
		for _, hash := range entry.Blobs {
			if err == nil && s.ledger.Blobs[hash] == 0 {
				var blob effect.Event
				if blob, err = journal.At(ledger.Blobs[hash]); err == nil {
					s.emit(blob)
				}
			}
		}
		if err != nil {
			s.halt(err)
			return
		}
		event.Call, event.From = to.ID, s.runOf(from)
		s.emit(event)
	}
}

// Keeping adds an entry to a call. Blobs holds each of the entry's as JSON. The reply has SyncTo.
type Keeping struct {
	Call  *Call
	Entry effect.Entry
	Blobs map[string]json.RawMessage
}

func (in Keeping) apply(s *State) Reply {
	l, entry := in.Call.live, in.Entry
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
		Reads: since.reads, Searches: since.searches, Unchecked: since.unchecked, Mark: s.markOf(l),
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

// EntryOffsets says where in the journal some entries are, and their blobs by hash.
type EntryOffsets struct {
	Entries []int64
	Blobs   map[string]int64
}

// OwnEntries locates those of a started call.
func (s *State) OwnEntries(c *Call) EntryOffsets { return s.locateEntries(c.live.record) }

// FollowedEntries locates those of the calls that a call follows, the oldest first.
func (s *State) FollowedEntries(c *Call) EntryOffsets {
	var records []*replay.Record
	for earlier := c.followed; earlier != nil; earlier = earlier.followed {
		records = append(records, earlier.record)
	}
	slices.Reverse(records)
	return s.locateEntries(records...)
}

func (s *State) locateEntries(records ...*replay.Record) (at EntryOffsets) {
	for _, record := range records {
		for _, entry := range record.Entries {
			at.Entries = append(at.Entries, entry.Offset)
			for _, hash := range entry.Blobs {
				if at.Blobs == nil {
					at.Blobs = map[string]int64{}
				}
				at.Blobs[hash] = s.ledger.Blobs[hash]
			}
		}
	}
	return at
}
