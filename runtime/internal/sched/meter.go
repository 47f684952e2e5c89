package sched

import "github.com/baton/baton/runtime/effect"

// A Meter admits paid requests. It lets one start only while all that is spent, plus the most that those in
// flight can spend, is under every cap, so a cap is passed by one request at most.
type Meter struct {
	run Budget
	// priorityWaiters counts the waiting tickets that new calls must let go first.
	priorityWaiters int
}

// A Ticket is one paid request, from asking for room until it is released.
type Ticket struct {
	// Share is the nearest withLimits around the call, or nil.
	Share *Budget
	// NewCall says that this is its call's first request.
	NewCall bool
	// MaxUsage is the most that the request can use.
	MaxUsage effect.Usage

	hasPriority bool
}

// A Decision is a meter's answer to a ticket.
type Decision int

// The decisions.
const (
	// Granted holds room for the ticket until [Meter.Release] or [Meter.Refund].
	Granted Decision = iota
	// Waiting means: ask again when the meter has changed, or call [Meter.Withdraw].
	Waiting
	// Refused means that a cap is used up.
	Refused
)

// Begin sets the run's caps for an attempt, and the calls that already count against them.
func (m *Meter) Begin(limits effect.Limits, calls int) { m.run.limits, m.run.calls = limits, calls }

// Ask decides on a ticket. The error of a refusal is an [effect.Failure] for a share, and an [effect.Stop] for the run.
func (m *Meter) Ask(ticket *Ticket) (Decision, error) {
	m.Withdraw(ticket)
	var full *Budget
	for budget := range m.chain(ticket.Share) {
		switch limit, flag := budget.reached(budget.spent, ticket.NewCall); {
		case limit != "" && budget == &m.run:
			return Refused, effect.Stopf(effect.KindLimit, capReached+"%s; to go on, resume it with a higher one, such as %s", limit, flag)
		case limit != "":
			return Refused, shareUsedUp(limit)
		}
		if limit, _ := budget.reached(budget.spent.Plus(budget.held), false); limit != "" && full == nil {
			full = budget
		}
	}
	// Calls that have been paid for in part go first, so that a cap leaves as few of them half done as it can.
	if full != nil || ticket.NewCall && m.priorityWaiters > 0 {
		if ticket.hasPriority = !ticket.NewCall && full == &m.run; ticket.hasPriority {
			m.priorityWaiters++
		}
		return Waiting, nil
	}
	m.Hold(ticket)
	return Granted, nil
}

// Hold grants a ticket whatever the caps say. It is for a request that an earlier attempt has sent.
func (m *Meter) Hold(ticket *Ticket) {
	for budget := range m.chain(ticket.Share) {
		budget.held = budget.held.Plus(ticket.MaxUsage)
		budget.inFlight++
		if ticket.NewCall {
			budget.calls++
		}
	}
}

// Withdraw ends a ticket's wait.
func (m *Meter) Withdraw(ticket *Ticket) {
	if ticket.hasPriority {
		ticket.hasPriority = false
		m.priorityWaiters--
	}
}

// Release replaces the room that a granted ticket holds with what its request used.
func (m *Meter) Release(ticket *Ticket, used effect.Usage) {
	held := ticket.MaxUsage
	for budget := range m.chain(ticket.Share) {
		budget.spent = budget.spent.Plus(used)
		budget.held = budget.held.Plus(effect.Usage{Input: -held.Input, Output: -held.Output, Cost: -held.Cost})
		// Subtracting costs leaves rounding errors, which could keep a request waiting for nothing.
		if budget.inFlight--; budget.inFlight == 0 {
			budget.held = effect.Usage{}
		}
	}
}

// Refund releases a granted ticket whose request was never sent, and does not count its call.
func (m *Meter) Refund(ticket *Ticket) {
	m.Release(ticket, effect.Usage{})
	if ticket.NewCall {
		for budget := range m.chain(ticket.Share) {
			budget.calls--
		}
	}
}

// Spend counts usage that has already happened, in an earlier process or on a worker, whatever the caps say.
func (m *Meter) Spend(share *Budget, used effect.Usage) {
	for budget := range m.chain(share) {
		budget.spent = budget.spent.Plus(used)
	}
}

// Charge counts an earlier attempt's work against a share, so that the share runs out where it did the first
// time. The run's own budget has counted that work already.
func (m *Meter) Charge(share *Budget, calls int, used effect.Usage) {
	for ; share != nil; share = share.parent {
		share.calls += calls
		share.spent = share.spent.Plus(used)
	}
}

// Room returns the tokens and cost that a share's calls can still use. A cap that is used up leaves the
// least that there is, since zero means no cap.
func (m *Meter) Room(share *Budget) effect.Limits {
	return m.left(share, func(budget *Budget) effect.Usage { return budget.spent })
}

// Free is [Meter.Room] less what the requests in flight can use.
func (m *Meter) Free(share *Budget) effect.Limits {
	return m.left(share, func(budget *Budget) effect.Usage { return budget.spent.Plus(budget.held) })
}

func (m *Meter) left(share *Budget, taken func(*Budget) effect.Usage) (room effect.Limits) {
	for budget := range m.chain(share) {
		if caps := budget.limits; caps.Tokens > 0 {
			room = room.Lower(effect.Limits{Tokens: max(caps.Tokens-taken(budget).Tokens(), 1)})
		}
		if caps := budget.limits; caps.Cost > 0 {
			room = room.Lower(effect.Limits{Cost: max(caps.Cost-taken(budget).Cost-costSlack, costSlack)})
		}
	}
	return room
}

// Reached names the cap that leaves no room for a new call, if any, and the flag that sets it.
func (m *Meter) Reached() (limit, flag string) { return m.run.reached(m.run.spent, true) }

// chain visits a share, the shares around it, and last the run's budget.
func (m *Meter) chain(share *Budget) func(yield func(*Budget) bool) {
	return func(yield func(*Budget) bool) {
		for budget := share; budget != nil; budget = budget.parent {
			if !yield(budget) {
				return
			}
		}
		yield(&m.run)
	}
}
