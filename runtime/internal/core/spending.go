package core

import "github.com/baton/baton/runtime/effect"

// WantsToPay comes before a call asks the caps for room. The reply has Err, or else Proceed if the request
// would be an agent's first, which counts against the call cap.
type WantsToPay struct{ Call *Call }

func (in WantsToPay) apply(s *State) Reply {
	l := in.Call.live
	l.wantsRoom = true
	if s.attempt.leavesBatches {
		s.leaveBatches()
	}
	return Reply{Err: s.refusal(l), Proceed: !l.started && l.isNewCall() && s.countedBefore(l) == 0}
}

// isNewCall reports whether a call is an agent that neither goes on from another nor is a later part of one.
func (l *liveCall) isNewCall() bool {
	c := l.performer
	return c.Class == effect.Agent && !c.Part && !c.GoesOn()
}

func (l *liveCall) addUsage(used effect.Usage) {
	l.usage, l.sinceEntry.usage = l.usage.Plus(used), l.sinceEntry.usage.Plus(used)
}

// Reserved is a call that has been given room under the caps. If the reply has Err, it must give the room back.
type Reserved struct{ Call *Call }

func (in Reserved) apply(s *State) Reply {
	in.Call.live.wantsRoom = false
	// A cap that later calls ran into does not take back the room that this one was given.
	if s.attempt.halted {
		return Reply{Err: s.attempt.stop}
	}
	if l := in.Call.live; !l.started {
		s.markStarted(l)
	}
	return Reply{}
}

// Sending is the estimated input of a request that is about to go out. [Spent] must follow.
type Sending struct {
	Call  *Call
	Input effect.Usage
}

func (in Sending) apply(s *State) Reply {
	s.emit(effect.Event{Type: effect.EventReserved, Call: in.Call.live.record.ID, Usage: &in.Input})
	return Reply{}
}

// Sent is the text of a request that a call sends to a server.
type Sent struct {
	Call *Call
	Text string
}

func (in Sent) apply(s *State) Reply {
	s.emit(effect.Event{Type: effect.EventSent, Call: in.Call.live.record.ID, CallInfo: effect.CallInfo{Follows: in.Call.Follows}, Text: in.Text})
	return Reply{}
}

// Spent is what one request of a call has used.
type Spent struct {
	Call  *Call
	Usage effect.Usage
}

func (in Spent) apply(s *State) Reply {
	l := in.Call.live
	l.addUsage(in.Usage)
	if _, wasSent := s.ledger.InFlight[l.record.ID]; wasSent || in.Usage != (effect.Usage{}) {
		s.emit(effect.Event{Type: effect.EventSpent, Call: l.record.ID, Usage: &in.Usage})
	}
	return Reply{}
}

// Rejoined is an agent whose work an earlier attempt has sent to a worker already. No cap refuses it, and the
// run does not count it as another call.
type Rejoined struct{ Call *Call }

func (in Rejoined) apply(s *State) Reply {
	if l := in.Call.live; !l.started {
		// The entries that the call has started with are counted already.
		counted := l.usage
		l.started, l.usage = true, l.record.Spent
		charge := Charge{l.owner, 1, l.record.Spent.Minus(counted)}
		if l.owner.GoesOn() || l.owner.Part {
			charge.Calls = 0
		}
		s.do(charge)
		s.emit(effect.Event{Type: effect.EventStarted, Call: l.record.ID, Replaces: l.record.Origin})
	}
	return Reply{}
}

// Remaining is [replay.Ledger.Remaining] for the attempt.
func (s *State) Remaining() (calls int, usage effect.Usage) {
	waiting := len(s.attempt.lookups)
	for _, c := range s.attempt.toStart {
		if c.Class == effect.Agent {
			waiting++
		}
	}
	return s.ledger.Remaining(waiting)
}
