package core

import (
	"slices"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// observations are what a live call's result depends on, and the branches that hold its work. A supervisor has
// those of its delegates too: its answer is stale when theirs are.
type observations struct {
	reads     map[string]string
	searches  []effect.Search
	unchecked bool
	branches  []string
}

// Read is a file that a call's result depends on. The first hash that a call reports for a file stands.
type Read struct {
	Call       *Call
	Path, Hash string
}

func (in Read) apply(s *State) Reply {
	s.addRead(in.Call.live, in.Path, in.Hash)
	return Reply{}
}

func (s *State) addRead(reader *liveCall, path, hash string) {
	if _, seen := reader.reads[path]; !seen {
		if s.ledger.HoldsLaterWork(path, hash) {
			s.notice("nothing is rolled back, so " + path + " is read with an earlier attempt's work in it")
			s.attempt.laterWorkNamed[path] = true
		}
		s.noteHash(path, hash)
	}
	reader.depend(path, hash)
}

// allObservations visits those of a call and of its supervisors: for the result, and for the next entry.
func (l *liveCall) allObservations(yield func(*observations) bool) {
	for l := range l.withSupervisors {
		if !yield(&l.observations) || !yield(&l.sinceEntry.observations) {
			return
		}
	}
}

func (l *liveCall) depend(path, hash string) {
	for o := range l.allObservations {
		if o.reads == nil {
			o.reads = map[string]string{}
		}
		if _, seen := o.reads[path]; !seen {
			o.reads[path] = hash
		}
	}
}

// Searched is a search that a call's result depends on.
type Searched struct {
	Call   *Call
	Search effect.Search
}

func (in Searched) apply(*State) Reply {
	in.Call.live.addSearch(in.Search)
	return Reply{}
}

func (l *liveCall) addSearch(search effect.Search) {
	key := replay.SearchKey(search)
	for o := range l.allObservations {
		if !slices.ContainsFunc(o.searches, func(s effect.Search) bool { return replay.SearchKey(s) == key }) {
			o.searches = append(o.searches, search)
		}
	}
}

// Unchecked says that a call's result depends on something that cannot be observed again.
type Unchecked struct{ Call *Call }

func (in Unchecked) apply(*State) Reply {
	in.Call.live.markUnchecked()
	return Reply{}
}

func (l *liveCall) markUnchecked() {
	for o := range l.allObservations {
		o.unchecked = true
	}
}

// inherit makes a supervisor depend on what a reused delegate observed.
func (s *State) inherit(supervisor *liveCall, delegate *replay.Record) {
	for path, hash := range delegate.Reads {
		s.addRead(supervisor, path, hash)
	}
	for _, search := range delegate.Searches {
		supervisor.addSearch(search)
	}
	if delegate.Unchecked {
		supervisor.markUnchecked()
	}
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
	return Reply{}
}
