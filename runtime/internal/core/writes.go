package core

import (
	"fmt"
	"slices"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/tree"
)

// writes is the part of an attempt that follows changes to the workspace.
type writes struct {
	// wrote says that a live write has retired the earlier attempts' later work, and edited that one which is no deed has.
	wrote, edited bool
	// writesToRedo holds, by path, the reused file writes whose version is not the one on disk.
	writesToRedo map[string]*Call
	// redoDue says that they must be performed again before anything else happens.
	redoDue bool
}

// WantsWrite comes before each change that a call makes. An untracked write, such as a command's, cannot report
// what it changes. The reply has Retry or Err, or else may have Tree, and Proceed if [Writing] must come first.
type WantsWrite struct {
	Call      *Call
	Untracked bool
}

func (in WantsWrite) apply(s *State) Reply {
	writer := in.Call.live
	if writer.awaitsAdoption() {
		return s.holdDetached(writer)
	}
	if err := s.refusal(writer); err != nil {
		return Reply{Err: err}
	}
	for l := range writer.withSupervisors {
		l.writing, l.sinceEntry.wrote = true, true
	}
	return Reply{Proceed: !writer.announced || in.Untracked && !writer.untrackedWrite, Tree: s.trees.BeforeWrite(writer.owner.Call, writer.record)}
}

// KnownFiles returns the files that the run has read or written, with the hashes that it last saw. It leaves out
// those that it has returned with the same hash before, so the caller must keep them. wanted is always true.
func (s *State) KnownFiles() (news map[string]string, wanted bool) {
	return s.ledger.TakeKnownNews(), true
}

// FilesToScanBeforeWrite is [State.KnownFiles] before an untracked write, so that a person's earlier edit is not
// taken for its work. While another is going on no scan is wanted: any change could be that one's.
func (s *State) FilesToScanBeforeWrite() (news map[string]string, wanted bool) {
	if len(s.untrackedWrites) > 0 {
		return nil, false
	}
	return s.KnownFiles()
}

// Writing journals that a call is about to write. The reply has SyncTo: without that event on disk, a resume
// after a crash would not know that the call may have done part of its work.
type Writing struct {
	Call      *Call
	Untracked bool
	// ByOthers are the differences found in [State.FilesToScanBeforeWrite].
	ByOthers []effect.Change
}

func (in Writing) apply(s *State) Reply {
	l := in.Call.live
	if tree.PlaceOf(l.owner.CallInfo) != tree.Workspace {
		l.announced = true
		return Reply{SyncTo: s.emit(effect.Event{Type: effect.EventWriting, Call: l.record.ID})}
	}
	event := effect.Event{Type: effect.EventWriting, Call: l.record.ID, Blind: in.Untracked}
	if in.Untracked {
		s.untrackedWrites = append(s.untrackedWrites, l.record.ID)
		event.Reads = map[string]string{}
		for _, change := range in.ByOthers {
			event.Reads[change.Path] = change.After
		}
	}
	l.announced, l.untrackedWrite = true, l.untrackedWrite || in.Untracked
	// If a command only fails in the same way again, the results after it still stand, so that waits for its end.
	if !l.record.RetriesCommand() {
		s.invalidateLaterWork(l)
	}
	return Reply{SyncTo: s.emit(event)}
}

func (s *State) finishRetriedCommand(l *liveCall, setback string) {
	record := l.record
	if l.announced && record.RetriesCommand() && (setback != record.Replaced.Setback() || record.ChangedFiles()) {
		s.invalidateLaterWork(l)
	}
}

// invalidateLaterWork retires, at an attempt's first live write, the writes and unchecked results that the script
// has not come to yet. Otherwise "run the tests" would be reused after an edited "fix it".
func (s *State) invalidateLaterWork(writer *liveCall) {
	if old := writer.record.Replaced; old != nil && old.Wrote && old.Finished == 0 && writer.record.Continues == nil {
		s.notice(fmt.Sprintf("%q was cut off while writing and runs again; part of its work may already be there", writer.owner.Label))
	}
	a, byDeed := s.attempt, writer.owner.Request.Once != ""
	if a.edited || a.wrote && byDeed {
		return
	}
	s.retire(s.ledger.InvalidatedByWrite(byDeed), replay.WriteReason)
	if !a.wrote {
		s.noticeLeftOver()
	}
	a.wrote, a.edited = true, !byDeed
}

