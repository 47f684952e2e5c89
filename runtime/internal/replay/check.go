package replay

import (
	"maps"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/baton/baton/runtime/effect"
)

// A CurrentHashes is the workspace as it is now, as far as one record depends on it.
type CurrentHashes struct {
	// Files maps paths to hashes; Searches maps each [SearchKey] to one.
	Files, Searches map[string]string
}

// SearchKey identifies a search apart from what it found.
func SearchKey(search effect.Search) string { return search.Probe + string(search.Input) }

// PathsToCheck lists the files that must be in the [CurrentHashes] for a record's check.
func (l *Ledger) PathsToCheck(record *Record, asked Moment) []string {
	paths := slices.Collect(maps.Keys(record.Reads))
	for _, own := range record.changes {
		paths = append(paths, own.Path)
	}
	if record.Unchecked {
		paths = append(paths, l.OtherVersions(record, asked)...)
	}
	return paths
}

// Changed reports whether the call wrote to a file.
func (r *Record) Changed(path string) bool {
	return slices.ContainsFunc(r.changes, func(own *change) bool { return own.Path == path })
}

// A Verdict says whether a record may be served.
type Verdict struct {
	// Stale says why not; it is empty if it may.
	Stale string
	// Unchecked says that some of what the record depends on had to be taken on trust.
	Unchecked bool
}

// CheckExactly allows a record, which may be another run's, only if all that it observed is as the script has it now.
func (l *Ledger) CheckExactly(record *Record, now CurrentHashes) Verdict {
	for _, path := range slices.Sorted(maps.Keys(record.Reads)) {
		if record.Reads[path] != l.scriptVersion(path, now) {
			return Verdict{Stale: path + " changed"}
		}
	}
	for _, search := range record.Searches {
		if now.Searches[SearchKey(search)] != search.Hash {
			return Verdict{Stale: search.Title + " changed"}
		}
	}
	return Verdict{}
}

// Check decides whether a usable record may answer a call that the script made at the given moment.
//
// A difference is excused if the run itself made it later, by a write that the script had not yet seen
// finish when it made the call: the call is served what it would have found at that point.
func (l *Ledger) Check(record *Record, asked Moment, now CurrentHashes) Verdict {
	askedAt := asked.tick
	verdict := Verdict{Unchecked: record.Unchecked}
	for _, own := range record.changes {
		if l.undone(own, now.Files[own.Path]) {
			return Verdict{Stale: own.Path + " was removed or reverted"}
		}
	}
	if stale := l.checkOrder(record, asked, now); stale != "" {
		return Verdict{Stale: stale}
	}
	for _, path := range slices.Sorted(maps.Keys(record.Reads)) {
		seen, current := record.Reads[path], l.scriptVersion(path, now)
		// A call that ran beside a write may have read its version before the script had reached that.
		if seen != current && l.producer(record, path).overlaps(record) {
			current = now.Files[path]
		}
		if seen == current || record.Changed(path) {
			continue
		}
		excused, guessed := l.explainedByOwnWrites(path, seen, current, record.Began, askedAt)
		if !excused {
			return Verdict{Stale: path + " changed"}
		}
		verdict.Unchecked = verdict.Unchecked || guessed
	}
	for _, search := range record.Searches {
		found := now.Searches[SearchKey(search)]
		if found == search.Hash {
			continue
		}
		if search.AtRevision || !l.overtaken(record, search, askedAt) || l.rehashed[SearchKey(search)] != found {
			return Verdict{Stale: search.Title + " changed"}
		}
		verdict.Unchecked = true
	}
	return verdict
}

// explainedByOwnWrites reports whether the run's own changes since an offset took a file from one hash to its current
// one. guessed says that one of them was attributed to a write that did not report it.
func (l *Ledger) explainedByOwnWrites(path, from, current string, since int64, askedAt int) (led, guessed bool) {
	states := map[string]bool{current: true}
	for _, own := range slices.Backward(l.changes[path]) {
		if states[from] || own.offset <= since || l.seenToFinish(own.by, askedAt) {
			break
		}
		if states[own.After] {
			states[own.Before] = true
			guessed = guessed || own.by.UntrackedWrite || own.by.Class == effect.File && own.by.Finished == 0
		}
	}
	return states[from], guessed
}

// seenToFinish reports whether the script had been given a writer's result by a tick, or that of a call which
// replaces it. A command that runs again after a crash may find its work done, and record no change of its own.
func (l *Ledger) seenToFinish(writer *Record, tick int) bool {
	for ; writer != nil; writer = writer.replacedBy {
		if l.deliveredBy(writer, tick) {
			return true
		}
	}
	return false
}

// undone reports whether a file is missing, or back to a state from before the run wrote it. Any other
// content is a person's edit of the output.
func (l *Ledger) undone(write *change, current string) bool {
	if led, _ := l.explainedByOwnWrites(write.Path, write.After, current, write.offset, 0); led {
		return false
	}
	return current == "" || slices.ContainsFunc(l.changes[write.Path], func(own *change) bool {
		return own.offset <= write.offset && own.Before == current
	})
}

// overtaken reports whether a later write may have changed what a search found, and no such write has
// been seen to finish.
func (l *Ledger) overtaken(record *Record, search effect.Search, askedAt int) (found bool) {
	for writer := range l.writersNear(search) {
		if mayAffect(writer, search, record.Began) {
			if l.seenToFinish(writer, askedAt) {
				return false
			}
			found = true
		}
		found = found || !l.deliveredBy(writer, askedAt) && wasRedone(writer, search, record.Began)
	}
	return found
}

func mayAffect(writer *Record, search effect.Search, since int64) bool {
	if writer.lastWrite != 0 && writer.lastWrite <= since {
		return false
	}
	return writer.UntrackedWrite || slices.ContainsFunc(writer.changes, func(own *change) bool { return InScope(search, own.Path) })
}

// wasRedone reports whether a file write in a search's scope has been performed again since an offset.
func wasRedone(writer *Record, search effect.Search, since int64) bool {
	last := len(writer.changes) - 1
	return last > 0 && writer.changes[last].offset > since && InScope(search, writer.changes[last].Path)
}

// InScope reports whether a change to a file can alter what a search finds.
func InScope(search effect.Search, path string) bool {
	return path == search.Scope || doublestar.MatchUnvalidated(search.Scope, path)
}

// SearchesToRehash lists the searches that the run's writes may have changed since they were last hashed. needed is
// false if nothing has been written since then.
func (l *Ledger) SearchesToRehash() (searches []effect.Search, needed bool) {
	if l.lastWrite <= l.lastRehash {
		return nil, false
	}
	listed := map[string]bool{}
	for _, record := range l.records {
		for _, search := range record.Searches {
			if record.replacedBy != nil || search.AtRevision || listed[SearchKey(search)] {
				continue
			}
			since := max(record.Began, l.lastRehash)
			for writer := range l.writersNear(search) {
				if mayAffect(writer, search, since) || wasRedone(writer, search, since) {
					listed[SearchKey(search)], searches = true, append(searches, search)
					break
				}
			}
		}
	}
	return searches, true
}

// CutOff lists the writes that a crash left without an end.
func (l *Ledger) CutOff() (writers []*Record) {
	for _, writer := range l.writers {
		if writer.lastWrite == 0 && !slices.Contains(writers, writer) {
			writers = append(writers, writer)
		}
	}
	return writers
}

// LastWrite returns the offset of the latest event of any write.
func (l *Ledger) LastWrite() int64 { return l.lastWrite }
