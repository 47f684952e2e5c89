package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/batch"
	"github.com/baton/baton/runtime/internal/core"
)

// batches does what a [batch.Machine] decides, and is its [batch.Journal].
type batches struct {
	run *Run
	// reserving counts the requests that are waiting for room under the caps.
	reserving atomic.Int64

	// The run's lock guards the rest.
	machine *batch.Machine
	session *batchSession
	// rooms has the function that releases each request's room, and waiters the channel of each waiting call.
	rooms   map[*batch.Request]func(used effect.Usage)
	waiters map[*batch.Request]chan batch.Resume
}

// A batchSession does the machine's work that takes time, from [batch.Began] to [batch.Stopped].
type batchSession struct {
	service    effect.Batches
	ctx        context.Context //nolint:containedctx // Batches are begun by calls, and outlast them.
	cancel     context.CancelFunc
	goroutines sync.WaitGroup
	// gaveUp is called with the run's lock held.
	gaveUp func(error)
}

func newBatches(r *Run, ledger *batch.Ledger) *batches {
	b := &batches{run: r, rooms: map[*batch.Request]func(effect.Usage){}, waiters: map[*batch.Request]chan batch.Resume{}}
	b.machine = batch.New(ledger, b)
	return b
}

func (b *batches) Record(event effect.Event) int64 {
	return b.run.applyLocked(b.run.state, core.BatchEvent{Event: event}).SyncTo
}

func (b *batches) Notice(text string) { b.run.applyLocked(b.run.state, core.Noticed{Text: text}) }

func (b *batches) use(f func(*core.State)) {
	b.run.locked(func(s *core.State) []core.Action {
		f(s)
		return nil
	})
}

func (b *batches) apply(input batch.Input) { b.use(func(*core.State) { b.applyLocked(input) }) }

func (b *batches) applyLocked(input batch.Input) {
	r, session := b.run, b.session
	for _, action := range b.machine.Apply(time.Now(), input) {
		switch action := action.(type) {
		case batch.Hold:
			b.rooms[action.Request] = r.meter.hold(r.poolMeter, nil, action.Request.Reserved)
		case batch.Release:
			b.rooms[action.Request](action.Used)
			delete(b.rooms, action.Request)
		case batch.Resume:
			b.waiters[action.Request] <- action
		case batch.GiveUp:
			session.gaveUp(action.Err)
		case batch.SetTimer:
			session.goroutines.Go(func() { b.tick(session.ctx, action.After) })
		case batch.Ask:
			session.goroutines.Go(func() { b.ask(session.ctx, session.service, action) })
		}
	}
}

func (b *batches) tick(ctx context.Context, after time.Duration) {
	if sleep(ctx, after) != nil {
		return
	}
	b.use(func(s *core.State) {
		r, heldBack := b.run, b.reserving.Load()
		// An ordinary request keeps its slot while it waits for the caps, perhaps for the room of a batch.
		stalled := max(r.meter.waiting.Load()-heldBack, 0)
		busy := !s.ScriptWaits() || int64(r.tasks.running()) > stalled || r.files.running() > 0
		b.applyLocked(batch.Tick{Busy: busy, HeldBack: heldBack > 0})
	})
}

// ask takes one step of a batch, and gives the machine the answer. A step that the session's end cuts off has none.
func (b *batches) ask(ctx context.Context, service effect.Batches, ask batch.Ask) {
	number := ask.Batch.Number
	err := b.run.sync(max(ask.SyncTo, 1)) // Without an offset, this still finds the journal's error.
	if err == nil {
		err = sleep(ctx, ask.After)
	}
	var answer batch.Input
	switch {
	case err == nil:
		answer, err = b.callProvider(ctx, service, ask)
	case ask.Step == batch.Submit:
		answer, err = batch.Refused{Number: number}, nil
	}
	if err == nil {
		b.apply(answer)
	} else if ctx.Err() == nil {
		b.apply(batch.Erred{Number: number, Err: err})
	}
}

