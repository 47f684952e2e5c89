package reuse

import (
	"slices"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// A call can follow another, and go on from its entries. A session is a chain of such calls. So is an agent that
// uses the script's functions: one part of it ends when the model asks for a function, the script runs that, and
// the next part has the outcome in its request. Order, reuse and reload then need no rules of their own for
// functions: the script gets the parts again and runs the functions again, and another outcome is another key.

// Link gives a new call the call that it follows, and the part whose function is making it. within is that part's
// [effect.Entry.ID].
func (f *Finder) Link(c *Call, within string) {
	if followed := f.Own.Ledger.DeliveredWithEnd(c.Request.Follows); followed != nil {
		c.Follows, c.Part = followed.ID, c.Request.Part
		if c.Part {
			c.Phase = followed.Phase
		}
	}
	if part := f.Own.Ledger.DeliveredWithEnd(within); part != nil {
		c.Within = part.ID
	}
}

// BorrowedAround returns the part from another run whose function would have an effect through this call, or nil.
// That run's model asked for the function when it had none.
func (f *Finder) BorrowedAround(c *Call) (borrowed *replay.Record) {
	if !c.Request.HasEffects && (c.Class != effect.Task || c.Op == replay.TimerOp) {
		return nil
	}
	ledger := f.Own.Ledger
	for part := ledger.Record(c.Within); part != nil; part = ledger.Record(part.Within) {
		if part.From != "" && part.From != f.Own.ID {
			borrowed = part
		}
	}
	return borrowed
}

// Miss turns a call into the failure that makes the script start a borrowed agent over. It returns that failure, and
// the ID of the agent's first part if that has yet to be retired.
func (f *Finder) Miss(c *Call, borrowed *replay.Record) (result effect.Result, retire []int) {
	first := borrowed
	for first.Part {
		first = f.Own.Ledger.Record(first.Follows)
	}
	if first.Retired == "" {
		retire = []int{first.ID}
		f.missed = append(f.missed, first)
	}
	// Under its own key, the failure could be served to the call that the agent makes when it has started over.
	c.Key, c.Class = Key(effect.KindReuseMiss, nil), effect.File
	c.Own, c.Why = nil, effect.KindReuseMiss
	c.Request.Once = ""
	return effect.Result{Failure: &effect.Failure{Kind: effect.KindReuseMiss, Message: borrowed.EndID()}}, retire
}

// ClaimMissed gives an agent that starts over the place of its first try, so that a resume finds the new result. It
// reports whether the call is one.
func (f *Finder) ClaimMissed(c *Call) bool {
	at := slices.IndexFunc(f.missed, func(first *replay.Record) bool { return first.Key == c.Key })
	if at >= 0 {
		c.Own, c.Why = f.missed[at], "its script functions now have effects"
		f.missed = slices.Delete(f.missed, at, at+1)
	}
	return at >= 0
}
