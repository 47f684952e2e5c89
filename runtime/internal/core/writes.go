package core

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// writeReason is why results are retired at an attempt's first live write.
const writeReason = "a write before it ran again"

// writes is the part of an attempt that follows changes to the workspace.
type writes struct {
	// invalidatedByWrite says that a live write has retired the earlier attempts' later work.
	invalidatedByWrite bool
	wroteInTree        bool
	// changedDuringCommand holds the known files whose changes were taken for a command's work.
	changedDuringCommand []string
	// laterWorkSeen holds the files and searches through which results may depend on writes that the script has not
	// made. laterWorkNamed holds those that a notice has named already.
	laterWorkSeen, laterWorkNamed map[string]bool
	// writesToRedo holds, by path, the reused file writes whose version is not the one on disk.
	writesToRedo map[string]*Call
	// redoDue says that they must be performed again before anything else happens.
	redoDue bool
}

// WantsWrite comes before each change that a call makes. An untracked write, such as a command's, cannot report
// what it changes. The reply has Retry, Err, or Proceed if [Writing] must come first.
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
		l.writing, l.sinceEntry.wrote, l.wroteSinceSnapshot = true, true, true
	}
	return Reply{Proceed: !writer.announced || in.Untracked && !writer.untrackedWrite}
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
	if l.owner.Tree != "" {
		l.announced, s.attempt.wroteInTree = true, s.attempt.wroteInTree || !l.owner.Request.ManagesTree
		s.noteTreeWrite(l)
		return Reply{SyncTo: s.emit(effect.Event{Type: effect.EventWriting, Call: l.record.ID})}
	}
	event := effect.Event{Type: effect.EventWriting, Call: l.record.ID, Blind: in.Untracked}
	if in.Untracked {
		s.untrackedWrites, event.Reads = append(s.untrackedWrites, l.record.ID), map[string]string{}
		for _, change := range in.ByOthers {
			event.Reads[change.Path] = change.After
		}
	}
	l.announced, l.untrackedWrite = true, l.untrackedWrite || in.Untracked
	if !l.retriesCommand() {
		s.invalidateLaterWork(l)
	}
	return Reply{SyncTo: s.emit(event)}
}

// retriesCommand reports whether the call is a command that failed before. If it only fails in the same way
// again, the results that came after it still stand, so nothing is retired until it has ended.
func (l *liveCall) retriesCommand() bool {
	return l.owner.Class == effect.Task && l.owner.Tree == "" && l.record.Replaced != nil && l.record.Replaced.FailureKind != ""
}

func (s *State) finishRetriedCommand(l *liveCall, err error) {
	if l.announced && l.retriesCommand() && (err == nil || cmp.Or(asFailure(err).Kind, effect.KindRequest) != l.record.Replaced.FailureKind || l.record.ChangedFiles()) {
		s.invalidateLaterWork(l)
	}
}

// invalidateLaterWork retires, at an attempt's first live write, the writes and unchecked results that the script
// has not come to yet. Otherwise "run the tests" would be reused after an edited "fix it".
func (s *State) invalidateLaterWork(writer *liveCall) {
	if old := writer.record.Replaced; old != nil && old.Wrote && old.Finished == 0 && writer.record.Continues == nil {
		s.notice(fmt.Sprintf("%q was cut off while writing and runs again; part of its work may already be there", writer.owner.Label))
	}
	if !s.attempt.invalidatedByWrite {
		s.attempt.invalidatedByWrite = true
		s.retire(s.ledger.InvalidatedByWrite(), writeReason)
		s.noticeLeftOver()
	}
}

func (s *State) noticeLeftOver() {
	paths := s.ledger.LeftOver()
	s.noticeNames("nothing is rolled back, so an earlier attempt's work is already in %s", paths)
	for _, path := range paths {
		s.attempt.laterWorkNamed[path] = true
	}
}

func (s *State) noticeLaterWorkSeen() {
	a := s.attempt
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(a.laterWorkSeen)), func(name string) bool { return a.laterWorkNamed[name] })
	s.noticeNames("nothing is rolled back, so results may depend on an earlier attempt's work, through %s", names)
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
	s.noteChanges(in.Call.live.record.ID, in.Change)
	return Reply{}
}

