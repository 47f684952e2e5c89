package core

import (
	"bytes"
	"cmp"
	"encoding/json"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// olderVersions is how far back to look for an answer to files that have been changed back.
const olderVersions = 8

// A candidate is a recorded result that may answer a call. run is nil for a record of this run.
type candidate struct {
	record *replay.Record
	run    *EarlierRun
}

// A check goes through a call's candidates until it finds a valid one.
type check struct {
	// candidates starts with the one being checked.
	candidates []candidate
	// finished is set once that candidate's files and searches have passed, and unchecked with it.
	finished  *effect.Event
	unchecked bool
	// triedOlderRuns says that the candidates of those have been added.
	triedOlderRuns bool
	// entriesOf is set once no candidate is left, if the call may keep the entries of some record.
	entriesOf []candidate
	// inCache says that the candidates are the cache's, which come after all else has been tried.
	inCache bool
	// cached holds those of the cache's candidates whose entries the call may keep.
	cached []candidate
}

// reusableAcrossRuns reports whether a result depends only on observations that can be repeated.
func reusableAcrossRuns(record *replay.Record) bool {
	// A command that a person chose to skip has not written itself, but it stands for one that has.
	wrote := record.Wrote || record.EverWrote && record.Class == effect.Task
	return record.Usable() && record.FailureKind == "" && !wrote && !record.Unchecked && !record.CalledBackWithEffects &&
		record.Op != AskOp && record.Op != TimerOp && record.Tree == ""
}

func (c *Call) beginCheck(order int64, candidates ...candidate) {
	c.moveTo(Checking)
	c.order, c.check = order, &check{candidates: candidates}
}

// checkTask takes a check one step further. It returns nil if that step needed no outside work.
func (s *State) checkTask(c *Call) Task {
	if c.check.finished != nil {
		return Repeat{c}
	}
	if k := c.check; len(k.candidates) == 0 && !k.inCache && !k.triedOlderRuns && s.mayUseOlderRuns(c) {
		if !s.attempt.olderRunsOpen && len(s.ledger.Attempt.AlsoReuse) > 0 {
			return OpenOlderRuns{}
		}
		k.candidates, k.triedOlderRuns = s.candidatesInOlderRuns(c), true
		return nil
	}
	if k := c.check; len(k.candidates) == 0 {
		if k.entriesOf = s.entriesSources(c); len(k.entriesOf) > 0 {
			return s.observeEntries(c)
		}
		c.check = nil
		c.moveTo(Pending)
		return nil
	}
	record := c.check.candidates[0].record
	if paths := s.ledger.PathsToCheck(record, c.askedAt); len(paths) > 0 || len(record.Searches) > 0 {
		return Observe{Call: c, Paths: paths, Searches: record.Searches, Reads: record.Reads}
	}
	Observed{Call: c}.apply(s)
	return nil
}

// Observed is the outcome of an [Observe].
type Observed struct {
	Call   *Call
	Hashes replay.CurrentHashes
}

func (in Observed) apply(s *State) Reply {
	c, k := in.Call, in.Call.check
	if len(k.entriesOf) > 0 {
		s.decideOnEntries(c, in.Hashes)
		return Reply{}
	}
	source := k.candidates[0]
	if source.run != nil && s.ledger.HasCopyOf(s.answerID(source)) {
		// An identical request has this answer already, and each is a separate vote.
		k.candidates = k.candidates[1:]
		return Reply{}
	}
	verdict := s.verdict(c, source.record, in.Hashes)
	if verdict.Stale != "" && c.ScriptID != 0 && s.searchedFileToRedo(source.record) {
		// The search may differ only by a version that the script has not reached, so redo that and check again.
		s.attempt.redoDue = true
		return Reply{}
	}
	if verdict.Stale != "" {
		c.why, k.candidates = cmp.Or(c.why, verdict.Stale), k.candidates[1:]
		if !k.triedOlderRuns && (source.record == c.claimed || source.record == c.earlierRecord) {
			k.candidates = append(olderVersionsOf(source), k.candidates...)
		}
		return Reply{}
	}
	journal := Reader(s.log)
	if source.run != nil {
		journal = source.run.Journal
	}
	finished, err := journal.At(source.record.Finished)
	if err != nil {
		s.halt(err)
		k.candidates = nil
		return Reply{}
	}
	k.finished, k.unchecked, c.why = &finished, verdict.Unchecked, ""
	// While a run continues, its script must get what it got before, or one that starts with `git diff` or
	// `date` would pay for everything again after each interruption.
	if c.Request.Repeat && s.attempt.continuing && source.run == nil {
		k.unchecked, s.attempt.notRepeated = true, append(s.attempt.notRepeated, c.Label)
		s.reuse(c)
	} else if !c.Request.Repeat {
		s.reuse(c)
		s.trackWrite(c, in.Hashes)
	}
	return Reply{}
}

func (s *State) verdict(c *Call, record *replay.Record, now replay.CurrentHashes) replay.Verdict {
	switch {
	case record != c.claimed:
		return s.ledger.CheckExactly(record, now)
	case record.Retired != "":
		return replay.Verdict{Stale: record.Retired}
	case c.Tree != "":
		stale := cmp.Or(s.staleInTree(c, record), s.ledger.CheckExactly(record, now).Stale)
		return replay.Verdict{Stale: stale, Unchecked: record.Unchecked && c.Class != effect.File}
	}
	return s.ledger.Check(record, c.askedAt, now)
}

// olderVersionsOf lists the results that a stale or unfinished call replaced: its files may be back as one of
// those found them.
func olderVersionsOf(stale candidate) (older []candidate) {
	if stale.record.Retired != "" {
		return nil
	}
	for version, depth := stale.record.Replaced, 0; version != nil && depth < olderVersions; version, depth = version.Replaced, depth+1 {
		if version.Retired == replay.RedoReason {
			break
		}
		if reusableAcrossRuns(version) {
			older = append(older, candidate{version, stale.run})
		}
	}
	return older
}

// Repeated is the outcome of a [Repeat].
type Repeated struct {
	Call  *Call
	Value json.RawMessage
	Err   error
}

func (in Repeated) apply(s *State) Reply {
	c := in.Call
	again := s.resultOf(c, in.Value, in.Err)
	if again.Failure == nil && bytes.Equal(again.Value, c.check.finished.Value) {
		s.reuse(c)
		return Reply{}
	}
	c.why, c.check = "its output changed", nil
	c.becomeReady(s.store(c, effect.Event{Result: again, Order: c.order}), again)
	return Reply{}
}

// reuse gives a call the result of the candidate that has passed. One that is not the call's own record is
// copied first, so that the run still has it when the other run has been deleted.
func (s *State) reuse(c *Call) {
	a, k := s.attempt, c.check
	source, finished := k.candidates[0], *k.finished
	c.moveTo(Ready)
	c.record, c.result, c.check, c.kept = source.record, finished.Result, nil, nil
	if source.record != c.claimed {
		finished.From, finished.CopyOf, finished.Order = s.runOf(source), s.answerID(source), c.order
		if c.record = s.enqueue(c, finished.From); c.Request.Followable {
			s.copyEntries(source, len(source.record.Entries), c.record)
		}
		s.finishStored(c.record, finished)
	}
	if s.offer(c, c.record, finished); k.inCache {
		s.rankHit(c)
	}
	s.emit(effect.Event{
		Type: effect.EventReused, Call: c.record.ID, CallInfo: c.CallInfo, Usage: finished.Usage,
		Unchecked: k.unchecked, Branches: finished.Branches, Result: effect.Result{Failure: finished.Failure},
	})
	s.listBranches(c, finished.Branches)
	if s.count(c, countedReused); c.Class == effect.Agent {
		s.do(Charge{c, source.record.CallsMade(), source.record.Usage})
	}
	// The parts that follow an unchecked one are unchecked too, but they are the same agent.
	if k.unchecked && (!c.Part || !c.followed.record.Unchecked) {
		a.outcome.Calls.Unchecked++
	}
}
