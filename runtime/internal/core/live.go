package core

import (
	"cmp"
	"container/heap"
	"encoding/json"
	"errors"
	"slices"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/reuse"
)

// errCancelled refuses a call that has been given to [Cancel].
var errCancelled = errors.New("the call was cancelled")

// tunedKinds are the failures that depend on a request's limits, which are not in its key.
var tunedKinds = []string{effect.KindTurns, effect.KindTimeout, effect.KindTruncated, effect.KindContext}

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
	observations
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
	if s.trees.Enter(&c.Call) {
		s.cancelWhere(func(l *liveCall) bool { return l.owner.Tree == c.Tree && l.isDetached() })
	}
	record := s.enqueue(c, "")
	// What a call spent before its share ran out is not there to spend again.
	for old := record.Replaced; old != nil && c.Kept == nil && old.FailureKind == effect.KindLimit; old = old.Replaced {
		s.do(Charge{Call: c, Usage: old.Usage})
	}
	c.moveTo(Running)
	c.live = &liveCall{performer: c, owner: c, record: record, supervisor: supervisor, delegations: trigger{call: record.Origin, earlier: c.EarlierID()}}
	s.live[record.ID] = c.live
	s.trees.Started(record)
	if c.followed != nil && c.followed.record.Unchecked {
		c.live.markUnchecked()
		c.live.sinceEntry = sinceEntry{}
	}
	if c.Kept != nil {
		s.startWithEntries(c.live)
	}
	s.do(Start{c})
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
	err := cmp.Or(s.refusal(in.Call.live), s.batchedElsewhere(in.Call))
	if err == nil && in.Call.Class != effect.Agent {
		s.markStarted(in.Call.live)
	}
	if err != nil {
		return Reply{Err: err}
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

// Finished is a started call whose handler has returned, or that was refused by [Starting]. The reply may have Retry,
// with Tree.
type Finished struct {
	Call  *Call
	Value json.RawMessage
	Err   error
	// Cancelled says that Err came after the call's context had ended, so it is no result of the request.
	Cancelled bool
}

func (in Finished) apply(s *State) Reply {
	l := in.Call.live
	if task := s.trees.BeforeFinish(l.record); task.Snapshot {
		return Reply{Retry: true, Tree: task}
	}
	if l.cached != nil {
		in = Finished{Call: in.Call, Value: l.cached.Finished.Value}
	}
	delete(s.live, l.record.ID)
	s.do(Wake{})
	if l.supervisor != nil {
		l.supervisor.usage = l.supervisor.usage.Plus(l.usage)
	}
	setback := l.setback(in.Err)
	s.finishRetriedCommand(l, setback)
	if _, stops := errors.AsType[*effect.Stop](in.Err); stops || in.Cancelled {
		s.finishWithoutResult(l, in)
		return Reply{}
	}

	c := l.owner
	finished := effect.Event{
		Type: effect.EventFinished, Call: l.record.ID, CallInfo: effect.CallInfo{Model: l.model}, Result: s.resultOf(c, in.Value, in.Err),
		Reads: l.reads, Searches: l.searches, Unchecked: l.unchecked, Branches: l.branches, Mark: s.trees.Finished(&c.Call, l.record, setback != ""),
		Unsuccessful: setback == replay.Unsuccessful,
	}
	s.noticeBlanked(c, l.record.ID, in.Value, finished.Value)
	if failure := finished.Failure; failure != nil && slices.Contains(tunedKinds, failure.Kind) && c.Class == effect.Agent {
		finished.Hash = effect.Hash(l.performer.Request.Tuning)
	}
	if l.usage != (effect.Usage{}) {
		finished.Usage = new(l.usage)
	}
	if l.cached != nil {
		finished.Model, finished.From, finished.CopyOf = l.cached.Finished.Model, effect.FromCache, l.cached.Finished.CopyOf
	}
	s.emit(finished)
	if l.cached != nil && !l.started {
		s.countReused(c, l.record, *l.cached)
	}
	s.offer(c, l.record, finished)
	switch {
	case c.status == Done:
	case c.status == Detached:
		c.moveTo(Done)
	case l.supervisor != nil:
		c.becomeReady(l.record, finished.Result)
	case l.wasDetached:
		// The call may have read a file before the edit that caused the reload, so check it like a recorded one.
		c.moveTo(Checking)
		c.order, c.syncTo = l.record.Order, l.record.Finished
		s.attempt.finder.Recheck(&c.Call)
		heap.Push(&s.attempt.results, c)
	default:
		c.becomeReady(l.record, finished.Result)
		heap.Push(&s.attempt.results, c)
	}
	return Reply{}
}

// setback is the [replay.Record.Setback] of a call that ends with an error, which may be nil.
func (l *liveCall) setback(err error) string {
	switch {
	case err != nil:
		return cmp.Or(asFailure(err).Kind, effect.KindRequest)
	case l.unsuccessful:
		return replay.Unsuccessful
	}
	return ""
}

// Unsuccessful says that a call's value will tell of a failure.
type Unsuccessful struct{ Call *Call }

func (in Unsuccessful) apply(*State) Reply {
	in.Call.live.unsuccessful = true
	return Reply{}
}

func (s *State) finishWithoutResult(l *liveCall, in Finished) {
	// A detached call runs with the settings of an attempt that is over, so its stop says nothing about this one.
	if !in.Cancelled && !l.isDetached() {
		s.halt(in.Err)
	}
	if l.started || l.writing {
		s.emit(effect.Event{Type: effect.EventCancelled, Call: l.record.ID})
	}
	s.trees.Abandoned(l.record)
	if c := l.owner; l.supervisor != nil {
		c.moveTo(Ready)
		c.record, c.err = l.record, in.Err
	} else if c.status != Done {
		c.moveTo(Done)
	}
}
