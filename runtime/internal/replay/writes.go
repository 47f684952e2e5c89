package replay

import (
	"slices"

	"github.com/baton/baton/runtime/effect"
)

// A Displacement says why a file does not hold what a file operation that has just been served wrote.
type Displacement int

// The displacements.
const (
	// InPlace: it does, or what is there is the work of a person, an agent or a command.
	InPlace Displacement = iota
	// Overwritten: it holds what a later file operation wrote.
	Overwritten
	// Rewound: it has been put back to what an earlier one wrote.
	Rewound
)

// Displacement returns the file that a record wrote, if it wrote one, and the state of that file.
func (l *Ledger) Displacement(record *Record, now CurrentHashes) (path string, state Displacement) {
	if len(record.changes) == 0 {
		return "", InPlace
	}
	write := record.changes[0]
	changes := l.changes[write.Path]
	last := changes[len(changes)-1]
	if current := now.Files[write.Path]; current == write.After || current != last.After {
		return write.Path, InPlace
	}
	for _, later := range slices.Backward(changes) {
		if later == write {
			break
		}
		if later.by.Class != effect.File {
			return write.Path, InPlace
		}
	}
	if last.by.Queued < record.Queued {
		return write.Path, Rewound
	}
	return write.Path, Overwritten
}

// HoldsLaterWork reports whether a file is as an earlier attempt left it, by a write that this attempt has
// not come to.
func (l *Ledger) HoldsLaterWork(path, hash string) bool {
	changes := l.changes[path]
	if len(changes) == 0 || hash == "" {
		return false
	}
	last := changes[len(changes)-1]
	return last.After == hash && last.by.usedIn != l.number && !l.deliveredBy(last.by, l.tick)
}

// ChangedFiles reports whether the call is known to have changed any file.
func (r *Record) ChangedFiles() bool { return len(r.changes) > 0 }

// CallsMade counts the call and all that it delegated.
func (r *Record) CallsMade() int {
	calls := 1
	if r.Part {
		calls = 0
	}
	for _, child := range r.children {
		calls += child.CallsMade()
	}
	return calls
}
