package replay

import (
	"maps"
	"slices"
	"sort"

	"github.com/baton/baton/runtime/effect"
)

// The workspace holds what all attempts have written, but a clean run would find only what the script has written
// so far. After an edit that removes or moves a write, the two differ although no file has changed. This file
// compares them.

// A version is the latest change to a file among the results that this attempt has delivered.
type version struct {
	*change
	deliveredAt int
}

func (l *Ledger) noteVersions(delivered *Record) {
	l.newestWrite = max(l.newestWrite, delivered.firstWrite)
	if delivered.deed == nil {
		l.newestEdit = max(l.newestEdit, delivered.firstWrite)
	}
	for _, own := range delivered.changes {
		l.versions[own.Path] = version{own, l.tick}
		if delete(l.rewritten, own.Path); own.by.Class == effect.File && len(l.changes[own.Path]) > 1 {
			l.rewritten[own.Path] = true
		}
	}
}

// scriptVersion returns the hash that a file has once the script's writes have been redone.
func (l *Ledger) scriptVersion(path string, now CurrentHashes) string {
	if latest, ok := l.versions[path]; ok && latest.by.Class == effect.File {
		if _, state := l.Displacement(latest.by, now); state != InPlace {
			return latest.After
		}
	}
	return now.Files[path]
}

// changesBefore returns the run's changes to a file up to an offset.
func (l *Ledger) changesBefore(path string, offset int64) []*change {
	changes := l.changes[path]
	return changes[:sort.Search(len(changes), func(i int) bool { return changes[i].offset >= offset })]
}

// producer returns the run's change that gave a file the hash with which a call read it, or nil.
func (l *Ledger) producer(reader *Record, path string) *change {
	for _, own := range slices.Backward(l.changesBefore(path, reader.Finished)) {
		if own.After == reader.Reads[path] {
			return own
		}
	}
	return nil
}

// overlaps reports whether a change was made by a call that was still running when another was queued.
func (c *change) overlaps(other *Record) bool {
	return c != nil && (c.by.Finished == 0 || c.by.Finished > other.Began)
}

// OtherVersions lists the files that the script has now written differently before a call, compared with the time
// when its record was made. It is for what cannot be checked by a file's hash: searches and unchecked results.
func (l *Ledger) OtherVersions(record *Record, asked Moment) (paths []string) {
	if record.Tree != "" || !record.Unchecked && len(record.Searches) == 0 {
		return nil
	}
	for path := range l.rewritten {
		earlier, latest := l.changesBefore(path, record.Began), l.versions[path]
		if len(earlier) == 0 || latest.deliveredAt > asked.tick {
			continue
		}
		if then := earlier[len(earlier)-1]; then.After != latest.After && then.by.Class == effect.File && !then.overlaps(record) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// checkOrder says why a record is stale if the writes that come before its call are not those that did then.
func (l *Ledger) checkOrder(record *Record, asked Moment, now CurrentHashes) (stale string) {
	for _, own := range record.changes {
		// Two file writes that have changed places need no check: the later one is redone for nothing.
		before, ok := l.versions[own.Path]
		if ok && before.deliveredAt <= asked.tick && before.offset > record.Finished && (record.Class != effect.File || before.by.Class != effect.File) {
			return "another write to " + own.Path + " now comes before it"
		}
	}
	if !record.Unchecked || record.Tree != "" || record.isSelfContained() {
		return ""
	}
	if asked.newestEdit > record.Finished || asked.newestWrite > record.Finished && record.deed == nil {
		return "a write now comes before it"
	}
	for _, path := range l.OtherVersions(record, asked) {
		// If the script's version cannot be put back, running the call again would only find the same.
		if l.scriptVersion(path, now) == l.versions[path].After {
			return path + " changed"
		}
	}
	return ""
}

// reached reports whether this attempt's script has made a call, or one that replaces or supervises it.
func (l *Ledger) reached(record *Record) bool {
	for ; record != nil; record = record.replacedBy {
		if record.claimedIn == l.number || l.reached(l.Record(record.Parent)) {
			return true
		}
	}
	return false
}

// unreachedBefore returns the earlier attempts' writers that began before an offset and that the script has not
// reached. It drops the reached ones for good, so that a resume does not take quadratic time.
func (l *Ledger) unreachedBefore(offset int64) []*Record {
	end := 0
	for end < len(l.unreached) && l.unreached[end].firstWrite < offset {
		end++
	}
	start := end
	for i := end - 1; i >= 0; i-- {
		if !l.reached(l.unreached[i]) {
			start--
			l.unreached[start] = l.unreached[i]
		}
	}
	l.unreached = l.unreached[start:]
	return l.unreached[:end-start]
}

// LaterWorkSeen lists the files and searches through which a result may depend on a write that the script has not
// made: one that an edit has removed, or that comes later. Running the call again would not help, since such work
// is not rolled back, so the user must be told. A call that may have read anything is listed by its own label.
func (l *Ledger) LaterWorkSeen(record *Record, readsAnything bool) (names []string) {
	if record.Tree != "" || len(record.Reads) == 0 && len(record.Searches) == 0 && !readsAnything {
		return nil
	}
	writers := l.unreachedBefore(record.Finished)
	if len(writers) == 0 {
		return nil
	}
	// An untracked write may have made files that the run did not know yet, and those have no recorded change.
	firstUntracked := record.Finished
	if i := slices.IndexFunc(writers, func(w *Record) bool { return w.UntrackedWrite }); i >= 0 {
		firstUntracked = writers[i].firstWrite
		for _, search := range record.Searches {
			names = append(names, search.Title)
		}
		if readsAnything && !record.Unchecked {
			names = append(names, record.Label)
		}
	}
	for path, hash := range record.Reads {
		switch own := l.producer(record, path); {
		case l.isScriptVersion(path, hash):
		case own != nil && !l.reached(own.by), own == nil && hash != "" && firstUntracked < l.firstSeen[path]:
			names = append(names, path)
		}
	}
	if !readsAnything && len(record.Searches) == 0 {
		return names
	}
	for _, writer := range writers {
		for _, own := range writer.changes {
			if (readsAnything || record.Searched(own.Path)) && l.mayHaveSeen(record, own) {
				names = append(names, own.Path)
			}
		}
	}
	return names
}

func (l *Ledger) isScriptVersion(path, hash string) bool {
	latest, ok := l.versions[path]
	return ok && latest.After == hash
}

// mayHaveSeen reports whether a change was on disk while a call ran, in place of the script's own version.
func (l *Ledger) mayHaveSeen(record *Record, own *change) bool {
	earlier := l.changesBefore(own.Path, record.Began)
	onDisk := own.offset < record.Finished && (own.offset > record.Began || earlier[len(earlier)-1] == own)
	return onDisk && !l.isScriptVersion(own.Path, own.After)
}

// Searched reports whether a change to a file can alter one of the record's searches.
func (r *Record) Searched(path string) bool {
	return slices.ContainsFunc(r.Searches, func(search effect.Search) bool { return InScope(search, path) })
}

// Name returns the given files, and notes that a notice names them as holding an earlier attempt's work.
func (l *Ledger) Name(paths ...string) []string {
	for _, path := range paths {
		l.laterWork[path] = true
	}
	return paths
}

// UnnamedLaterWork returns what [Ledger.LaterWorkSeen] has found in the delivered results, and no notice has named.
func (l *Ledger) UnnamedLaterWork() []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(l.laterWork)), func(name string) bool { return l.laterWork[name] })
}
