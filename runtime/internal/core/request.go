package core

import (
	"bytes"
	"cmp"
	"container/heap"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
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
	case TimerOp:
		// A timer that fired in a race says nothing about that race in an edited script.
		c.Key = keyOf(c.Op+a.ScriptHash, c.Request.Fields)
	case AskOp:
		// An answer is reused only if the script got the same results before asking. Otherwise an old approval
		// could approve different work.
		c.Key = keyOf(fmt.Sprint(c.Op, a.deliveredHash), c.Request.Fields)
	}
	a.undelivered++
	s.keyInTree(c, nil)
	s.link(c)
	s.route(c, &a.trigger)
	return Reply{}
}

// route sends a call to its recorded result, to a detached call that it can adopt, or to be started.
func (s *State) route(c *Call, after *trigger) {
	if s.claim(c, after); c.status == Checking {
		heap.Push(&s.attempt.results, c)
	} else if s.canAdopt(c) {
		s.adopt(c)
	} else {
		c.moveTo(Pending)
		s.attempt.toStart = append(s.attempt.toStart, c)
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
	s.keyInTree(c, supervisor)
	if s.claim(c, &supervisor.delegations); c.status == Made {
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
	// The calls of a fan-out then share one copy of their system prompt and context while they wait.
	for name, value := range c.Request.Fields {
		if last := a.lastFields[name]; bytes.Equal(last, value) {
			c.Request.Fields[name] = last
		}
	}
	a.lastFields = c.Request.Fields
	if after.made == nil {
		after.made = map[string]int{}
	}
	c.After, c.Nth, c.askedAt = after.call, after.made[c.Key], s.ledger.Now()
	after.made[c.Key]++
	s.number(c)

	if s.claimMissed(c) {
		return
	}
	c.claimed = s.ledger.Claim(c.CallInfo)
	// While a run continues its failures are served again, but not one that a raised limit may prevent.
	if own := c.claimed; own != nil && own.Usable() && own.Tuning != "" && own.Tuning != effect.Hash(c.Request.Tuning) {
		s.retire([]int{own.ID}, "its limits changed")
	}
	if a.Reuse != nil {
		// Claim this even if the run has its own record, so that no identical call takes the same answer.
		there := c.CallInfo
		there.After = after.earlier
		c.earlierRecord = a.Reuse.Ledger.Claim(there)
	}
	switch own, earlier := c.claimed, c.earlierRecord; {
	case own != nil && own.Usable():
		c.beginCheck(own.Order, candidate{record: own})
	case own != nil:
		c.why = cmp.Or(own.Retired, "it had not finished")
		if older := olderVersionsOf(candidate{record: own}); len(older) > 0 && !s.canAdopt(c) {
			c.beginCheck(older[0].record.Order, older...)
		}
	case earlier != nil && reusableAcrossRuns(earlier):
		// The order is below all of this run's own, so later attempts deliver the result at the same point.
		c.beginCheck(earlier.Order-a.Reuse.Size-1, candidate{earlier, a.Reuse})
	case earlier != nil:
		c.why = "the earlier run has no result that can be checked"
	}
	if c.status == Made && (s.mayUseOlderRuns(c) || s.predecessor(c).offersEntries()) {
		c.beginCheck(olderRunOrder)
	}
}

// enqueue journals that a call is to get a new result, and returns its new record. from is the run that the
// result is copied from, if it is.
func (s *State) enqueue(c *Call, from string) *replay.Record {
	event := effect.Event{Type: effect.EventQueued, Call: s.ledger.NextID(), CallInfo: c.CallInfo, Request: c.Request.Fields, Why: c.why, From: from}
	if c.Request.Once != "" {
		event.Once = effect.Hash([]byte(c.Request.Once))
	}
	if c.kept != nil {
		event.Kept = &c.kept.Kept
	}
	if c.claimed != nil {
		event.Replaces = c.claimed.ID
	} else if c.why == "" && from == "" {
		event.Why = s.explain(c)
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

// explain says why a call that claimed no record is new.
func (s *State) explain(c *Call) string {
	ledger, journal := s.ledger, Reader(s.log)
	if ledger.Attempt.Number == 1 {
		if s.attempt.Reuse == nil {
			return ""
		}
		ledger, journal = s.attempt.Reuse.Ledger, s.attempt.Reuse.Journal
	}
	if c.Part && c.firstPart().tally == countedLive {
		return ""
	} else if c.Part {
		return "its script tools or check gave something new"
	}
	before := ledger.Predecessor(c.CallInfo)
	if before == nil || before.Finished == 0 {
		return "new"
	}
	queued, err := journal.At(before.Queued)
	if err != nil {
		return "new"
	}
	names := maps.Clone(c.Request.Fields)
	maps.Copy(names, queued.Request)
	changed := slices.DeleteFunc(slices.Sorted(maps.Keys(names)), func(name string) bool {
		return bytes.Equal(queued.Request[name], c.Request.Fields[name])
	})
	// The ID of the call that it follows is no setting of the script's.
	if changed = slices.DeleteFunc(changed, func(name string) bool { return name == "follows" }); len(changed) == 0 {
		return "what came before it changed"
	}
	return strings.Join(changed, " and ") + " changed"
}