// noteHash takes in a hash that a call has found. During an untracked write, a new hash is a state that the
// write passed through. The scan at its end would miss that state, and the read would look stale on resume.
func (s *State) noteHash(path, hash string) {
	s.ledger.NoteHash(path, hash)
	if known := s.ledger.Known[path]; known != hash && len(s.untrackedWrites) > 0 {
		s.noteChanges(s.untrackedWrites[0], effect.Change{Path: path, Before: known, After: hash})
	}
}

func (s *State) noteChanges(id int, changes ...effect.Change) {
	if len(changes) > 0 {
		s.emit(effect.Event{Type: effect.EventChanged, Call: id, Changes: changes})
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
	// An agent that can run commands is expected to change what it reads, so only a command gets a notice.
	if paths := s.attributeChanges(in.Call.live.record, in.Changes); in.Call.Class == effect.Task {
		s.attempt.changedDuringCommand = append(s.attempt.changedDuringCommand, paths...)
	}
	return Reply{}
}

const takenAsWork = "what changed in %s during a command is taken as its work; if it was yours, resume with --redo and the label of what read it"

func (s *State) attributeChanges(writer *replay.Record, changes []effect.Change) (paths []string) {
	// Leave out what another call has reported since the scan began.
	changes = slices.DeleteFunc(slices.Clone(changes), func(c effect.Change) bool { return s.ledger.Known[c.Path] != c.Before })
	s.noteChanges(writer.ID, changes...)
	for _, change := range changes {
		paths = append(paths, change.Path)
	}
	return paths
}

// HasCutOffWrites reports whether a crash has left writes without an end. If so, send [Recovered].
func (s *State) HasCutOffWrites() bool { return len(s.cutOffWrites()) > 0 }

func (s *State) cutOffWrites() []*replay.Record {
	return slices.DeleteFunc(s.ledger.CutOff(), func(w *replay.Record) bool { return s.live[w.ID] != nil })
}

// CutOffWritesEnded returns the time, in Unix milliseconds, after which those writes changed nothing. It is 0
// unless they are all agents that were between tools at the crash.
func (s *State) CutOffWritesEnded() (latest int64) {
	for _, writer := range s.cutOffWrites() {
		if writer.WritesEnded() == 0 {
			return 0
		}
		latest = max(latest, writer.WritesEnded())
	}
	return latest
}

// Recovered ends the writes that a crash left open. Changes are the differences in [State.KnownFiles]
// that are no newer than the crash.
type Recovered struct{ Changes []effect.Change }

func (in Recovered) apply(s *State) Reply {
	for _, writer := range s.cutOffWrites() {
		// An fs.write or a tool may have replaced its file just before the crash, and not have said so.
		if writer.UntrackedWrite || writer.Class == effect.File || writer.IsWriting() {
			if paths := s.attributeChanges(writer, in.Changes); writer.UntrackedWrite && writer.WritesEnded() == 0 {
				s.noticeNames(takenAsWork, sortedSet(paths))
			}
		}
		s.emit(effect.Event{Type: effect.EventCancelled, Call: writer.ID})
	}
	return Reply{}
}

// SearchesToRehash lists the searches that the run's writes may have changed. If needed is true, repeat them and
// send [Rehashed].
func (s *State) SearchesToRehash() (searches []effect.Search, needed bool) {
	return s.ledger.SearchesToRehash()
}

// Rehashed is what searches find after the run's writes. A later difference from that is someone else's doing.
type Rehashed struct{ Searches []effect.Search }

func (in Rehashed) apply(s *State) Reply {
	s.emit(effect.Event{Type: effect.EventSettled, Searches: in.Searches})
	return Reply{}
}

// LastWrite returns a value that differs after any write.
func (s *State) LastWrite() int64 { return s.ledger.LastWrite() }

// IsWriting reports whether a write has begun and not ended.
func (s *State) IsWriting() bool { return len(s.ledger.CutOff()) > 0 }
