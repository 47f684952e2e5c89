package core

import (
	"bytes"
	"cmp"
	"encoding/json"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/reuse"
)

// Package reuse searches for a call's result. These rules turn what it needs into tasks, and serve what it finds.

// checkTask takes a check one step further. It returns nil if that step needed no outside work.
func (s *State) checkTask(c *Call) Task {
	finder := s.attempt.finder
	if c.repeating != nil {
		return s.afterRedo(c, Repeat{c})
	}
	switch finder.Next(c.Call) {
	case reuse.NeedOlderRuns:
		return OpenOlderRuns{}
	case reuse.NeedLiveCall:
		c.moveTo(Pending)
		return nil
	case reuse.NeedTurnsChecked:
		return Observe{c, finder.Inputs(c.Call)}
	}
	inputs := finder.Inputs(c.Call)
	if len(inputs.Paths) > 0 || len(inputs.Searches) > 0 {
		return s.afterRedo(c, Observe{c, inputs})
	}
	s.judge(c, replay.CurrentHashes{})
	return nil
}

// Opened is the outcome of [OpenOlderRuns].
type Opened struct{ Runs []*reuse.Run }

func (in Opened) apply(s *State) Reply {
	s.attempt.finder.Opened(in.Runs)
	return Reply{}
}

// Observed is the outcome of an [Observe].
type Observed struct {
	Call   *Call
	Hashes replay.CurrentHashes
}

func (in Observed) apply(s *State) Reply {
	if in.Call.Stage().GivesTurns() {
		s.attempt.finder.KeepTurns(in.Call.Call, in.Hashes)
	} else {
		s.judge(in.Call, in.Hashes)
	}
	return Reply{}
}

func (s *State) judge(c *Call, now replay.CurrentHashes) {
	a, record := s.attempt, c.Candidate()
	verdict := a.finder.Judge(c.Call, now)
	verdict.Stale = cmp.Or(s.trees.Stale(c.Call, record), verdict.Stale)
	if verdict.Stale != "" && c.ScriptID != 0 && s.searchedFileToRedo(record) {
		// The search may differ only by a version that the script has not reached, so redo that and check again.
		a.redoDue = true
		return
	}
	if verdict.Stale != "" {
		a.finder.Reject(c.Call, verdict.Stale)
		return
	}
	result, err := a.finder.Take(c.Call, verdict)
	switch {
	case err != nil:
		s.halt(err)
		c.moveTo(Pending)
	case !c.Request.Repeat:
		s.serve(c, result)
		s.trackWrite(c, now)
	case result.Run == a.finder.Own && !c.Request.Fresh && s.keepsOutput(record):
		result.Unchecked = true
		a.notRepeated = append(a.notRepeated, c.Label)
		s.serve(c, result)
	default:
		c.repeating = &result
	}
}

// keepsOutput reports whether an unfinished run's own later writes may have changed what a read-only call gives. A script
// that starts with `git diff` would otherwise pay for everything again after each interruption.
func (s *State) keepsOutput(record *replay.Record) bool {
	a := s.attempt
	wroteSince := s.ledger.LastWrite() > record.Queued && !a.edited
	return a.continuing && (wroteSince || s.ledger.Attempt.Rules < effect.CheckUnfinished)
}

// Repeated is the outcome of a [Repeat].
type Repeated struct {
	Call  *Call
	Value json.RawMessage
	Err   error
}

func (in Repeated) apply(s *State) Reply {
	c, recorded := in.Call, *in.Call.repeating
	c.repeating = nil
	again := s.resultOf(c, in.Value, in.Err)
	if again.Failure == nil && bytes.Equal(again.Value, recorded.Finished.Value) {
		s.serve(c, recorded)
		return Reply{}
	}
	c.Why = "its output changed"
	c.becomeReady(s.store(c, effect.Event{Result: again, Order: c.order}), again)
	return Reply{}
}

// serve gives a call a recorded result. One that is not the call's own is copied first, so that the run still has it
// when the other run has been deleted.
func (s *State) serve(c *Call, result reuse.Result) {
	finished := result.Finished
	c.moveTo(Ready)
	c.record, c.result = result.Record, finished.Result
	if result.Record != c.Own {
		finished.Order = c.order
		c.record = s.enqueue(c, finished.From)
		if c.Request.Followable {
			s.copyEntries(result.Candidate, len(result.Record.Entries), c.record)
		}
		s.finishStored(c.record, finished)
	}
	s.offer(c, c.record, finished)
	if result.Run.ID == effect.FromCache {
		s.rankHit(c)
	}
	s.countReused(c, c.record, result)
	s.listBranches(c, finished.Branches)
	for _, role := range result.Record.FailedRoles() {
		if event, err := s.log.At(role.Finished); err == nil {
			s.emit(effect.Event{Type: effect.EventAbsorbed, Result: event.Result})
		}
	}
}

func (s *State) countReused(c *Call, record *replay.Record, result reuse.Result) {
	finished := result.Finished
	s.emit(effect.Event{
		Type: effect.EventReused, Call: record.ID, CallInfo: c.CallInfo, Usage: finished.Usage,
		Unchecked: result.Unchecked, Branches: finished.Branches, Result: effect.Result{Failure: finished.Failure},
	})
	if c.Class == effect.Agent {
		s.do(Charge{c, result.Record.CallsMade(), result.Record.Usage})
	}
}
