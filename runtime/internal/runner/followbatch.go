package runner

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/core"
	"github.com/baton/baton/runtime/internal/replay"
)

// A follower sees one batch to its end. Each step is on disk before the next, so that another process can take over.
type follower struct {
	*batches
	service effect.Batches
	batch   effect.Batch
	members []*replay.BatchRequest
	cancels bool
	began   time.Time
}

// follow starts a follower, which submits the batch first if it has bodies.
func (b *batches) follow(batch *replay.Batch, bodies [][]byte) {
	ctx, f := b.ctx, &follower{batches: b, service: b.service, batch: batch.Batch, members: batch.Members}
	b.goroutines.Go(func() {
		if err := f.follow(ctx, bodies); err != nil && ctx.Err() == nil {
			b.run.apply(core.Stopped{Err: err})
		}
	})
}

func (f *follower) follow(ctx context.Context, bodies [][]byte) (err error) {
	f.began = time.Now()
	var submitErr error
	if bodies != nil {
		if err := f.run.sync(math.MaxInt64); err != nil {
			return err
		}
		var refused *effect.BatchEnd
		if refused, submitErr = f.submit(ctx, bodies); refused != nil {
			return f.end(effect.BatchDropped, *refused, nil)
		}
	}
	if f.batch.ID == "" {
		if f.batch.ID, err = f.find(ctx); err != nil {
			return err
		} else if f.batch.ID == "" {
			return f.end(effect.BatchDropped, effect.BatchEnd{Err: f.neverArrived(submitErr)}, nil)
		}
	}
	if f.batch.State != effect.BatchSubmitted || f.cancels {
		f.batch.State, f.batch.Cancelled = effect.BatchSubmitted, f.batch.Cancelled || f.cancels
		if err := f.run.sync(f.run.apply(core.BatchChanged{Batch: f.batch}).SyncTo); err != nil {
			return err
		}
	}
	if err := f.await(ctx); err != nil {
		return err
	}
	return f.collect(ctx)
}

// submit goes on for a moment after ctx has ended, since a submission that is cut off has to be looked for.
func (f *follower) submit(ctx context.Context, bodies [][]byte) (refused *effect.BatchEnd, err error) {
	const moment = 3 * time.Second
	if ctx.Err() != nil {
		return &effect.BatchEnd{Err: effect.ErrNotSent}, nil
	}
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(moment, cancel) })()
	f.batch.ID, refused, err = f.service.Submit(lasting, f.batch, bodies)
	return refused, err
}

// find returns the ID of a batch whose submission had no known outcome, or "" if the provider does not have it.
func (f *follower) find(ctx context.Context) (id string, err error) {
	const patience = 10 * time.Second
	// A provider may still be reading a submission that it has received, and lists the batch only after that.
	listedBy := time.Now().Add(5*time.Second + time.Duration(f.batch.Bytes>>20)*time.Second/2)
	if time.Since(time.UnixMilli(f.batch.SubmittedAt)) > time.Hour {
		listedBy = time.Time{}
	}
	for {
		var known []string
		for _, batch := range f.run.Batches() {
			known = append(known, batch.ID)
		}
		var sure bool
		asked := time.Now()
		err = f.retry(ctx, patience, func() (err error) {
			id, sure, err = f.service.Find(ctx, f.batch, known)
			return err
		})
		switch {
		case ctx.Err() != nil:
			return "", context.Cause(ctx)
		case err != nil:
			return "", f.unknownOutcome(err.Error())
		case sure && (id != "" || asked.After(listedBy)):
			return id, nil
		case !sure && f.cancels:
			return "", f.unknownOutcome("a batch of that size is going, but may be someone else's")
		case !sure:
			f.run.apply(core.Noticed{Text: fmt.Sprintf("the submission of batch %d was cut off. %s has a batch of that size, "+
				"whose results will show whether it is this one; nothing is sent again until then", f.batch.Number, f.batch.Model)})
		}
		if err := f.pause(ctx); err != nil {
			return "", err
		}
	}
}

func (f *follower) unknownOutcome(why string) error {
	return effect.Stopf(effect.KindBatch, "cannot tell whether %s received batch %d (%s). Look in the provider's console for a batch of size %d, "+
		"created at about %s. If it is there, run `baton batch attach %s %[2]d ID`; if not, `baton batch forget %[6]s %[2]d`",
		f.batch.Model, f.batch.Number, why, f.batch.Requests, time.UnixMilli(f.batch.SubmittedAt).UTC().Format("2006-01-02 15:04 UTC"), f.run.ID())
}

// neverArrived returns the error for the requests of a batch that the provider does not have.
func (f *follower) neverArrived(submitErr error) (err error) {
	const tries = 3
	f.use(func(*core.State) {
		if err = effect.ErrNotSent; submitErr != nil {
			f.lost++
		}
		if f.lost >= tries {
			err = effect.Stopf(effect.KindUnavailable, "%s has failed to take %d batches in a row (%v); resume the run when it is back", f.batch.Model, tries, submitErr)
		}
	})
	return err
}

// outagePatience is how long a provider may fail to answer about a batch before the attempt stops.
const outagePatience = 30 * time.Minute

