package runner

import (
	"context"
	"encoding/json"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/core"
	"github.com/baton/baton/runtime/internal/replay"
)

var _ effect.BatchHost = (*callHost)(nil)

func (h *callHost) Batched(key string) (model string) {
	return query(h.run, func(s *core.State) string {
		if record := s.BatchedBefore(h.work.call, key, h.run.batches.hasError); record != nil {
			return record.Model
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
		if reply = h.ask(core.WantsBatch{Call: c}); reply.Err != nil {
			return nil, reply.Err
		}
	}
	defer func() { r.apply(core.LeftBatch{Call: c, WithReply: err == nil}) }()

	request := h.rejoinBatch(wanted.Key)
	h.idle(func() {
		if request == nil {
			request, err = h.joinBatch(ctx, wanted)
		}
		if err == nil {
			select {
			case <-request.ended:
			case <-ctx.Done():
				err = context.Cause(ctx)
			}
		}
	})
	if request == nil {
		return nil, err
	}
	var reply int64
	r.batches.use(func(*core.State) {
		if r.batches.leave(request, err == nil); err == nil {
			value, reply, err = request.value, request.record.Reply, request.err
		}
	})
	if err != nil || value != nil {
		return value, err
	}
	event, err := r.log.At(reply)
	return event.Value, err
}

// rejoinBatch returns the request with a key that an earlier attempt sent, or nil.
func (h *callHost) rejoinBatch(key string) (request *batchRequest) {
	r, b, share := h.run, &h.run.batches, h.share()
	b.use(func(s *core.State) {
		record := s.BatchedBefore(h.work.call, key, b.hasError)
		if record == nil {
			return
		}
		r.applyLocked(s, core.RejoinedBatch{Call: h.work.call, Request: record})
		if request = b.requests[record]; request == nil {
			request = &batchRequest{record: record, ended: make(chan struct{})}
			close(request.ended)
		}
		// The run's own caps have counted the request since the attempt began, but not the call's share.
		if !record.Open() {
			r.meter.charge(share, 0, record.Used)
			return
		}
		earlier := request.release
		request.release, request.awaited = r.meter.hold(r.poolMeter, share, record.Reserved), true
		earlier(effect.Usage{})
	})
	return request
}

// joinBatch waits for room under the caps, and adds a request to those for the next batch.
func (h *callHost) joinBatch(ctx context.Context, wanted effect.BatchRequest) (request *batchRequest, err error) {
	r, b := h.run, &h.run.batches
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
		request = b.add(s.LastBatched(h.work.call), release)
		request.BatchRequest, request.awaited = wanted, true
		b.gather(request)
	})
	if wanted.Joined != nil {
		wanted.Joined()
	}
	return request, nil
}

func (b *batches) hasError(record *replay.BatchRequest) bool {
	return b.requests[record] != nil && b.requests[record].err != nil
}
