package core

import (
	"maps"
	"slices"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/reuse"
	"github.com/baton/baton/runtime/secret"
)

// Settings are what the rules need to know about an attempt.
type Settings struct {
	// ScriptHash changes when any file of the script does.
	ScriptHash  string
	Concurrency int
	// Secrets are blanked in every result and event.
	Secrets *secret.Set
}

// Began starts an attempt.
type Began struct {
	Settings
	// Attempt is journalled, once its Number and Spent have been filled in.
	Attempt effect.Attempt
	// Reuse is the run to take results from, or nil.
	Reuse *reuse.Run
	Cache reuse.CacheUse
	// Redo comes from [replay.Ledger.SelectRedo].
	Redo  []int
	Retry replay.Retry
	// Reload treats an unfinished run like one that has ended.
	Reload bool
}

func (in Began) apply(s *State) Reply {
	a := &attempt{Settings: in.Settings, continuing: s.ledger.Unfinished() && !in.Reload, noticed: map[string]bool{}, failedAgents: map[int]bool{}}
	a.writesToRedo = map[string]*Call{}
	a.adoptionOver = len(s.live) == 0
	a.finder = &reuse.Finder{Own: &reuse.Run{ID: in.Attempt.Run, Ledger: s.ledger, Journal: s.log}, Reused: in.Reuse, Cache: in.Cache, IsLive: s.isLive}
	s.trees.BeginAttempt()
	a.outcome = effect.Outcome{Workflow: in.Attempt.Workflow, Offline: in.Attempt.Offline, Questions: []effect.Question{}}
	failures := s.ledger.FailuresToRetry(in.Retry, in.Attempt.Rules)
	s.attempt = a
	s.countLostRequests()
	in.Attempt.Number, in.Attempt.Spent = s.ledger.Attempt.Number+1, s.ledger.Spent
	s.emit(effect.Event{Type: effect.EventAttempt, Attempt: &in.Attempt})
	if a.Secrets.Holds(in.Attempt.Args) {
		s.notice(secret.InArguments)
	}
	s.retire(failures, replay.FailedReason)
	s.retire(in.Redo, replay.RedoReason)
	return Reply{}
}

// countLostRequests counts the input of the requests that a kill left in flight, which the server may have billed.
func (s *State) countLostRequests() {
	for _, id := range slices.Sorted(maps.Keys(s.ledger.InFlight)) {
		if s.live[id] == nil {
			s.emit(effect.Event{Type: effect.EventSpent, Call: id, Usage: new(s.ledger.InFlight[id])})
		}
	}
}

func (s *State) retire(ids []int, why string) {
	if len(ids) > 0 {
		s.emit(effect.Event{Type: effect.EventRetired, Calls: ids, Why: why})
	}
}

// Loaded is one file of a script that the attempt runs. Each text is journalled once for the run.
type Loaded struct{ Path, Hash, Text string }

func (in Loaded) apply(s *State) Reply {
	event := effect.Event{Type: effect.EventSource, Path: in.Path, Hash: in.Hash}
	if s.ledger.Sources[in.Hash] == 0 {
		event.Text = in.Text
	}
	s.emit(event)
	return Reply{}
}
