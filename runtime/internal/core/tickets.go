package core

import "github.com/baton/baton/runtime/effect"

// A fan-out may have 100,000 agents that only wait. Each is a ticket until it gets a slot.

// isOrdinary reports whether a call is an agent of the script's that no rule has to look at while it waits.
func (c *Call) isOrdinary() bool {
	return c.Class == effect.Agent && !c.Delegated && c.Tree == "" && c.Kept == nil
}

// pack makes a call a ticket, if the script has more calls than slots.
func (s *State) pack(c *Call) {
	a := s.attempt
	if c.ticket == nil && c.isOrdinary() && a.undelivered > a.Concurrency {
		c.ticket = a.finder.Ticket(c.Call)
	}
	if c.ticket != nil {
		c.Call = c.ticket.Like()
	}
}

// peek gives a packed call its details back until the next [State.pack]. Changes to them are lost.
func (c *Call) peek() {
	if c.ticket != nil && c.Call == c.ticket.Like() {
		c.Call = c.ticket.Call()
	}
}

func (c *Call) unpack() {
	c.peek()
	c.ticket = nil
}

func (s *State) voidTickets() {
	s.firstValid = s.ledger.NextID()
	s.queued = 0
}

// Admitted is a call of a [Queue] that has got its slot. If the reply has Proceed, it goes on as after [Start].
type Admitted struct{ Call *Call }

func (in Admitted) apply(s *State) Reply {
	c := in.Call
	if c.record.ID < s.firstValid {
		return Reply{}
	}
	s.queued--
	s.goLive(c, nil)
	return Reply{Proceed: true}
}
