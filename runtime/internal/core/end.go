package core

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/secret"
)

// Returned says that the script needs no further result. [State.Next] then leaves each file as the script last
// wrote it, and gives [End].
type Returned struct{}

func (Returned) apply(s *State) Reply {
	s.attempt.returned, s.attempt.redoDue = true, true
	return Reply{}
}

// Absorbed is a failure that the script has turned into null. ScriptID is that of the call that failed, or 0.
type Absorbed struct {
	ScriptID int
	Failure  effect.Failure
}

func (in Absorbed) apply(s *State) Reply {
	a := s.attempt
	a.absorbed = true
	if !a.failedAgents[in.ScriptID] {
		s.emit(effect.Event{Type: effect.EventAbsorbed, Result: effect.Result{Failure: &in.Failure}})
	}
	return Reply{}
}

// Progress is what decides an attempt's status, besides the way in which its script ended.
type Progress struct {
	// Stop is why the attempt was stopped, or nil.
	Stop *effect.Stop
	// Worked says that the attempt has sent a request or begun a write.
	Worked bool
	// Asking says that a question is open; Absorbed, that a failure became null.
	Asking, Absorbed bool
	// WritesToRedo says that some file is not as the script last wrote it, so the attempt is not done.
	WritesToRedo bool
}

// Progress describes the latest attempt.
func (s *State) Progress() Progress {
	a := s.attempt
	return Progress{
		Stop: a.stop, Worked: s.totals.Counts().Live > 0 || a.wrote || s.trees.Worked(),
		Asking: len(a.questions) > 0, Absorbed: a.absorbed, WritesToRedo: len(a.writesToRedo) > 0,
	}
}

// Draining winds down an attempt that has failed or stopped. The calls that are being paid for may finish, so
// that a resume finds their results, and the rest are cancelled. Wait until [State.Idle].
type Draining struct{}

func (Draining) apply(s *State) Reply {
	// After a cap the batches hold all the work that it allows, so they are waited for.
	if a := s.attempt; a.stop == nil || a.halted {
		s.leaveBatches()
	}
	s.attempt.draining = true
	s.do(Wake{})
	s.noticeCount("waiting for %s in flight; a resume reuses what finishes", s.cancelUnpaid())
	return Reply{}
}

// cancelUnpaid cancels the calls that have neither sent a request nor begun to write, and counts the others.
func (s *State) cancelUnpaid() (kept int) {
	s.voidTickets()
	s.cancelWhere(func(l *liveCall) bool {
		root := l.root()
		keep := !root.cancelled && (root.writing || root.started && root.owner.Class == effect.Agent)
		if keep && l == root {
			kept++
		}
		return !keep
	})
	return kept
}

// cancelWhere goes by ID, so that the same inputs always give the same actions.
func (s *State) cancelWhere(matches func(*liveCall) bool) {
	for _, id := range slices.Sorted(maps.Keys(s.live)) {
		if matches(s.live[id]) {
			s.cancel(s.live[id])
		}
	}
}

// CancelledAll cancels every live call, writes too. Wait until [State.Idle].
type CancelledAll struct {
	// Abandoned counts the calls that a script which succeeded did not wait for.
	Abandoned int
}

func (in CancelledAll) apply(s *State) Reply {
	s.noticeCount("the script returned without waiting for %s, now cancelled", in.Abandoned)
	s.voidTickets()
	s.cancelWhere(func(*liveCall) bool { return true })
	return Reply{}
}

// Idle reports whether no call is live.
func (s *State) Idle() bool { return len(s.live) == 0 }

// Ended journals the attempt's outcome, which [State.Outcome] then returns. The reply has SyncTo.
type Ended struct {
	// Run is the ID to report, which is empty for a run that is not stored.
	Run     string
	Status  effect.Status
	Result  json.RawMessage
	Problem *effect.Problem
	Waste   []effect.Waste
}

func (in Ended) apply(s *State) Reply {
	a := s.attempt
	succeeded := in.Status == effect.Done || in.Status == effect.Incomplete
	if succeeded {
		s.noticeLeftOver()
	}
	s.noticeNames("nothing is rolled back, so results may depend on an earlier attempt's work, through %s", s.ledger.UnnamedLaterWork())
	s.noticeNames("an unfinished run keeps the output of %s unchecked; for a fresh one, resume with --redo and the command's label", a.notRepeated)
	s.noticeNames("what changed in %s during a command is taken as its work; if it was yours, resume with --redo and the label of what read it", s.ledger.TakenAsWork())
	outcome := a.outcome
	outcome.Run, outcome.Status, outcome.Result, outcome.Error, outcome.Usage = in.Run, in.Status, in.Result, in.Problem, s.ledger.Spent.Bill()
	outcome.Waste = in.Waste
	outcome.Calls = s.totals.Counts()
	outcome.Failures = s.totals.Failures()
	outcome.Refusals = s.ledger.Refusals
	// A script that has ended can take no answer.
	if !succeeded && in.Status != effect.Failed {
		outcome.Questions = append(outcome.Questions, a.openQuestions()...)
	}
	outcome.Batches = append(outcome.Batches, s.ledger.Batches.Open()...)
	reported := secret.BlankStruct(a.Secrets, &outcome)
	if a.Secrets.Holds(outcome.Result) {
		s.notice(secret.Notice("the run's result"))
	}
	a.outcome = *reported
	return Reply{SyncTo: s.emit(effect.Event{Type: effect.EventEnd, Outcome: reported})}
}

// FanOuts lists those of the attempt that have paid for anything.
func (s *State) FanOuts() []effect.FanOut { return s.totals.FanOuts() }

// Outcome returns how the latest attempt ended.
func (s *State) Outcome() effect.Outcome { return s.attempt.outcome }