func (s *State) noticeLeftOver() {
	s.noticeNames("nothing is rolled back, so an earlier attempt's work is already in %s", s.ledger.Name(s.ledger.LeftOver()...))
}

// Wrote is a file that a call has changed.
type Wrote struct {
	Call   *Call
	Change effect.Change
}

func (in Wrote) apply(s *State) Reply {
	if s.ledger.Known[in.Change.Path] != in.Change.After {
		s.noteHash(in.Change.Path, in.Change.Before)
	}
	s.emit(effect.Event{Type: effect.EventChanged, Call: in.Call.live.record.ID, Changes: []effect.Change{in.Change}})
	return Reply{}
}

// Knows says whether a call may destroy a file's content. Only the script's own calls can be outdated, since an agent's
// tools check its reads. While a command runs, any change may be its work.
func (s *State) Knows(c *Call, path, hash string) effect.Knowledge {
	knowledge := s.ledger.Knows(path, hash)
	switch {
	case c.live != nil && c.live.Reads[path] == hash:
		return effect.Known
	case knowledge == effect.Outdated && (c.Class == effect.Agent || len(s.untrackedWrites) > 0):
		return effect.Unknown
	}
	return knowledge
}

// noteHash takes in a hash that a call has found. During an untracked write, a new hash is a state that the
// write passed through. The scan at its end would miss that state, and the read would look stale on resume.
func (s *State) noteHash(path, hash string) {
	s.ledger.NoteHash(path, hash)
	if known := s.ledger.Known[path]; known != hash && len(s.untrackedWrites) > 0 {
		s.guessChanges(s.untrackedWrites[0], effect.Change{Path: path, Before: known, After: hash})
	}
}

// guessChanges takes changes that no call has reported for one call's work.
func (s *State) guessChanges(id int, changes ...effect.Change) {
	// Leave out what another call has reported since the scan began.
	changes = slices.DeleteFunc(slices.Clone(changes), func(c effect.Change) bool { return s.ledger.Known[c.Path] != c.Before })
	if len(changes) > 0 {
		s.emit(effect.Event{Type: effect.EventChanged, Call: id, Changes: changes, Blind: true})
	}
}

// Scanned ends an untracked write, before its [Finished]. A command cannot report what it changed, so every
// difference in [State.KnownFiles] is recorded as its work.
type Scanned struct {
	Call    *Call
	Changes []effect.Change
}

func (in Scanned) apply(s *State) Reply {
	id := in.Call.live.record.ID
	s.untrackedWrites = slices.DeleteFunc(s.untrackedWrites, func(other int) bool { return other == id })
	s.guessChanges(id, in.Changes...)
	return Reply{}
}

// CutOffWrites returns the writes that a crash has left without an end. If there are any, send [Recovered].
func (s *State) CutOffWrites() []*replay.Record {
	return slices.DeleteFunc(s.ledger.CutOff(), func(w *replay.Record) bool { return s.live[w.ID] != nil })
}

// Recovered ends the writes that a crash left open. Changes are the differences in [State.KnownFiles]
// that are no newer than the crash.
type Recovered struct{ Changes []effect.Change }

func (in Recovered) apply(s *State) Reply {
	for _, writer := range s.CutOffWrites() {
		// An fs.write or a tool may have replaced its file just before the crash, and not have said so.
		if writer.UntrackedWrite || writer.Class == effect.File || writer.IsWriting() {
			s.guessChanges(writer.ID, in.Changes...)
		}
		s.emit(effect.Event{Type: effect.EventCancelled, Call: writer.ID})
	}
	return Reply{}
}
