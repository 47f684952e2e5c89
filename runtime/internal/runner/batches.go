package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/core"
	"github.com/baton/baton/runtime/internal/replay"
)

// batches holds a run's requests that are in a batch, or are about to be. gather.go makes batches of them, and
// followbatch.go sees each to its end.
type batches struct {
	run *Run
	// reserving counts the requests that are waiting for room under the caps.
	reserving  atomic.Int64
	goroutines sync.WaitGroup

	// The run's lock guards the rest.
	service effect.Batches
	// ctx lasts from start to stop.
	ctx      context.Context //nolint:containedctx // Batches are begun by calls, and outlast them.
	cancel   context.CancelFunc
	requests map[*replay.BatchRequest]*batchRequest
	gathering
	// collecting counts the batches that are being read, and waking the requests that have that mark.
	collecting, waking int
	// lost counts the submissions in a row that failed and never arrived.
	lost int
}

// A batchRequest holds room under the caps until its batch has ended, whether or not a call is waiting for it.
type batchRequest struct {
	effect.BatchRequest
	record  *replay.BatchRequest
	release func(used effect.Usage)
	// awaited says that a call is waiting, and waking that it has its outcome and has yet to get its slot back.
	awaited, waking bool
	// ended is closed once the outcome is known: err, or else a reply. The journal has that, and value may.
	ended chan struct{}
	value json.RawMessage
	err   error
}

func (b *batches) use(f func(*core.State)) {
	b.run.locked(func(s *core.State) []core.Action {
		f(s)
		return nil
	})
}

func (b *batches) add(record *replay.BatchRequest, release func(effect.Usage)) *batchRequest {
	if b.requests == nil {
		b.requests = map[*replay.BatchRequest]*batchRequest{}
	}
	b.requests[record] = &batchRequest{record: record, release: release, ended: make(chan struct{})}
	return b.requests[record]
}

// leave ends a call's wait. A request that has not been submitted goes with it.
func (b *batches) leave(request *batchRequest, withOutcome bool) {
	if request.waking {
		b.waking--
	}
	request.awaited, request.waking = false, false
	if request.record.Batch == nil {
		request.release(effect.Usage{})
	}
	if withOutcome || request.record.Batch == nil {
		delete(b.requests, request.record)
	}
}

// start reserves again what the run's open batches can still use, and follows them. service may be nil.
func (b *batches) start(service effect.Batches) {
	r := b.run
	b.use(func(s *core.State) {
		b.service, b.lost, b.gathering = service, 0, gathering{}
		b.ctx, b.cancel = context.WithCancel(context.Background())
		for _, batch := range s.OpenBatches() {
			for _, record := range batch.Members {
				if record.Open() && b.requests[record] == nil {
					b.add(record, r.meter.hold(r.poolMeter, nil, record.Reserved))
				}
			}
			// A display has seen only this attempt's events.
			r.applyLocked(s, core.BatchChanged{Batch: batch.Batch})
			if service != nil {
				b.follow(batch, nil)
			}
		}
	})
}

// stop leaves the open batches to their providers.
func (b *batches) stop() {
	b.use(func(*core.State) { b.cancel() })
	b.goroutines.Wait()
	b.dropEnded()
}

// dropEnded keeps an error that no call has taken from reaching a later attempt, which should try for itself.
func (b *batches) dropEnded() {
	b.use(func(*core.State) {
		b.settle()
		maps.DeleteFunc(b.requests, func(record *replay.BatchRequest, _ *batchRequest) bool { return !record.Open() })
	})
}

// close counts the most that the open batches can use as spent, so that the other runs of a pool neither take
// that room nor wait for it.
func (b *batches) close() {
	b.use(func(*core.State) {
		for record, request := range b.requests {
			request.release(record.Reserved)
		}
		b.requests = nil
	})
}

// cancelUnwanted ends the batches of a script that has returned without them.
func (b *batches) cancelUnwanted(ctx context.Context) {
	// OpenAI may take ten minutes, for which the result should not wait.
	const patience = 30 * time.Second
	if b.service == nil || len(query(b.run, (*core.State).OpenBatches)) == 0 {
		return
	}
	b.run.apply(core.Noticed{Text: "the script does not need what is still in its batches, so they are cancelled"})
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := b.cancelAll(ctx, b.service); err != nil && ctx.Err() == nil {
		b.run.apply(core.Noticed{Text: err.Error()})
	}
}

func (b *batches) cancelAll(ctx context.Context, service effect.Batches) error {
	var followers []*follower
	b.use(func(s *core.State) {
		for _, batch := range s.OpenBatches() {
			followers = append(followers, &follower{batches: b, service: service, batch: batch.Batch, members: batch.Members, cancels: true})
		}
	})
	errs := make([]error, len(followers))
	var group sync.WaitGroup
	for i, f := range followers {
		group.Go(func() { errs[i] = f.follow(ctx, nil) })
	}
	group.Wait()
	b.dropEnded()
	return cmp.Or(context.Cause(ctx), errors.Join(errs...))
}

// Batches returns all that the run has submitted.
func (r *Run) Batches() (all []effect.Batch) {
	r.batches.use(func(s *core.State) {
		for _, batch := range s.Batches() {
			all = append(all, batch.Batch)
		}
	})
	return all
}

// CancelBatches cancels the open batches, and collects what they have finished. No attempt may be going.
func (r *Run) CancelBatches(ctx context.Context, engine *Engine) error {
	if engine.Globals.Batches == nil {
		return errors.New("this engine cannot reach a batch API")
	}
	r.apply(core.Reopened{Secrets: engine.Secrets})
	r.batches.use(func(*core.State) { r.log.onEvent = engine.OnEvent })
	return r.batches.cancelAll(ctx, engine.Globals.Batches)
}

// ResolveBatch gives an open batch the ID that a person has found for it. An empty ID gives the batch up.
func (r *Run) ResolveBatch(number int, id string) error {
	all := r.Batches()
	at := slices.IndexFunc(all, func(batch effect.Batch) bool { return batch.Number == number && batch.Open() })
	if at < 0 {
		return fmt.Errorf("run %s has no open batch %d; `baton batch list %[1]s` lists its batches", r.ID(), number)
	}
	batch := all[at]
	if batch.State = effect.BatchDropped; id != "" {
		batch.State, batch.ID = effect.BatchSubmitted, id
	}
	r.apply(core.Reopened{})
	return r.sync(max(r.apply(core.BatchChanged{Batch: batch}).SyncTo, 1)) // Without an offset, this still finds the journal's error.
}
