package replay

import (
	"slices"

	"github.com/baton/baton/runtime/effect"
)

// A sighting is the version of a file that the script's results were last made from.
type sighting struct {
	hash string
	// whole is false for an agent's read, which may have been of one page, and which the script has not seen.
	whole bool
}

func (l *Ledger) noteSightings(delivered *Record) {
	for path, hash := range delivered.Reads {
		if whole := delivered.Class == effect.File; whole || !l.sightings[path].whole {
			l.sightings[path] = sighting{hash, whole}
		}
	}
	for _, own := range delivered.changes {
		delete(l.sightings, own.Path)
	}
}

// Knows says what the script knows of a file's content. What is only taken for a command's work is unknown, since a
// person may have saved it meanwhile.
func (l *Ledger) Knows(path, hash string) effect.Knowledge {
	seen, wasRead := l.sightings[path]
	var last *change
	if changes := l.changes[path]; len(changes) > 0 && changes[len(changes)-1].After == hash {
		last = changes[len(changes)-1]
	}
	switch {
	case seen.whole && seen.hash == hash, last != nil && last.by.Class == effect.File && !last.blind:
		return effect.Known
	case wasRead && seen.hash != hash && last == nil:
		return effect.Outdated
	}
	return effect.Unknown
}

// TakenAsWork lists the files and searches behind the attempt's results whose change is taken for a command's work.
// A person may have made it, and then those results are stale.
func (l *Ledger) TakenAsWork() (names []string) {
	if len(l.untrackedWriters) == 0 {
		return nil
	}
	for _, record := range l.UsedNow() {
		for path, hash := range record.Reads {
			later := l.changes[path][len(l.changesBefore(path, record.Began)):]
			next := slices.IndexFunc(later, func(own *change) bool { return own.Before == hash })
			if next >= 0 && later[next].guessed {
				names = append(names, path)
			}
		}
		for _, search := range record.Searches {
			found, rehashed := l.rehashed[SearchKey(search)]
			if rehashed && found != search.Hash && record.Finished < l.lastRehash && !record.Wrote && l.onlyCommandsAltered(search, record.Began) {
				names = append(names, search.Title)
			}
		}
	}
	return names
}

// onlyCommandsAltered reports whether a command has run since an offset, and no reported write lies in a search's scope.
func (l *Ledger) onlyCommandsAltered(search effect.Search, since int64) (byCommand bool) {
	for writer := range l.writersNear(search) {
		if slices.ContainsFunc(writer.changes, func(own *change) bool { return !own.guessed && InScope(search, own.Path) }) {
			return false
		}
		byCommand = byCommand || mayAffect(writer, search, since)
	}
	return byCommand
}
