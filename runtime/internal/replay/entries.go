package replay

import (
	"cmp"
	"maps"
	"slices"

	"github.com/baton/baton/runtime/effect"
)

// An Entry is what the journal says of one piece of a call's work. Its value stays on disk.
type Entry struct {
	effect.EntryInfo
	Offset int64
	// Time is in Unix milliseconds.
	Time int64
	// The rest is what the call observed and used since its previous entry.
	Observations
	Usage effect.Usage
}

func entryOf(offset int64, event *effect.Event) *Entry {
	return &Entry{*event.Entry, offset, event.Time, observationsOf(event), *cmp.Or(event.Usage, &effect.Usage{})}
}

// EndID returns the ID by which another call can follow this one, or "".
func (r *Record) EndID() string {
	if len(r.Entries) == 0 {
		return ""
	}
	return r.Entries[len(r.Entries)-1].ID
}

// EntriesBeforeLastRead returns those that may still hold when the result does not. They stop short of any with
// a blob, which would be a large part of what is stored.
func (r *Record) EntriesBeforeLastRead() (entries []*Entry) {
	for at, entry := range r.Entries {
		if len(entry.Reads)+len(entry.Searches) > 0 {
			entries = r.Entries[:at]
		}
		if len(entry.Blobs) > 0 {
			break
		}
	}
	return entries
}

// Summarise counts some entries.
func Summarise(entries []*Entry) (kept effect.Kept) {
	for _, entry := range entries {
		if kept.Entries, kept.Usage = kept.Entries+1, kept.Usage.Plus(entry.Usage); entry.Kind == effect.EntryTurn {
			kept.Turns++
		}
	}
	return kept
}

// addEntry makes an unfinished record depend on what its entries do, so that it can be checked like a result.
func (l *Ledger) addEntry(record *Record, entry *Entry) {
	record.Entries = append(record.Entries, entry)
	record.Add(entry.Observations)
	l.MetApproval = l.MetApproval || entry.Kind == effect.EntryApproval
	for path, hash := range entry.Reads {
		l.NoteHash(path, hash)
	}
}

// keepEntries starts a record with the entries of the one that it replaces.
func (l *Ledger) keepEntries(record *Record, kept *effect.Kept) {
	old := record.Replaced
	for _, entry := range old.Entries[:min(kept.Entries, len(old.Entries))] {
		l.addEntry(record, entry)
	}
	if record.Mark, record.MarkedAt = old.Mark, old.MarkedAt; !kept.All {
		return
	}
	record.Continues, record.Began = old, old.Began
	record.Wrote, record.firstWrite = old.Wrote, old.firstWrite
	record.addChanges(old.changes...)
	// Otherwise a neighbour's first write would retire the delegates, and their finished commands would run again.
	old.withWork(func(r *Record) { r.usedIn = l.number })
}

// withWork visits a record, its delegates, and the records that those go on from.
func (r *Record) withWork(visit func(*Record)) {
	for ; r != nil; r = r.Continues {
		visit(r)
		for _, child := range r.children {
			child.withWork(visit)
		}
	}
}