func (b *batches) callProvider(ctx context.Context, service effect.Batches, ask batch.Ask) (batch.Input, error) {
	number := ask.Batch.Number
	switch ask.Step {
	case batch.Submit:
		return submit(ctx, service, ask)
	case batch.Find:
		id, sure, err := service.Find(ctx, ask.Batch, ask.Known)
		return batch.Found{Number: number, ID: id, Sure: sure}, err
	case batch.Cancel:
		return batch.Cancelling{Number: number}, service.Cancel(ctx, ask.Batch)
	case batch.Check:
		done, ended, err := service.Check(ctx, ask.Batch)
		return batch.Checked{Number: number, Done: done, Ended: ended}, err
	default:
		end, err := service.Collect(ctx, ask.Batch, func(reply effect.BatchReply) { b.apply(batch.Replied{Number: number, Reply: reply}) })
		return batch.Collected{Number: number, End: end}, err
	}
}

// submit goes on for a moment after ctx has ended, since a submission that is cut off has to be looked for.
func submit(ctx context.Context, service effect.Batches, ask batch.Ask) (batch.Input, error) {
	const moment = 3 * time.Second
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(moment, cancel) })()
	id, refused, err := service.Submit(lasting, ask.Batch, ask.Bodies)
	if refused != nil {
		return batch.Refused{Number: ask.Batch.Number, End: *refused}, nil
	}
	return batch.Accepted{Number: ask.Batch.Number, ID: id}, err
}

func sleep(ctx context.Context, wait time.Duration) error {
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

func (b *batches) begin(ctx context.Context, purpose batch.Purpose, service effect.Batches, gaveUp func(error)) {
	session := &batchSession{service: service, gaveUp: gaveUp}
	session.ctx, session.cancel = context.WithCancel(ctx)
	b.use(func(*core.State) {
		b.session = session
		b.applyLocked(batch.Began{Purpose: purpose, Run: b.run.ID(), Nonce: rand.Text()[:8]})
	})
}

// start begins the session of an attempt. service may be nil.
func (b *batches) start(service effect.Batches) {
	purpose := batch.ToCollect
	if service == nil {
		purpose = batch.ToHold
	}
	b.begin(context.Background(), purpose, service, func(err error) { b.run.applyLocked(b.run.state, core.Stopped{Err: err}) })
}

// stop ends a session, and leaves the open batches to their providers.
func (b *batches) stop() {
	b.session.cancel()
	b.session.goroutines.Wait()
	b.apply(batch.Stopped{})
}

func (b *batches) close() { b.apply(batch.Closed{}) }

// cancelUnwanted ends the batches of a script that has returned without them.
func (b *batches) cancelUnwanted(ctx context.Context) {
	// OpenAI may take ten minutes, for which the result should not wait.
	const patience = 30 * time.Second
	service := b.session.service
	if service == nil || !slices.ContainsFunc(b.run.Batches(), effect.Batch.Open) {
		return
	}
	b.run.apply(core.Noticed{Text: "the script does not need what is still in its batches, so they are cancelled"})
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := b.cancelAll(ctx, service); err != nil && ctx.Err() == nil {
		b.run.apply(core.Noticed{Text: err.Error()})
	}
}

func (b *batches) cancelAll(ctx context.Context, service effect.Batches) error {
	var errs []error
	b.begin(ctx, batch.ToCancel, service, func(err error) { errs = append(errs, err) })
	b.session.goroutines.Wait()
	b.stop()
	return cmp.Or(context.Cause(ctx), b.run.sync(math.MaxInt64), errors.Join(errs...))
}

// Batches returns all that the run has submitted.
func (r *Run) Batches() []effect.Batch { return query(r, (*core.State).Batches) }

// CancelBatches cancels the open batches, and collects what they have finished. No attempt may be going.
func (r *Run) CancelBatches(ctx context.Context, engine *Engine) error {
	if engine.Globals.Batches == nil {
		return errors.New("this engine cannot reach a batch API")
	}
	if err := r.joinBudget(engine); err != nil {
		return err
	}
	r.apply(core.Reopened{Secrets: engine.Secrets})
	r.batches.use(func(*core.State) { r.log.onEvent = engine.OnEvent })
	return r.batches.cancelAll(ctx, engine.Globals.Batches)
}

// ResolveBatch gives an open batch the ID that a person has found for it. An empty ID gives the batch up.
func (r *Run) ResolveBatch(number int, id string) error {
	if !slices.ContainsFunc(r.Batches(), func(known effect.Batch) bool { return known.Number == number && known.Open() }) {
		return fmt.Errorf("run %s has no open batch %d; `baton batch list %[1]s` lists its batches", r.ID(), number)
	}
	r.apply(core.Reopened{})
	r.batches.apply(batch.Resolved{Number: number, ID: id})
	return r.sync(math.MaxInt64)
}
