package core

import (
	"container/heap"
	"encoding/json"
	"errors"
	"slices"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// tunedKinds are the setbacks that depend on a request's limits, which are not in its key.
var tunedKinds = []string{effect.KindTurns, effect.KindTimeout, effect.KindTruncated, effect.KindContext, replay.Unsuccessful}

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
		Reads: l.Reads, Searches: l.Searches, Unchecked: l.Unchecked, Branches: l.branches, Mark: s.trees.Finished(c.Call, l.record, setback != ""),
		Unsuccessful: setback == replay.Unsuccessful,
	}
	s.noticeBlanked(c, l.record.ID, in.Value, finished.Value)
	if slices.Contains(tunedKinds, setback) && c.Class == effect.Agent {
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
		s.attempt.finder.Recheck(c.Call)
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
		return effect.AsFailure(err).Kind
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
		c.err = in.Err
	} else if c.status != Done {
		c.moveTo(Done)
	}
}
