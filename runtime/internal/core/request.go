package core

import (
	"container/heap"
	"fmt"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/reuse"
)

// A trigger is what new calls come after: the result that the script is handling, or their supervisor.
type trigger struct {
	// call numbers it in this run; earlier, in the run being reused.
	call, earlier int
	// made counts, by key, the calls that have come after it.
	made map[string]int
}

// Requested is a call that the script has made. [State.Next] delivers its result.
type Requested struct{ Call *Call }

func (in Requested) apply(s *State) Reply {
	a, c := s.attempt, in.Call
	switch c.Op {
	case replay.TimerOp:
		// A timer that fired in a race says nothing about that race in an edited script.
		c.Key = reuse.Key(c.Op+a.ScriptHash, c.Request.Fields)
	case replay.AskOp:
		c.Key = reuse.Key(fmt.Sprint(c.Op, a.delivered), c.Request.Fields)
	}
	a.undelivered++
	s.trees.Key(c.Call, nil)
	a.finder.Link(c.Call, c.within)
	s.route(c, &a.trigger)
	return Reply{}
}

// route sends a call to its recorded result, to a detached call that it can adopt, or to be started.
func (s *State) route(c *Call, after *trigger) {
	s.claim(c, after)
	switch {
	case c.status == Checking:
		heap.Push(&s.attempt.results, c)
	case s.canAdopt(c):
		s.adopt(c)
	default:
		c.moveTo(Pending)
		s.awaitStart(c)
	}
}

// Delegated is a call that a running call has made. [State.NextFor] delivers its result. The reply may have
// Retry or Err.
type Delegated struct{ Call, Supervisor *Call }

func (in Delegated) apply(s *State) Reply {
	c, supervisor := in.Call, in.Supervisor.live
	if supervisor.awaitsAdoption() {
		return s.holdDetached(supervisor)
	}
	c.Parent, c.Phase, c.Site = supervisor.record.ID, supervisor.owner.Phase, supervisor.owner.Site
	s.trees.Key(c.Call, supervisor.record)
	s.attempt.finder.Link(c.Call, "")
	s.claim(c, &supervisor.delegations)
	if c.status == Made {
		c.moveTo(Pending)
	}
	return Reply{}
}

// Withdrawn is a timer that the script has cleared. It gets no result.
type Withdrawn struct{ Call *Call }

func (in Withdrawn) apply(s *State) Reply {
	if in.Call.status == Running {
		s.cancel(in.Call.live)
	}
	if in.Call.status != Done {
		in.Call.moveTo(Done)
	}
	s.attempt.undelivered--
	return Reply{}
}

// claim gives a call its place and its records. If one of them has a result, the call is then Checking.
func (s *State) claim(c *Call, after *trigger) {
	a := s.attempt
	for _, warning := range c.Request.Warnings {
		s.notice(warning)
	}
	a.finder.ShareFields(c.Call)
	if after.made == nil {
		after.made = map[string]int{}
	}
	c.After, c.Nth = after.call, after.made[c.Key]
	c.AskedAt = s.ledger.Now()
	after.made[c.Key]++
	a.finder.CountVote(c.Call)
	if a.finder.ClaimMissed(c.Call) {
		return
	}
	a.finder.Claim(c.Call, after.earlier)
	// While a run continues its failures are served again, but not one that a raised limit may prevent.
	if c.FailedUnderOtherLimits() {
		s.retire([]int{c.Own.ID}, "its limits changed")
	}
	if s.canAdopt(c) {
		return
	}
	if order, searching := a.finder.Begin(c.Call); searching {
		c.moveTo(Checking)
		c.order = order
	}
}

// enqueue journals that a call is to get a new result, and returns its new record. from is the run that the
// result is copied from, if it is.
func (s *State) enqueue(c *Call, from string) *replay.Record {
	event := c.Queued(s.ledger.NextID())
	event.From = from
	// The later parts of a live agent are no news.
	if c.Own == nil && c.Why == "" && from == "" && (!c.Part || !s.totals.IsLive(c.Follows)) {
		event.Why, event.EditOf = s.attempt.finder.Explain(c.Call)
	}
	s.emit(event)
	return s.ledger.Record(event.Call)
}

// store journals a result that did not come from a live call.
func (s *State) store(c *Call, finished effect.Event) *replay.Record {
	return s.finishStored(s.enqueue(c, finished.From), finished)
}

func (s *State) finishStored(record *replay.Record, finished effect.Event) *replay.Record {
	finished.Type, finished.Call = effect.EventFinished, record.ID
	s.emit(finished)
	return record
}
