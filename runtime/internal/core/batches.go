package core

import (
	"encoding/json"
	"slices"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/secret"
)

// A batch belongs to the run, and not to a call or an attempt. Its replies are journalled when it ends, whether or not
// a call is waiting, and a call finds its own by the key of the request.

// batching is the part of a live call that has to do with batches.
type batching struct {
	// wantsBatch is set from [WantsBatch] to [LeftBatch], and awaited once there is a request to wait for.
	wantsBatch bool
	awaited    *replay.BatchRequest
	// taken holds the requests of earlier attempts whose outcome the call has had.
	taken []*replay.BatchRequest
}

// BatchedBefore returns the latest request of an earlier attempt that a started call can still get a reply to, or
// nil. A key other than "" looks only for that request. hasError says that the runner holds a request's error.
func (s *State) BatchedBefore(c *Call, key string, hasError func(*replay.BatchRequest) bool) *replay.BatchRequest {
	for request := range c.live.record.BatchedBefore {
		if key != "" && request.Key != key {
			continue
		}
		if slices.Contains(c.live.taken, request) {
			return nil
		}
		if request.Reply != 0 || request.Open() || hasError(request) {
			return request
		}
	}
	return nil
}

// countedBefore returns the ID of an earlier attempt's call that the call cap has counted for this one, or 0. A
// kill can cut off all of a run's batched calls at once, and counting them twice could use up the cap.
func (l *liveCall) countedBefore() int {
	for request := range l.record.BatchedBefore {
		return request.Record.ID
	}
	return 0
}

// LastBatched returns the request that [Batched] has just added.
func (s *State) LastBatched(c *Call) *replay.BatchRequest { return c.live.record.LastBatched() }

// Batches returns all that the run has submitted.
func (s *State) Batches() []*replay.Batch { return s.ledger.Batches }

// OpenBatches returns those that have not been collected.
func (s *State) OpenBatches() []*replay.Batch { return s.ledger.OpenBatches() }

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

// leaveBatches cancels the calls that wait for a batch, which may take a day. The batch goes on, and a later
// attempt's calls rejoin it.
func (s *State) leaveBatches() {
	s.attempt.leavesBatches = true
	waiting := map[*liveCall]bool{}
	for _, l := range s.live {
		if l.wantsBatch && (l.awaited == nil || l.awaited.Reply == 0) {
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
	l.awaited = l.record.LastBatched()
	return Reply{}
}

// RejoinedBatch is a call that waits for a request of an earlier attempt. No cap refuses it.
type RejoinedBatch struct {
	Call    *Call
	Request *replay.BatchRequest
}

func (in RejoinedBatch) apply(s *State) Reply {
	l, request := in.Call.live, in.Request
	if !l.started {
		s.markStarted(l)
	}
	l.awaited, l.taken = request, append(l.taken, request)
	event := effect.Event{Type: effect.EventRejoined, Call: l.record.ID, Member: memberOf(request)}
	// The cost of a reply that came before the call was made is on an earlier record.
	if request.Reply != 0 && request.Reply < l.record.Queued {
		event.Usage = &request.Used
	}
	s.emit(event)
	return Reply{}
}

func memberOf(request *replay.BatchRequest) *effect.BatchMember {
	return &effect.BatchMember{Batch: request.Batch.Number, Index: request.Index}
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
	l.wantsBatch, l.awaited = false, nil
	return Reply{}
}

// BatchChanged is a batch's new state, or a new batch with its Members. The reply has SyncTo.
type BatchChanged struct {
	Batch   effect.Batch
	Members []*replay.BatchRequest
}

func (in BatchChanged) apply(s *State) Reply {
	event := effect.Event{Type: effect.EventBatch, Batch: &in.Batch}
	for _, request := range in.Members {
		event.Calls = append(event.Calls, request.Record.ID)
	}
	return Reply{SyncTo: s.emit(event)}
}

// BatchReplied is a reply that has been paid for. One event holds the reply and its cost, so that a kill can
// neither lose the cost nor have it counted twice.
type BatchReplied struct {
	Request *replay.BatchRequest
	Value   json.RawMessage
	Usage   effect.Usage
}

func (in BatchReplied) apply(s *State) Reply {
	payer := in.Request.Payer()
	s.emit(effect.Event{
		Type: effect.EventSpent, Call: payer.ID, CallInfo: effect.CallInfo{Role: payer.Role}, Usage: &in.Usage,
		Member: memberOf(in.Request), Result: effect.Result{Value: in.Value},
	})
	return Reply{}
}

// Reopened lets a run's batches be changed and collected outside any attempt.
type Reopened struct{ Secrets *secret.Set }

func (in Reopened) apply(s *State) Reply {
	if s.attempt == nil {
		s.attempt = &attempt{Settings: Settings{Secrets: in.Secrets}, noticed: map[string]bool{}}
	}
	return Reply{}
}
