package runner

import (
	"context"
	"encoding/json"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/batch"
	"github.com/baton/baton/runtime/internal/core"
)

var _ effect.BatchHost = (*callHost)(nil)

// A batchWait is a call's wait for the outcome of a request.
type batchWait struct {
	request *batch.Request
	resumed chan batch.Resume
}

func (b *batches) newWait(request *batch.Request) *batchWait {
	b.waiters[request] = make(chan batch.Resume, 1)
	return &batchWait{request, b.waiters[request]}
}

func (h *callHost) Batched(key string) (model string) {
	return query(h.run, func(s *core.State) string {
		if request := s.BatchedBefore(h.work.call, key); request != nil {
			return request.Model
		}
		return ""
	})
}

func (h *callHost) Batch(ctx context.Context, wanted effect.BatchRequest) (value json.RawMessage, err error) {
	r, c := h.run, h.work.call
	for reply := (core.Reply{Retry: true}); reply.Retry; {
		if err := r.awaitAdoption(ctx, c); err != nil {
			return nil, err
		}
		reply = h.ask(core.WantsBatch{Call: c})
		if reply.Err != nil {
			return nil, reply.Err
		}
	}
	defer func() { r.apply(core.LeftBatch{Call: c, WithReply: err == nil}) }()

	outcome, err := h.awaitOutcome(ctx, wanted)
	if err != nil {
		return nil, err
	}
	if outcome.Err != nil || outcome.Value != nil {
		return outcome.Value, outcome.Err
	}
	event, err := r.log.At(outcome.Request.ReplyAt)
	return event.Value, err
}

// awaitOutcome frees the call's slot until its request has an outcome.
func (h *callHost) awaitOutcome(ctx context.Context, wanted effect.BatchRequest) (outcome batch.Resume, err error) {
	b := h.run.batches
	wait := h.rejoinBatch(wanted.Key)
	h.idle(func() {
		if wait == nil {
			wait, err = h.joinBatch(ctx, wanted)
		}
		if err != nil {
			return
		}
		select {
		case outcome = <-wait.resumed:
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	})
	if wait != nil {
		b.use(func(*core.State) {
			b.applyLocked(batch.Left{Request: wait.request, WithOutcome: err == nil})
			delete(b.waiters, wait.request)
		})
	}
	return outcome, err
}

// rejoinBatch waits for the request with a key that an earlier attempt sent. It returns nil if there is none.
func (h *callHost) rejoinBatch(key string) (wait *batchWait) {
	r, b, share := h.run, h.run.batches, h.share()
	b.use(func(s *core.State) {
		request := s.BatchedBefore(h.work.call, key)
		if request == nil {
			return
		}
		r.applyLocked(s, core.RejoinedBatch{Call: h.work.call, Request: request})
		// The run's own caps have counted the request since the attempt began, but not the call's share.
		if request.State() == batch.Submitted {
			release := b.rooms[request]
			b.rooms[request] = r.meter.hold(r.poolMeter, share, request.Reserved)
			release(effect.Usage{})
		} else {
			r.meter.charge(share, 0, request.Used)
		}
		wait = b.newWait(request)
		b.applyLocked(batch.Rejoined{Request: request})
	})
	return wait
}

// joinBatch waits for room under the caps, and adds a request to those for the next batch.
func (h *callHost) joinBatch(ctx context.Context, wanted effect.BatchRequest) (wait *batchWait, err error) {
	r, b := h.run, h.run.batches
	b.reserving.Add(1)
	defer b.reserving.Add(-1)
	var reserved effect.Usage
	release, err := h.reserve(ctx, func() effect.Usage {
		reserved = wanted.MaxUsage()
		return reserved
	})
	if err != nil {
		return nil, err
	}
	b.use(func(s *core.State) {
		r.applyLocked(s, core.Batched{Call: h.work.call, Key: wanted.Key, Model: wanted.Model, Reserved: reserved})
		wait = b.newWait(s.AwaitedBy(h.work.call))
		b.rooms[wait.request] = release
		b.applyLocked(batch.Joined{Request: wait.request, Wanted: wanted})
	})
	if wanted.Joined != nil {
		wanted.Joined()
	}
	return wait, nil
}
