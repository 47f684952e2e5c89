package core

import (
	"slices"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/batch"
	"github.com/baton/baton/runtime/secret"
)

// Package batch has the rules for batches. These are the rules for the calls that wait for one.

// batching is the part of a live call that has to do with batches.
type batching struct {
	// wantsBatch is set from [WantsBatch] to [LeftBatch], and awaited once there is a request to wait for.
	wantsBatch bool
	awaited    *batch.Request
	// wantsRoom is set from [WantsToPay] to [Reserved].
	wantsRoom bool
	// taken holds the requests of earlier attempts whose outcome the call has had.
	taken []*batch.Request
}

// BatchedBefore returns the latest request of an earlier attempt whose outcome a started call can still get, or nil.
// A key other than "" looks only for that request.
func (s *State) BatchedBefore(c *Call, key string) *batch.Request {
	for request := range s.ledger.BatchedBefore(c.live.record) {
		if key != "" && request.Key != key {
			continue
		}
		if slices.Contains(c.live.taken, request) {
			return nil
		}
		if request.CanBeRejoined() {
			return request
		}
	}
	return nil
}

// countedBefore returns the ID of an earlier attempt's call that the call cap has counted for this one, or 0. A
// kill can cut off all of a run's batched calls at once, and counting them twice could use up the cap.
func (s *State) countedBefore(l *liveCall) int {
	for request := range s.ledger.BatchedBefore(l.record) {
		return request.Call
	}
	return 0
}

// batchedElsewhere refuses a call whose request a run that is being reused has paid for in a batch. Only that run can
// collect the reply.
func (s *State) batchedElsewhere(c *Call) error {
	if s.attempt.finder.Reused == nil || c.Tree != "" || s.BatchedBefore(c, "") != nil {
		return nil
	}
	for _, run := range s.attempt.finder.EarlierRuns() {
		if run.Ledger.AwaitsBatch(c.Key) {
			return effect.Stopf(effect.KindBatch, "run %s has the request of %q in a batch, so it is not sent again. "+
				"First let that run finish, with `baton resume %[1]s`; its answers can then be reused", run.ID, c.Label)
		}
	}
	return nil
}

// AwaitedBy returns the request that [Batched] has just added.
func (s *State) AwaitedBy(c *Call) *batch.Request { return c.live.awaited }

// Batches returns all that the run has submitted.
func (s *State) Batches() []effect.Batch { return s.ledger.Batches.All() }

// ScriptWaits reports whether no call of the script's can start until a live one finishes.
func (s *State) ScriptWaits() bool {
	return s.attempt.waits && len(s.attempt.lookups) == 0 || s.attempt.draining
}

// WantsBatch comes before a call waits for a batch, or for the caps to let it into one. [LeftBatch] must follow.
// The reply may have Retry or Err.
type WantsBatch struct{ Call *Call }

func (in WantsBatch) apply(s *State) Reply {
	l := in.Call.live
	if l.awaitsAdoption() {
		return s.holdDetached(l)
	}
	if s.attempt.leavesBatches {
		s.cancel(l.root())
		return Reply{Err: errCancelled}
	}
	l.wantsBatch = true
	return Reply{}
}

// leaveBatches cancels the calls that wait for a batch, or for room that a batch may hold, which can take a day. The
// batch goes on, and a later attempt's calls rejoin it.
func (s *State) leaveBatches() {
	s.attempt.leavesBatches = true
	waiting, anyOpen := map[*liveCall]bool{}, len(s.ledger.Batches.Open()) > 0
	for _, l := range s.live {
		if l.wantsRoom && anyOpen || l.wantsBatch && (l.awaited == nil || l.awaited.State() != batch.Answered) {
			waiting[l.root()] = true
		}
	}
	s.cancelWhere(func(l *liveCall) bool { return waiting[l] })
}

// Batched is a request that has room under the caps, and goes into the next batch.
type Batched struct {
	Call       *Call
	Key, Model string
	Reserved   effect.Usage
}

func (in Batched) apply(s *State) Reply {
	l := in.Call.live
	s.emit(effect.Event{Type: effect.EventBatched, Call: l.record.ID, CallInfo: effect.CallInfo{Model: in.Model}, Hash: in.Key, Usage: &in.Reserved})
	l.awaited = s.ledger.Batches.LatestOf(l.record.ID)
	return Reply{}
}

// RejoinedBatch is a call that waits for a request of an earlier attempt. No cap refuses it.
type RejoinedBatch struct {
	Call    *Call
	Request *batch.Request
}

func (in RejoinedBatch) apply(s *State) Reply {
	l, request := in.Call.live, in.Request
	if !l.started {
		s.markStarted(l)
	}
	l.awaited = request
	l.taken = append(l.taken, request)
	event := effect.Event{Type: effect.EventRejoined, Call: l.record.ID, Member: request.Member()}
	// The cost of a reply that came before the call was made is on an earlier record.
	if request.State() == batch.Answered && request.ReplyAt < l.record.Queued {
		event.Usage = &request.Used
	}
	s.emit(event)
	return Reply{}
}

// LeftBatch is a call that waits for a batch no longer. WithReply says that it has taken its request's reply.
type LeftBatch struct {
	Call      *Call
	WithReply bool
}

func (in LeftBatch) apply(*State) Reply {
	l := in.Call.live
	if in.WithReply {
		l.addUsage(l.awaited.Used)
	}
	l.wantsBatch = false
	l.awaited = nil
	return Reply{}
}

// BatchEvent is one for [batch.Journal]. A reply's cost goes to the latest call in the place of the one that made the
// request. The reply has SyncTo.
type BatchEvent struct{ Event effect.Event }

func (in BatchEvent) apply(s *State) Reply {
	if maker := s.ledger.Record(in.Event.Call); maker != nil {
		in.Event.Call = maker.Latest().ID
		in.Event.Role = maker.Latest().Role
	}
	offset := s.emit(in.Event)
	if s.attempt.leavesBatches && len(in.Event.Calls) > 0 {
		s.leaveBatches()
	}
	return Reply{SyncTo: offset}
}

// Reopened lets a run's batches be changed and collected outside any attempt.
type Reopened struct{ Secrets *secret.Set }

func (in Reopened) apply(s *State) Reply {
	if s.attempt == nil {
		s.attempt = &attempt{Settings: Settings{Secrets: in.Secrets}, noticed: map[string]bool{}}
	}
	return Reply{}
}
