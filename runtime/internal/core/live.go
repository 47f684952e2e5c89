package core

import (
	"cmp"
	"errors"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/reuse"
)

// errCancelled refuses a call that has been given to [Cancel].
var errCancelled = errors.New("the call was cancelled")

// A liveCall is the work of getting a new result, from [Start] to [Finished].
type liveCall struct {
	// performer is the call that was given to [Start], and that inputs name. owner is the call that gets the
	// result: the same one, until a later attempt's call adopts the work.
	performer, owner *Call
	record           *replay.Record
	supervisor       *liveCall
	delegations      trigger

	// started says that an agent has sent its first request, or that any other call has begun.
	started, cancelled bool
	// wasDetached says that the call began in an earlier attempt.
	wasDetached bool
	// writing is also true of the supervisors of a call that writes. announced says that the call's own writing
	// event is in the journal.
	writing, announced, untrackedWrite bool

	// model is the last that a step has named, if the call has several.
	model string
	// unsuccessful says that the call's value will tell of a failure.
	unsuccessful bool
	// cached is the cache's answer from a model that the call has fallen back on, or nil.
	cached *reuse.Result
	usage  effect.Usage
	// A supervisor has the observations and branches of its delegates too: its answer is stale when theirs are.
	replay.Observations
	branches   []string
	sinceEntry sinceEntry
	batching
}

func (l *liveCall) root() *liveCall {
	for l.supervisor != nil {
		l = l.supervisor
	}
	return l
}

// withSupervisors visits the call and those above it.
func (l *liveCall) withSupervisors(yield func(*liveCall) bool) {
	for l != nil && yield(l) {
		l = l.supervisor
	}
}

// Owner returns the call that will get the result of a started one: itself, or the call that has adopted it.
func (s *State) Owner(c *Call) *Call { return c.live.owner }

// RecordOf returns the record of a started call.
func (s *State) RecordOf(c *Call) *replay.Record { return c.live.record }

func (s *State) start(c *Call, supervisor *liveCall) {
	if s.trees.Enter(c.Call) {
		s.cancelWhere(func(l *liveCall) bool { return l.owner.Tree == c.Tree && l.isDetached() })
	}
	c.record = s.enqueue(c, "")
	// What a call spent before its share ran out is not there to spend again.
	for old := c.Own; old != nil && c.Kept == nil && old.FailureKind == effect.KindLimit; old = old.Replaced {
		s.do(Charge{Call: c, Usage: old.Usage})
	}
	if c.isOrdinary() && len(s.live)+s.queued >= s.attempt.Concurrency {
		c.moveTo(Queued)
		s.queued++
		s.pack(c)
		s.do(Queue{c})
		return
	}
	s.goLive(c, supervisor)
	s.do(Start{c})
}

func (s *State) goLive(c *Call, supervisor *liveCall) {
	c.unpack()
	c.moveTo(Running)
	c.live = &liveCall{performer: c, owner: c, record: c.record, supervisor: supervisor, delegations: trigger{call: c.record.Origin, earlier: c.EarlierID()}}
	s.live[c.record.ID] = c.live
	s.trees.Started(c.record)
	if followed := s.ledger.Record(c.Follows); followed != nil {
		c.live.Unchecked = followed.Unchecked
	}
	if c.Kept != nil {
		s.startWithEntries(c.live)
	}
}

func (s *State) cancel(l *liveCall) {
	if !l.cancelled {
		l.cancelled = true
		s.do(Cancel{l.performer})
	}
}

// refusal says why a call may not begin anything new. After a cap, a call that has started may still ask: the
// caps decide whether it has room to finish.
func (s *State) refusal(l *liveCall) error {
	if a := s.attempt; a.stop != nil && (a.halted || !l.started) {
		return a.stop
	}
	if l.cancelled {
		return errCancelled
	}
	return nil
}

// Starting is a call that has got its slot. The reply has Err if that came too late, and then the call must
// finish with that error. Otherwise it may have Tree.
type Starting struct{ Call *Call }

func (in Starting) apply(s *State) Reply {
	if err := cmp.Or(s.refusal(in.Call.live), s.batchedElsewhere(in.Call)); err != nil {
		return Reply{Err: err}
	}
	if in.Call.Class != effect.Agent {
		s.markStarted(in.Call.live)
	}
	return Reply{Tree: s.trees.BeforeStart(in.Call.live.record)}
}

func (s *State) markStarted(l *liveCall) {
	l.started = true
	if l.isNewCall() && s.countedBefore(l) != 0 {
		s.do(Charge{Call: l.owner, Calls: 1})
	}
	if l.owner.Op != replay.TimerOp && l.owner.Class != effect.File {
		s.emit(effect.Event{Type: effect.EventStarted, Call: l.record.ID, Replaces: s.countedBefore(l)})
	}
}