func (f *follower) await(ctx context.Context) error {
	if f.batch.Cancelled {
		if err := f.retry(ctx, time.Minute, func() error { return f.service.Cancel(ctx, f.batch) }); err != nil {
			return f.explain(err)
		}
	}
	for {
		var done int
		var ended bool
		err := f.retry(ctx, outagePatience, func() (err error) {
			done, ended, err = f.service.Check(ctx, f.batch)
			return err
		})
		if err != nil || ended {
			return f.explain(err)
		}
		if done != f.batch.Done {
			f.batch.Done = done
			_ = f.run.sync(f.run.apply(core.BatchChanged{Batch: f.batch}).SyncTo) // An error has stopped the attempt.
		}
		if err := f.pause(ctx); err != nil {
			return err
		}
	}
}

// collect journals each reply as it is read, so that a download which breaks off counts none twice.
func (f *follower) collect(ctx context.Context) error {
	f.use(func(*core.State) { f.collecting++ })
	defer f.use(func(*core.State) { f.collecting-- })
	errs := map[int]error{}
	var end effect.BatchEnd
	err := f.retry(ctx, outagePatience, func() (err error) {
		end, err = f.service.Collect(ctx, f.batch, func(reply effect.BatchReply) {
			if reply.Err != nil {
				errs[reply.Index] = reply.Err
			} else {
				f.keep(f.members[reply.Index], reply)
			}
		})
		return err
	})
	if err != nil {
		f.use(func(*core.State) { f.endRequests(func(record *replay.BatchRequest) bool { return record.Reply != 0 }) })
		return f.explain(err)
	}
	return f.end(effect.BatchCollected, end, errs)
}

func (f *follower) keep(record *replay.BatchRequest, reply effect.BatchReply) {
	f.use(func(s *core.State) {
		if record.Reply != 0 {
			return
		}
		f.run.applyLocked(s, core.BatchReplied{Request: record, Value: reply.Value, Usage: reply.Usage})
		if request := f.requests[record]; request == nil {
			f.run.meter.spend(nil, reply.Usage)
		} else {
			release := request.release
			request.value, request.release, f.unsettled = reply.Value, nil, append(f.unsettled, func() { release(reply.Usage) })
		}
	})
}

// end closes the batch. errs holds, by index, the errors of the requests that have one of their own.
func (f *follower) end(state effect.BatchState, end effect.BatchEnd, errs map[int]error) error {
	var syncTo int64
	f.use(func(s *core.State) {
		f.batch.State, f.batch.Done = state, 0
		for _, record := range f.members {
			if record.Reply != 0 {
				f.batch.Done++
			}
		}
		syncTo = f.run.applyLocked(s, core.BatchChanged{Batch: f.batch}).SyncTo
		if f.adjustRoom(s, f.batch, end.Full) || end.Err == nil {
			end.Err = effect.ErrNotSent
		}
		if state == effect.BatchCollected {
			f.lost = 0
		}
		for i, record := range f.members {
			if request := f.requests[record]; request != nil && record.Reply == 0 {
				if request.err = errs[i]; request.err == nil {
					request.err = end.Err
				}
				release := request.release
				request.release, f.unsettled = nil, append(f.unsettled, func() { release(effect.Usage{}) })
			}
		}
		f.endRequests(func(*replay.BatchRequest) bool { return true })
	})
	return f.run.sync(syncTo)
}

// endRequests wakes the calls that wait for some of the batch's requests.
func (f *follower) endRequests(hasOutcome func(*replay.BatchRequest) bool) {
	for _, record := range f.members {
		if request := f.requests[record]; request != nil && hasOutcome(record) {
			if request.waking = request.awaited; request.waking {
				f.waking++
			}
			close(request.ended)
		}
	}
	f.noteChange()
}

// retry repeats an operation until it succeeds, stops the attempt, or has failed for some time.
func (f *follower) retry(ctx context.Context, patience time.Duration, operation func() error) error {
	const noticeable = 5 * time.Second
	for began := time.Now(); ; {
		err := operation()
		if _, stops := errors.AsType[*effect.Stop](err); err == nil || stops || ctx.Err() != nil || time.Since(began) > patience {
			return err
		}
		if time.Since(began) > noticeable {
			f.run.apply(core.Noticed{Text: fmt.Sprintf("%s does not answer about its batches (%v); trying again", f.batch.Model, err)})
		}
		if err := sleep(ctx, pauseAfter(time.Since(began))); err != nil {
			return err
		}
	}
}

// explain turns the error that ends the wait for a batch into a stop.
func (f *follower) explain(err error) error {
	stop, stops := errors.AsType[*effect.Stop](err)
	switch {
	case err == nil || stops && stop.Kind != effect.KindBatch:
		return err
	case stops:
		return effect.Stopf(effect.KindBatch, "cannot collect batch %d (%s): %v. To give it up, and pay for its requests again, run `baton batch forget %s %[1]d`",
			f.batch.Number, f.batch.ID, err, f.run.ID())
	}
	return effect.Stopf(effect.KindUnavailable, "%s does not answer about batch %d (%v); the batch goes on, so try again later", f.batch.Model, f.batch.Number, err)
}

func (f *follower) pause(ctx context.Context) error {
	return sleep(ctx, pauseAfter(time.Since(f.began)))
}

// pauseAfter makes a wait longer by a fifth at most, and never by more than a minute.
func pauseAfter(waited time.Duration) time.Duration {
	return min(max(waited/5, 250*time.Millisecond), time.Minute)
}
