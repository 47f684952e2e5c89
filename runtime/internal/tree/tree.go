// Package tree has the rules for calls whose files are in a worktree.
//
// Such a call has the tree's version in its key, and each write records in a mark the version that it left. So results
// are reused without a look at the disk, an edit changes the keys of all that follows it in that tree and in no other,
// and the first live call sets the disk to the version that the script has reached.
//
// A call that only reads has the version as its revision instead, and is reused at any version whose snapshot has what it read.
//
// Calls that overlap in one tree see each other's work. Their marks say whose, and a result stands only if the script
// still makes those calls.
//
// The package does no I/O. What must be done to a checkout, it returns as a [Task].
package tree

import (
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/reuse"
)

// A Place is where a call's files are.
type Place int

// The places.
const (
	// Workspace is the run's own folder. The rules for its files follow their hashes, and a [Set] ignores its calls.
	Workspace Place = iota
	// Worktree is a checkout that has versions.
	Worktree
)

// PlaceOf returns the place of a call.
func PlaceOf(call effect.CallInfo) Place {
	if call.Tree == "" {
		return Workspace
	}
	return Worktree
}

// A Task is what must be done to a call's tree before the call goes on. Its steps are in order, and the zero value has
// none. Tasks of one tree must not overlap, and each must be done before another call of that tree takes a step.
type Task struct {
	// Restore sets the tree to another state. Report success with [Set.Restored].
	Restore *Restore
	// Guard keeps a copy of what someone else has changed, before the run takes it for its own.
	Guard bool
	// Snapshot records the tree. Report its state with [Set.Snapshotted].
	Snapshot bool
}

// A Restore holds the arguments of [effect.Trees.Restore].
type Restore struct {
	State     string
	Untouched bool
}

// A version is a tree between two writes: a snapshot, and a hash of the writes that have finished there, which stands
// for the ignored files.
type version struct{ state, writes string }

// hashFor leaves out the writes for a call that manages the tree, which depends only on what a snapshot holds.
func (v version) hashFor(c *reuse.Call) string {
	if c.Request.ManagesTree {
		v.writes = ""
	}
	return effect.Hash([]byte(v.state + "\n" + v.writes))
}

// A Set holds the trees of one run. Its methods take any call, and do nothing for one in the [Workspace]. A call that
// is under way is known by its record. It is not safe for concurrent use.
type Set struct {
	ledger *replay.Ledger

	// scripts holds each tree as the latest attempt's script has it.
	scripts map[string]*scriptTree
	// worked says that a call of that attempt has written in a tree, other than to manage it.
	worked bool

	// disks holds the trees whose state on disk is known, and live the calls under way in any tree. Both belong to the
	// run, since calls outlast a reload.
	disks map[string]*diskTree
	live  map[*replay.Record]activity
}

// NewSet returns the trees of the run that a ledger follows.
func NewSet(ledger *replay.Ledger) *Set {
	return &Set{ledger: ledger, scripts: map[string]*scriptTree{}, disks: map[string]*diskTree{}, live: map[*replay.Record]activity{}}
}

// BeginAttempt takes every tree of the script back to nothing.
func (s *Set) BeginAttempt() {
	clear(s.scripts)
	s.worked = false
}

// Worked reports whether the attempt has changed the files of a tree.
func (s *Set) Worked() bool { return s.worked }

// States returns the state of each tree as the script has it, or nil if the run has never used a tree.
func (s *Set) States() map[string]string {
	if !s.ledger.UsesTrees {
		return nil
	}
	states := map[string]string{}
	for name, tree := range s.scripts {
		if tree.version.state != "" {
			states[name] = tree.version.state
		}
	}
	return states
}

// Left follows [effect.Trees.Leave], after which a person may change any checkout.
func (s *Set) Left() { clear(s.disks) }
