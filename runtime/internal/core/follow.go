package core

import (
	"cmp"
	"container/heap"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/reuse"
)

// A call can follow another, and go on from its entries. A session is a chain of such calls. So is an agent that
// uses the script's functions: one part of it ends when the model asks for a function, the script runs that, and
// the next part has the outcome in its request. Order, reuse and reload then need no rules of their own for
// functions: the script gets the parts again and runs the functions again, and another outcome is another key.

// following is the part of an attempt that links calls.
type following struct {
	// byEndID holds the delivered calls that another may follow.
	byEndID map[string]*Call
	// missed holds, by key, the first parts of the agents that must start over after a reuse miss.
	missed map[string][]*replay.Record
}

// link gives a new call the call that it follows, and the part whose function is making it.
func (s *State) link(c *Call) {
	a := s.attempt
	if c.followed = a.byEndID[c.Request.Follows]; c.followed != nil {
		c.Follows, c.Part = c.followed.record.ID, c.Request.Part
	}
	if c.Part {
		c.Phase = c.followed.Phase
	}
	if c.within = a.byEndID[c.withinID]; c.within != nil {
		c.Within = c.within.record.ID
	}
}

// firstPart returns the call with which an agent began.
func (c *Call) firstPart() *Call {
	for c.Part {
		c = c.followed
	}
	return c
}

type tally uint8

// borrowedAround returns the part from another run whose function would have an effect through this call, or nil.
// That run's model asked for the function when it had none.
func (s *State) borrowedAround(c *Call) (borrowed *Call) {
	if !c.Request.HasEffects && (c.Class != effect.Task || c.Op == replay.TimerOp) {
		return nil
	}
	for part := c.within; part != nil; part = part.within {
		if from := part.record.From; from != "" && from != s.ledger.Attempt.Run {
			borrowed = part
		}
	}
	return borrowed
}

// miss ends a call before its effect, so that the script starts the agent over.
func (s *State) miss(c, borrowed *Call) {
	a, first := s.attempt, borrowed.firstPart()
	if first.record.Retired == "" {
		s.retire([]int{first.record.ID}, replay.RedoReason)
		a.missed[first.Key] = append(a.missed[first.Key], first.record)
	}
	// Under its own key, the failure could be served to the call that the agent makes when it has started over.
	c.Key, c.Class, c.Own, c.Why = reuse.Key(effect.KindReuseMiss, nil), effect.File, nil, effect.KindReuseMiss
	c.Request.Once = ""
	result := effect.Result{Failure: &effect.Failure{Kind: effect.KindReuseMiss, Message: borrowed.record.EndID()}}
	c.becomeReady(s.store(c, effect.Event{Result: result}), result)
	heap.Push(&a.results, c)
}

// claimMissed gives an agent that starts over the place of its first try, so that a resume finds the new result.
func (s *State) claimMissed(c *Call) bool {
	missed := s.attempt.missed[c.Key]
	if len(missed) > 0 {
		c.Own, c.Why, s.attempt.missed[c.Key] = missed[0], cmp.Or(c.Why, "its script functions now have effects"), missed[1:]
	}
	return len(missed) > 0
}
