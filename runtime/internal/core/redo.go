package core

import (
	"maps"
	"slices"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// A script that writes one file several times leaves only the last version on disk. While results are being
// reused that does no harm, but live work in between must find the version that the script has reached. File
// writes are free and exact, so they are performed again when it matters.

// trackWrite notes whether the version of a reused file write is the one on disk.
func (s *State) trackWrite(c *Call, now replay.CurrentHashes) {
	if c.Class != effect.File || c.ScriptID == 0 {
		return
	}
	a := s.attempt
	path, state := s.ledger.Displacement(c.record, now)
	if delete(a.writesToRedo, path); state != replay.InPlace {
		a.writesToRedo[path] = c
	}
	// With an older version on disk, the reads that come next would look stale.
	a.redoDue = state == replay.Rewound
}

// startNeedsRedo reports whether a call that is about to start could find the wrong version of a file.
func (s *State) startNeedsRedo() bool {
	return len(s.attempt.writesToRedo) > 0 && slices.ContainsFunc(s.attempt.toStart, func(c *Call) bool { return c.Op != TimerOp })
}

// checkNeedsRedo reports whether a call's check could find the wrong version of a file.
func (s *State) checkNeedsRedo(c *Call) bool {
	k, toRedo := c.check, s.attempt.writesToRedo
	if len(toRedo) == 0 || len(k.candidates) == 0 {
		return false
	}
	if k.finished != nil {
		return true // A read-only command is about to be repeated, and it may read any file.
	}
	record := k.candidates[0].record
	if record != c.claimed {
		return s.searchedFileToRedo(record)
	}
	// If the script has written what it had then, the call's own search can be checked without touching the files.
	return slices.ContainsFunc(s.ledger.OtherVersions(record, c.askedAt), func(path string) bool { return toRedo[path] != nil && record.Searched(path) })
}

func (s *State) searchedFileToRedo(record *replay.Record) bool {
	return len(record.Searches) > 0 && slices.ContainsFunc(slices.Collect(maps.Keys(s.attempt.writesToRedo)), record.Searched)
}

func (s *State) takeWritesToRedo() Task {
	a := s.attempt
	if a.redoDue = false; len(a.writesToRedo) == 0 {
		return nil
	}
	var task RedoWrites
	for _, path := range slices.Sorted(maps.Keys(a.writesToRedo)) {
		task.Calls = append(task.Calls, a.writesToRedo[path])
	}
	clear(a.writesToRedo)
	return task
}

// Rewrote is a change that [RedoWrites] has made. It is added to the write's record.
type Rewrote struct {
	Call   *Call
	Change effect.Change
}

func (in Rewrote) apply(s *State) Reply {
	s.noteChanges(in.Call.record.ID, in.Change)
	return Reply{}
}
