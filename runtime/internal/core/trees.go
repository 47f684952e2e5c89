package core

import (
	"fmt"
	"slices"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// A call in a tree has the tree's version in its key, and each write there records the version that it left. So
// results are reused without looking at the disk, an edit changes the keys of all that follows it in that tree and in
// no other, and the first live call sets the disk to the version that the script has reached.
//
// Calls that overlap in one tree see each other's work. Their marks say whose, and a result stands only if the script
// still makes those calls.

// treeField is the field of a request that holds the version.
const treeField = "worktree"

// A treeVersion is a tree between two writes.
type treeVersion struct{ state, writes string }

// hashFor leaves out the writes for a call that manages the tree, which depends only on what the tree holds.
func (v treeVersion) hashFor(c *Call) string {
	if c.Request.ManagesTree {
		v.writes = ""
	}
	return effect.Hash([]byte(v.state + "\n" + v.writes))
}

// A scriptTree is a tree as one attempt's script has it.
type scriptTree struct {
	version treeVersion
	// passed holds every version that it has had.
	passed []treeVersion
	// latest is the record whose mark has the state to start from: the last delivered writer, or a call that goes on.
	latest *replay.Record
	// goesOn says that it is the latter.
	goesOn bool
	// open counts the calls that have been started or adopted, and not delivered. While there are any, the disk
	// holds work that the script has not seen, and cannot be set to another version.
	open       int
	restoreDue bool
}

// A diskTree is a tree as it is on disk. It belongs to the run, since calls outlast a reload.
type diskTree struct {
	version treeVersion
	// state is that of the latest snapshot, which may hold part of a write.
	state string
	// writers holds the IDs of the script's calls that have begun to write.
	writers []int
	// spoiled says that it holds the work of a write that has no result.
	spoiled bool
}

func (s *State) scriptTree(name string) *scriptTree {
	a := s.attempt
	if a.trees[name] == nil {
		a.trees[name] = &scriptTree{passed: []treeVersion{{}}}
	}
	return a.trees[name]
}

// keyInTree adds to the key of a call in a tree. A delegate's writes are there only if its supervisor has gone on from
// the same conversation.
func (s *State) keyInTree(c *Call, supervisor *liveCall) {
	if c.Tree == "" {
		return
	}
	version := s.scriptTree(c.Tree).version.hashFor(c)
	if supervisor != nil {
		version = fmt.Sprint(s.ledger.Attempt.Run, "-", supervisor.record.Began)
	}
	c.Request.Fields[treeField] = fmt.Appendf(nil, "%q", version)
	c.Key = c.KeyOf(c.Request.Fields)
}

// staleInTree says why a record does not fit the tree as the script has it now.
func (s *State) staleInTree(c *Call, record *replay.Record) string {
	if c.Parent != 0 || record.Mark == nil {
		return ""
	}
	tree := s.scriptTree(c.Tree)
	switch {
	case record.Mark.Since != tree.version.hashFor(c):
		return "another write in its worktree changed"
	case !s.ledger.Standing(record.Mark.With) || record.Wrote && tree.open > 0 && c.live == nil:
		return "a write beside it in its worktree changed"
	}
	return ""
}

// enterTree counts a call of the script's that starts in a tree. It drops the call's entries if the tree cannot be
// set to what they describe. That is decided only now, since every recorded result has been delivered.
func (s *State) enterTree(c *Call) {
	tree, disk := s.scriptTree(c.Tree), s.disks[c.Tree]
	s.closeInTree(c)
	if tree.open == 0 {
		tree.restoreDue = disk == nil || disk.spoiled || disk.version != tree.version || s.isWritingIn(c.Tree)
	}
	if c.Kept != nil && !s.fitsTree(c, tree) {
		c.Kept, c.Why = nil, "a write beside it in its worktree changed"
	}
	if s.openInTree(c); tree.restoreDue {
		s.cancelWhere(func(l *liveCall) bool { return l.owner.Tree == c.Tree && l.isDetached() })
	}
}

func (s *State) fitsTree(c *Call, tree *scriptTree) bool {
	old := c.Kept.Source.Record
	mark := old.Mark
	if mark == nil || !s.ledger.Standing(mark.With) || !slices.ContainsFunc(tree.passed, func(v treeVersion) bool { return v.hashFor(c) == mark.Since }) {
		return false
	}
	switch latest := tree.latest; {
	case !c.GoesOn() || !old.Wrote:
	case latest.MarkedAt > old.MarkedAt && old.IsAmong(latest.Mark.With):
		// A neighbour's later snapshot holds this call's work too.
	case mark.Since == tree.version.hashFor(c) && (tree.open == 0 || tree.restoreDue) && (!tree.goesOn || latest.IsAmong(mark.With)):
		tree.latest, tree.goesOn, tree.restoreDue = old, true, true
	default:
		return false
	}
	return true
}

func (s *State) isWritingIn(tree string) bool { return len(s.writersIn(tree, nil)) > 0 }

// writersIn lists the script's calls, other than one, that have begun to write in a tree and have not finished.
func (s *State) writersIn(tree string, except *liveCall) (ids []int) {
	if disk := s.disks[tree]; disk != nil {
		ids = slices.DeleteFunc(slices.Clone(disk.writers), func(id int) bool { return s.live[id] == nil || s.live[id] == except })
	}
	return ids
}

// A Restore says what a tree must be set to.
type Restore struct {
	State     string
	Untouched bool
}

// TreeToRestore returns nil unless a started call's tree must be set to another state first. Then send [Restored].
func (s *State) TreeToRestore(c *Call) *Restore {
	tree := s.scriptTree(c.Tree)
	switch {
	case !tree.restoreDue:
		return nil
	case tree.latest == nil:
		return &Restore{Untouched: true}
	}
	return &Restore{tree.latest.Mark.State, tree.version.writes == "" && !tree.goesOn}
}

// Restored says that a tree is as [State.TreeToRestore] wanted it.
type Restored struct {
	Call  *Call
	State string
}

func (in Restored) apply(s *State) Reply {
	tree := s.scriptTree(in.Call.Tree)
	disk := &diskTree{version: tree.version, state: in.State}
	tree.restoreDue, s.disks[in.Call.Tree] = false, disk
	// The calls that go on have their work there already.
	for _, l := range s.live {
		if l.owner.Tree == in.Call.Tree && l.record.Wrote {
			s.noteTreeWrite(l)
		}
	}
	return Reply{}
}

func (s *State) noteTreeWrite(l *liveCall) {
	root := l.root()
	if disk := s.disks[root.owner.Tree]; disk != nil && !slices.Contains(disk.writers, root.record.ID) {
		disk.writers = append(s.writersIn(root.owner.Tree, nil), root.record.ID)
		slices.Sort(disk.writers)
	}
}

// WroteInTree reports whether a started call has written in its tree.
func (s *State) WroteInTree(c *Call) bool {
	return c.live.record.Wrote && !s.scriptTree(c.Tree).restoreDue
}

// WroteSinceSnapshot reports whether it has done so since its latest [Snapshotted].
func (s *State) WroteSinceSnapshot(c *Call) bool {
	return c.live.wroteSinceSnapshot && s.WroteInTree(c)
}

// Snapshotted is the state of a call's tree. It comes just before the call's [Keeping] or [Finished].
type Snapshotted struct {
	Call  *Call
	State string
}

func (in Snapshotted) apply(s *State) Reply {
	s.disks[in.Call.Tree].state, in.Call.live.wroteSinceSnapshot = in.State, false
	return Reply{}
}

// markOf describes a live call's tree, or is nil if it has none or never got to work there.
func (s *State) markOf(l *liveCall) *effect.TreeMark {
	c := l.owner
	disk := s.disks[c.Tree]
	if disk == nil || s.scriptTree(c.Tree).restoreDue {
		return nil
	}
	return &effect.TreeMark{State: disk.state, Since: disk.version.hashFor(c), With: s.writersIn(c.Tree, l.root())}
}

// finishInTree returns the mark of a call that has a result, and moves the disk on to the version that it leaves.
func (s *State) finishInTree(l *liveCall, failed bool) *effect.TreeMark {
	c, mark := l.owner, s.markOf(l)
	if mark == nil || l.supervisor != nil || !l.record.Wrote {
		return mark
	}
	disk := s.disks[c.Tree]
	switch mark.Writes = disk.version.writes; {
	case c.Request.ManagesTree:
	case failed:
		// A call that is retried and only fails again leaves the same version, so what came after it still stands.
		mark.Writes = effect.Hash([]byte(mark.Writes + c.Key))
	default:
		mark.Writes = effect.Hash(fmt.Append(nil, mark.Writes, c.Key, l.record.ID))
	}
	disk.version = treeVersion{mark.State, mark.Writes}
	return mark
}

// deliverInTree moves the script's tree on by a result.
func (s *State) deliverInTree(c *Call) {
	tree, record := s.scriptTree(c.Tree), c.record
	s.closeInTree(c)
	if record.Mark == nil || !record.Wrote {
		return
	}
	if tree.version.state, tree.latest, tree.goesOn = record.Mark.State, record, false; !c.Request.ManagesTree {
		tree.version.writes = record.Mark.Writes
	}
	tree.passed = append(tree.passed, tree.version)
}

// openInTree and closeInTree count a call in [scriptTree.open], once however often it is started.
func (s *State) openInTree(c *Call) {
	if c.Tree != "" && !c.isOpenInTree {
		c.isOpenInTree = true
		s.scriptTree(c.Tree).open++
	}
}

func (s *State) closeInTree(c *Call) {
	if c.isOpenInTree {
		c.isOpenInTree = false
		s.scriptTree(c.Tree).open--
	}
}

// mayDetachInTree is false for a call that has seen another's write, which the next script may not make.
func (s *State) mayDetachInTree(l *liveCall) bool {
	tree := l.owner.Tree
	disk := s.disks[tree]
	return disk != nil && !s.scriptTree(tree).restoreDue && !s.isWritingIn(tree) &&
		string(l.owner.Request.Fields[treeField]) == fmt.Sprintf("%q", disk.version.hashFor(l.owner))
}

// TreeStates returns the state of each tree as the script has it, or nil if the run has never used a tree.
func (s *State) TreeStates() map[string]string {
	if !s.ledger.UsesTrees {
		return nil
	}
	states := map[string]string{}
	for name, tree := range s.attempt.trees {
		if tree.version.state != "" {
			states[name] = tree.version.state
		}
	}
	return states
}

// LeftTrees follows [effect.Trees.Leave], and has the branches that it returned.
type LeftTrees struct{ Branches []effect.Branch }

func (in LeftTrees) apply(s *State) Reply {
	clear(s.disks)
	s.attempt.outcome.Branches = append(s.attempt.outcome.Branches, in.Branches...)
	return Reply{}
}
