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
	delete(a.writesToRedo, path)
	if state != replay.InPlace {
		a.writesToRedo[path] = c
	}
	// With an older version on disk, the reads that come next would look stale.
	a.redoDue = state == replay.Rewound
}

// startNeedsRedo reports whether a call that is about to start could find the wrong version of a file.
func (s *State) startNeedsRedo() bool {
	return len(s.attempt.writesToRedo) > 0 && slices.ContainsFunc(s.attempt.toStart, func(c *Call) bool { return c.Op != replay.TimerOp })
}

// afterRedo returns a task of a check, or nil if it could find the wrong version of a file, which is then redone first.
func (s *State) afterRedo(c *Call, task Task) Task {
	if c.Delegated || len(s.attempt.writesToRedo) == 0 || !s.mayMeetFileToRedo(c) {
		return task
	}
	s.attempt.redoDue = true
	return nil
}

func (s *State) mayMeetFileToRedo(c *Call) bool {
	if c.repeating != nil {
		return true // A read-only command may read any file.
	}
	record := c.Candidate()
	if record != c.Own {
		return s.searchedFileToRedo(record)
	}
	// If the script has written what it had then, the call's own search can be checked without touching the files.
	return slices.ContainsFunc(s.ledger.OtherVersions(record, c.AskedAt), func(path string) bool {
		return s.attempt.writesToRedo[path] != nil && record.Searched(path)
	})
}

func (s *State) searchedFileToRedo(record *replay.Record) bool {
	return len(record.Searches) > 0 && slices.ContainsFunc(slices.Collect(maps.Keys(s.attempt.writesToRedo)), record.Searched)
}

func (s *State) takeWritesToRedo() Task {
	a := s.attempt
	a.redoDue = false
	if len(a.writesToRedo) == 0 {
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
	s.emit(effect.Event{Type: effect.EventChanged, Call: in.Call.record.ID, Changes: []effect.Change{in.Change}})
	return Reply{}
}
