package tree

import (
	"fmt"
	"slices"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/reuse"
)

// versionField is the field of a request that holds its tree's version. Keys depend on it.
const versionField = "worktree"

// Why a call runs again.
const (
	earlierWriteChanged = "another write in its worktree changed"
	neighbourChanged    = "a write beside it in its worktree changed"
)

// A source is the kind of record whose mark has the state that a tree is restored to.
type source int

const (
	// nothing has been written yet.
	nothing source = iota
	// result is the last write whose result the script was given.
	result
	// keptTurns are those of an unfinished call that goes on. Its mark is ahead of the script's version.
	keptTurns
)

// A scriptTree is a tree as one attempt's script has it.
type scriptTree struct {
	version version
	// passed holds every version that it has had.
	passed []version

	// latest is the record to restore from, and source its kind.
	latest *replay.Record
	source source
	// restoreDue says that the disk is not yet as latest has it.
	restoreDue bool

	// open holds the script's calls that have been started or adopted, and not delivered. While there are any, the
	// disk holds work that the script has not seen, and cannot be set to another version.
	open map[*reuse.Call]bool
}

func (s *Set) script(name string) *scriptTree {
	if s.scripts[name] == nil {
		s.scripts[name] = &scriptTree{passed: []version{{}}, open: map[*reuse.Call]bool{}}
	}
	return s.scripts[name]
}

func quoted(text string) []byte { return fmt.Appendf(nil, "%q", text) }

// Key puts the tree's version in the key of a call. supervisor is nil for a call of the script's. A delegate has its
// supervisor's conversation in place of a version: its writes are in the tree only if that has gone on.
func (s *Set) Key(c *reuse.Call, supervisor *replay.Record) {
	if PlaceOf(c.CallInfo) == Workspace {
		return
	}
	current := s.script(c.Tree).version
	c.ByContent = c.ByContent && supervisor == nil
	switch {
	case c.ByContent:
		c.Request.Revision = effect.Revision{TreeState: current.state, Version: current.hashFor(c)}
		return
	case supervisor == nil:
		c.Request.Fields[versionField] = quoted(current.hashFor(c))
	default:
		c.Request.CacheForms = nil
		c.Request.Fields[versionField] = quoted(fmt.Sprint(s.ledger.Attempt.Run, "-", supervisor.Began))
	}
	c.Key = c.KeyOf(c.Request.Fields)
}

// Stale says why a record of a call does not fit the tree as the script has it now, or returns "".
func (s *Set) Stale(c *reuse.Call, record *replay.Record) string {
	if record != c.Own || c.Parent != 0 || record.Mark == nil || c.ByContent && !record.NeedsTreeVersion() {
		return ""
	}
	tree := s.script(c.Tree)
	// A recorded write cannot be put into a checkout in which other calls are at work.
	missesDisk := record.Wrote && len(tree.open) > 0 && !tree.open[c]
	switch {
	case record.Mark.Since != tree.version.hashFor(c):
		return earlierWriteChanged
	case missesDisk || !s.ledger.Standing(record.Mark.With):
		return neighbourChanged
	}
	return ""
}

// Enter takes in a call that is about to be journalled as started. It drops the call's kept turns if the tree cannot be
// set to what they describe. That is decided only now, since every recorded result has been delivered.
//
// It reports whether the tree is to be restored. The calls that a reload has left running there must then be cancelled.
func (s *Set) Enter(c *reuse.Call) (restores bool) {
	if PlaceOf(c.CallInfo) == Workspace || c.Delegated {
		return false
	}
	tree := s.script(c.Tree)
	delete(tree.open, c)
	if len(tree.open) == 0 {
		tree.restoreDue = !s.disks[c.Tree].holdsOnly(tree.version)
	}
	if c.Kept != nil && !s.takeTurns(tree, c) {
		c.Kept = nil
		c.Why = neighbourChanged
	}
	tree.open[c] = true
	return tree.restoreDue
}

// takeTurns reports whether a call's kept turns fit its tree. If their writes are not there yet, they become what the
// tree is restored to.
func (s *Set) takeTurns(tree *scriptTree, c *reuse.Call) bool {
	old := c.Kept.Source.Record
	mark := old.Mark
	if mark == nil || !s.ledger.Standing(mark.With) {
		return false
	}
	if !slices.ContainsFunc(tree.passed, func(v version) bool { return v.hashFor(c) == mark.Since }) {
		return false
	}
	if !c.GoesOn() || !old.Wrote || tree.includes(old) {
		return true
	}
	canRestore := len(tree.open) == 0 || tree.restoreDue
	losesTurns := tree.source == keptTurns && !isAmong(tree.latest, mark.With)
	if mark.Since != tree.version.hashFor(c) || !canRestore || losesTurns {
		return false
	}
	tree.latest, tree.source = old, keptTurns
	tree.restoreDue = true
	return true
}

// includes reports whether a neighbour's later snapshot holds the writes of a call too.
func (t *scriptTree) includes(record *replay.Record) bool {
	return t.source != nothing && t.latest.MarkedAt > record.MarkedAt && isAmong(record, t.latest.Mark.With)
}

// isAmong reports whether a list has a record, or one that it goes on from.
func isAmong(record *replay.Record, ids []int) bool {
	for ; record != nil; record = record.Continues {
		if slices.Contains(ids, record.ID) {
			return true
		}
	}
	return false
}

// Adopted takes in a call that has taken over one which a reload left running.
func (s *Set) Adopted(c *reuse.Call) {
	if PlaceOf(c.CallInfo) == Worktree {
		s.script(c.Tree).open[c] = true
	}
}

// Delivered moves the script's tree on by the result of a call.
func (s *Set) Delivered(c *reuse.Call, record *replay.Record) {
	if PlaceOf(c.CallInfo) == Workspace {
		return
	}
	tree := s.script(c.Tree)
	delete(tree.open, c)
	if record.Mark == nil || !record.Wrote {
		return
	}
	tree.latest, tree.source = record, result
	tree.version.state = record.Mark.State
	if !c.Request.ManagesTree {
		tree.version.writes = record.Mark.Writes
	}
	tree.passed = append(tree.passed, tree.version)
}
