package core

import (
	"cmp"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// adoption is the part of an attempt that takes over the calls which a reload left running.
type adoption struct {
	// firstLiveCallsEndID is above the IDs of the first calls that the attempt started. It is 0 until then.
	firstLiveCallsEndID int
	// adoptionOver says that every detached call has been adopted or cancelled.
	adoptionOver bool
	// draining says that the attempt has failed or stopped, so it will adopt nothing more.
	draining bool
}

// Reloaded winds an attempt down for a newer one. The calls that are being paid for go on, detached, and the
// rest are cancelled. Wait until [State.ReadyForReload].
type Reloaded struct{}

func (Reloaded) apply(s *State) Reply {
	s.attempt.draining = false
	s.leaveBatches()
	s.cancelUnpaid()
	s.cancelWhere(func(l *liveCall) bool {
		root := l.root()
		return !root.writing && !s.trees.MayDetach(root.owner.Call, root.record)
	})
	writing := 0
	for _, l := range s.live {
		if l.supervisor == nil && l.owner.status == Running {
			l.owner.moveTo(Detached)
			l.wasDetached = true
		}
		if l.supervisor == nil && l.writing {
			writing++
		}
	}
	s.noticeCount("waiting for %s to finish writing", writing)
	return Reply{}
}

// ReadyForReload reports whether the next attempt may begin. It must not check files that are being written.
func (s *State) ReadyForReload() bool {
	for _, l := range s.live {
		if l.writing || l.root().cancelled {
			return false
		}
	}
	return true
}

func (l *liveCall) isDetached() bool { return l.root().owner.status == Detached }

// awaitsAdoption reports whether a call must wait before it writes or delegates, since the new script may not
// want that done. Do not block a call that is already writing: the reload is waiting for it, so both would hang.
func (l *liveCall) awaitsAdoption() bool { return l.isDetached() && !l.root().writing }

// AwaitsAdoption reports whether [WantsWrite] and [Delegated] would be told to retry.
func (s *State) AwaitsAdoption(c *Call) bool { return c.live.awaitsAdoption() && !s.attempt.draining }

// holdDetached answers a detached call that wants to write or delegate. An attempt that is draining waits for the
// call and will never adopt it, so then the call is cancelled, or both would hang.
func (s *State) holdDetached(l *liveCall) Reply {
	if !s.attempt.draining {
		return Reply{Retry: true}
	}
	s.cancel(l.root())
	return Reply{Err: errCancelled}
}

// canAdopt reports whether an earlier attempt has started work for a call that is still going on.
func (s *State) canAdopt(c *Call) bool {
	return c.Own != nil && s.isLive(c.Own) && s.live[c.Own.ID].owner.status == Detached
}

func (s *State) isLive(record *replay.Record) bool {
	l := s.live[record.ID]
	return l != nil && !l.cancelled
}

func (s *State) adopt(c *Call) {
	l := s.live[c.Own.ID]
	l.owner.moveTo(Done)
	c.moveTo(Running)
	l.owner, c.live = c, l
	s.trees.Adopted(c.Call)
	s.emit(effect.Event{Type: effect.EventAdopted, Call: l.record.ID, CallInfo: c.CallInfo})
	s.do(Wake{})
}

// cancelUnwanted cancels the detached calls that the script has not asked for, once it has got as far as it can
// without slow work. A detached call that came after one which is running again may still be asked for, so it
// is kept until the attempt's first live calls have finished, unless it holds a slot that they need.
func (s *State) cancelUnwanted() {
	a := s.attempt
	if a.adoptionOver {
		return
	}
	endID := cmp.Or(a.firstLiveCallsEndID, s.ledger.NextID())
	firstAreRunning := s.queued > 0
	for _, l := range s.live {
		if l.owner.isBrief() {
			return
		}
		firstAreRunning = firstAreRunning || l.supervisor == nil && !l.wasDetached && l.owner.Op != replay.TimerOp && l.record.ID < endID
	}
	a.firstLiveCallsEndID = endID
	a.adoptionOver = !firstAreRunning || len(s.live)+s.queued > a.Concurrency
	s.cancelWhere(func(l *liveCall) bool {
		return l.owner.status == Detached && (a.adoptionOver || s.ledger.Passed(l.record.After))
	})
}

// isBrief reports whether a call will be over in a moment: a file operation, or a timer of a second at most.
func (c *Call) isBrief() bool {
	return c.Class == effect.File || c.Op == replay.TimerOp && c.Delay() <= time.Second
}