// PathsToKeep lists the files that must be in the [CurrentHashes] to decide on a record's entries.
func (l *Ledger) PathsToKeep(record *Record, asked Moment) []string {
	paths := l.PathsToCheck(record, asked)
	for _, entry := range record.Entries {
		paths = slices.AppendSeq(paths, maps.Keys(entry.Reads))
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

// EntriesToKeep decides which entries a call keeps of a record that cannot answer it, and why not all.
// mayGoOn is false if the record is known to be stale, or is another run's.
//
// A call goes on from its last entry if nothing that it depends on has changed. Otherwise it keeps those that
// describe files exactly as they are now, up to its first write or unchecked result: what came of that may have
// changed files, or may rest on the one that has changed.
func (l *Ledger) EntriesToKeep(record *Record, mayGoOn bool, asked Moment, now CurrentHashes) (kept effect.Kept, why string) {
	for _, own := range record.changes {
		if l.Record(record.ID) == record && l.undone(own, now.Files[own.Path]) {
			return effect.Kept{}, own.Path + " was removed or reverted"
		}
	}
	if mayGoOn {
		if why = l.checkGoingOn(record, asked, now); why == "" {
			kept = Summarise(record.Entries)
			kept.All = true
			return kept, ""
		}
	}
	end := slices.IndexFunc(record.Entries, func(entry *Entry) bool {
		return entry.Wrote || entry.Unchecked || l.CheckExactly(&Record{Work: &Work{Observations: entry.Observations}}, now).Stale != ""
	})
	if end < 0 {
		end = len(record.Entries)
	}
	return Summarise(record.Entries[:end]), why
}

// checkGoingOn is stricter than [Ledger.Check], which serves a finished result whatever has become of the files
// since. A call that goes on works on the files as they are, from its memory of them.
func (l *Ledger) checkGoingOn(record *Record, asked Moment, now CurrentHashes) (stale string) {
	soFar := *record
	soFar.Finished = cmp.Or(record.Finished, max(record.Entries[len(record.Entries)-1].Offset, record.lastWrite))
	if stale := l.Check(&soFar, asked, now).Stale; stale != "" {
		return stale
	}
	for _, path := range slices.Sorted(maps.Keys(record.Reads)) {
		known, since := record.Reads[path], record.Began
		for _, own := range record.changes {
			if own.Path == path && own.offset > since {
				known, since = own.After, own.offset
			}
		}
		current, changes := l.scriptVersion(path, now), l.changes[path]
		if current == known {
			continue
		}
		// A neighbour that ran at the same time would have made its change had nothing been cut off.
		byRun, _ := l.explainedByOwnWrites(path, known, current, since, asked.tick)
		if !byRun || record.Finished != 0 && changes[len(changes)-1].by.Queued > record.Finished {
			return path + " changed"
		}
	}
	return ""
}

// IsWriting reports whether the last that is known of a call is that one of its tools began to write.
func (r *Record) IsWriting() bool {
	return len(r.Entries) > 0 && r.Entries[len(r.Entries)-1].Kind == effect.EntryWriting
}

// WritesEnded returns the time by which the last write of a call's tools had ended, or 0 if its entries do not say.
func (r *Record) WritesEnded() int64 {
	for at := len(r.Entries) - 1; at > 0 && !r.IsWriting(); at-- {
		if r.Entries[at-1].Kind == effect.EntryWriting {
			return r.Entries[at].Time
		}
	}
	return 0
}

// AllWritesEnded returns the latest [Record.WritesEnded] of some calls, or 0 if that is unknown for one.
func AllWritesEnded(writers []*Record) (latest int64) {
	for _, writer := range writers {
		if writer.WritesEnded() == 0 {
			return 0
		}
		latest = max(latest, writer.WritesEnded())
	}
	return latest
}

// HasEffects reports whether a call did more than read files and ask a model.
func (r *Record) HasEffects() bool {
	return r.Wrote || r.Unchecked || r.CalledBackWithEffects || r.Class == effect.Task && r.Op != TimerOp
}

// noteEffects marks every part of the agents whose script functions made a call with effects.
func (l *Ledger) noteEffects(record *Record) {
	if record.Within == 0 || !record.HasEffects() {
		return
	}
	for part := l.Record(record.Within); part != nil && !part.CalledBackWithEffects; part = l.Record(part.Follows) {
		part.CalledBackWithEffects = true
		if l.noteEffects(part); !part.Part {
			break
		}
	}
}

// EntryOffsets says where in the journal some entries are, and their blobs by hash.
type EntryOffsets struct {
	Entries []int64
	Blobs   map[string]int64
}

// Locate finds some of this run's entries.
func (l *Ledger) Locate(entries []*Entry) (at EntryOffsets) {
	for _, entry := range entries {
		at.Entries = append(at.Entries, entry.Offset)
		for _, hash := range entry.Blobs {
			if at.Blobs == nil {
				at.Blobs = map[string]int64{}
			}
			at.Blobs[hash] = l.Blobs[hash]
		}
	}
	return at
}

// LocateChain finds the entries of a call and of those that it follows, the oldest first.
func (l *Ledger) LocateChain(id int) EntryOffsets {
	var entries [][]*Entry
	for record := l.Record(id); record != nil; record = l.Record(record.Follows) {
		entries = append(entries, record.Entries)
	}
	slices.Reverse(entries)
	return l.Locate(slices.Concat(entries...))
}
