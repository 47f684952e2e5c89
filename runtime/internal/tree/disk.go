package tree

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/reuse"
)

// A diskTree is a tree as it is on disk.
type diskTree struct {
	version version
	// state is that of the latest snapshot, which may hold part of a write.
	state string
	// writers holds the IDs of the script's calls that have begun to write and have not finished.
	writers map[int]bool
	// writing holds the calls, delegates too, that are in the middle of a write of their own.
	writing map[*replay.Record]bool
	// spoiled says that it holds the work of a write that has no result.
	spoiled bool
}

// holdsOnly reports whether a disk, which may be unknown, has a version and nothing more.
func (d *diskTree) holdsOnly(v version) bool {
	return d != nil && d.version == v && !d.spoiled && len(d.writers) == 0
}

// An activity is how a call that is under way stands to the snapshots of its tree.
type activity int

const (
	// recorded has no write that they lack.
	recorded activity = iota
	// unrecorded has one, of its own or of a delegate.
	unrecorded
	// ending has been given the task for its last snapshot.
	ending
)

// workingDisk returns the disk of a call's tree, or nil if the call has none or has not got to work there.
func (s *Set) workingDisk(record *replay.Record) *diskTree {
	disk := s.disks[record.Tree]
	if disk == nil || s.script(record.Tree).restoreDue {
		return nil
	}
	return disk
}

// rootOf returns the script's call that a call works for.
func (s *Set) rootOf(record *replay.Record) *replay.Record {
	for record.Parent != 0 {
		record = s.ledger.Record(record.Parent)
	}
	return record
}

// Started takes in the record that a call has been given after [Set.Enter].
func (s *Set) Started(record *replay.Record) {
	if PlaceOf(record.CallInfo) == Worktree {
		s.live[record] = recorded
	}
}

// BeforeStart is for a call that has got its slot.
func (s *Set) BeforeStart(record *replay.Record) Task {
	tree := s.scripts[record.Tree]
	switch {
	case tree == nil || !tree.restoreDue:
		return Task{}
	case tree.source == nothing:
		return Task{Restore: &Restore{Untouched: true}}
	}
	return Task{Restore: &Restore{State: tree.latest.Mark.State, Untouched: tree.source == result && tree.version.writes == ""}}
}

// Restored says that a call's tree has been set to a state.
func (s *Set) Restored(record *replay.Record, state string) {
	tree := s.script(record.Tree)
	tree.restoreDue = false
	disk := &diskTree{version: tree.version, state: state, writers: map[int]bool{}, writing: map[*replay.Record]bool{}}
	s.disks[record.Tree] = disk
	// The calls that go on have their work there already.
	for other := range s.live {
		if other.Tree == record.Tree && other.Wrote {
			disk.writers[s.rootOf(other).ID] = true
		}
	}
}

// BeforeWrite comes before each change that a call makes. While another write is under way, any change may be that one's.
func (s *Set) BeforeWrite(c *reuse.Call, record *replay.Record) Task {
	for above := record; above != nil; above = s.ledger.Record(above.Parent) {
		if _, inTree := s.live[above]; inTree {
			s.live[above] = unrecorded
		}
	}
	disk := s.disks[record.Tree]
	if disk == nil {
		return Task{}
	}
	task := Task{Guard: len(disk.writing) == 0}
	disk.writing[record] = true
	disk.writers[s.rootOf(record).ID] = true
	s.worked = s.worked || !c.Request.ManagesTree
	return task
}

// BeforeEntry comes before a call keeps an entry between two writes.
func (s *Set) BeforeEntry(record *replay.Record) Task {
	if s.live[record] != unrecorded {
		return Task{}
	}
	return s.snapshot(record)
}

// BeforeFinish comes before [Set.Finished] or [Set.Abandoned]. It gives its task once, whether or not that succeeds.
func (s *Set) BeforeFinish(record *replay.Record) Task {
	if activity, inTree := s.live[record]; !inTree || activity == ending {
		return Task{}
	}
	s.live[record] = ending
	return s.snapshot(record)
}

func (s *Set) snapshot(record *replay.Record) Task {
	disk := s.workingDisk(record)
	if disk == nil || !record.Wrote {
		return Task{}
	}
	return Task{Guard: len(disk.writing) == 0, Snapshot: true}
}

// Snapshotted gives the state of a call's tree.
func (s *Set) Snapshotted(record *replay.Record, state string) {
	disk := s.disks[record.Tree]
	disk.state = state
	delete(disk.writing, record)
	if s.live[record] == unrecorded {
		s.live[record] = recorded
	}
}

// Mark describes the tree of a call that is under way. It is nil if the call has none, or never got to work there.
func (s *Set) Mark(c *reuse.Call, record *replay.Record) *effect.TreeMark {
	disk := s.workingDisk(record)
	if disk == nil {
		return nil
	}
	own := s.rootOf(record).ID
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(disk.writers)), func(id int) bool { return id == own })
	return &effect.TreeMark{State: disk.state, Since: disk.version.hashFor(c), With: others}
}

// Finished returns the mark of a call that has a result, and moves the disk on to the version that it leaves.
func (s *Set) Finished(c *reuse.Call, record *replay.Record, failed bool) *effect.TreeMark {
	s.end(record)
	mark := s.Mark(c, record)
	if mark == nil || c.Delegated || !record.Wrote {
		return mark
	}
	disk := s.disks[record.Tree]
	switch before := disk.version.writes; {
	case c.Request.ManagesTree:
		mark.Writes = before
	case failed:
		// A call that is retried and only fails again leaves the same version, so what came after it still stands.
		mark.Writes = effect.Hash([]byte(before + c.Key))
	default:
		mark.Writes = effect.Hash(fmt.Append(nil, before, c.Key, record.ID))
	}
	disk.version = version{mark.State, mark.Writes}
	return mark
}

// Abandoned ends a call that has no result. If it has written, the next call finds its tree restored.
func (s *Set) Abandoned(record *replay.Record) {
	s.end(record)
	if disk := s.disks[record.Tree]; disk != nil && record.Wrote {
		disk.spoiled = true
	}
}

func (s *Set) end(record *replay.Record) {
	delete(s.live, record)
	if disk := s.disks[record.Tree]; disk != nil {
		delete(disk.writers, record.ID)
		delete(disk.writing, record)
	}
}

// MayDetach reports whether a call of the script's may go on through a reload. One that has seen another's write may
// not, since the next script may not make that write.
func (s *Set) MayDetach(c *reuse.Call, record *replay.Record) bool {
	if PlaceOf(c.CallInfo) == Workspace {
		return true
	}
	disk := s.workingDisk(record)
	if disk == nil || len(disk.writers) > 0 {
		return false
	}
	onDisk := disk.version.hashFor(c)
	return c.Request.Revision.Version == onDisk || bytes.Equal(c.Request.Fields[versionField], quoted(onDisk))
}
