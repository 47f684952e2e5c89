package core

import (
	"slices"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// Depends is something that a call's result depends on.
type Depends struct {
	Call *Call
	On   replay.Observations
}

func (in Depends) apply(s *State) Reply {
	s.depend(in.Call.live, in.On)
	return Reply{}
}

func (s *State) depend(reader *liveCall, on replay.Observations) {
	for path, hash := range on.Reads {
		if _, seen := reader.Reads[path]; seen {
			continue
		}
		if s.ledger.HoldsLaterWork(path, hash) {
			s.noticeNames("nothing is rolled back, so %s is read with an earlier attempt's work in it", s.ledger.Name(path))
		}
		s.noteHash(path, hash)
	}
	reader.add(on)
}

// add takes in observations for the result and the next entry of a call and of its supervisors.
func (l *liveCall) add(on replay.Observations) {
	for l := range l.withSupervisors {
		l.Add(on)
		l.sinceEntry.Add(on)
	}
}

// inherit makes a supervisor depend on what a reused delegate observed.
func (s *State) inherit(supervisor *liveCall, delegate *replay.Record) {
	s.depend(supervisor, delegate.Observations)
	for l := range supervisor.withSupervisors {
		l.sinceEntry.wrote = l.sinceEntry.wrote || delegate.Wrote
	}
	supervisor.usage = supervisor.usage.Plus(delegate.Usage)
}

// listBranches puts the branches of an isolated agent in the outcome.
func (s *State) listBranches(c *Call, names []string) {
	listed := &s.attempt.outcome.Branches
	for _, name := range names {
		if !slices.ContainsFunc(*listed, func(branch effect.Branch) bool { return branch.Name == name }) {
			*listed = append(*listed, effect.Branch{Name: name, Label: c.Label})
		}
	}
}

// Stepped adds to a call's transcript.
type Stepped struct {
	Call *Call
	Step effect.Step
}

func (in Stepped) apply(s *State) Reply {
	if in.Step.Kind == "model" {
		in.Call.live.model = in.Step.Text
	}
	if in.Step.Kind == "branch" {
		for l := range in.Call.live.withSupervisors {
			l.branches = append(l.branches, in.Step.Text)
		}
		s.listBranches(in.Call.live.owner, []string{in.Step.Text})
	}
	s.emit(effect.Event{Type: effect.EventStep, Call: in.Call.live.record.ID, Step: &in.Step})
	// The ledger reads no steps.
	if in.Step.Kind == effect.StepRefusal {
		s.emit(effect.Event{Type: effect.EventRefused})
	}
	return Reply{}
}
