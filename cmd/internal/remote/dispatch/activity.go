package dispatch

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/baton/baton/cmd/internal/remote/protocol"
	"github.com/baton/baton/runtime/effect"
)

const (
	// cancelPatience is how long a worker gets to say what a cancelled call used. A resume counts the rest.
	cancelPatience = 5 * time.Second
	// outagePatience is how long the server may be out of reach.
	outagePatience = time.Minute
)

// An activity is one try at a call, as the run follows it.
type activity struct {
	*call
	handle client.ActivityHandle
	// rejoined says that an earlier attempt started it; leftOver, that it also ended or was cancelled then.
	rejoined, leftOver bool

	// renewal says that handle is that of a [protocol.RenewActivity].
	renewal bool
	// steps and tokens are how much of the worker's progress the run has been given.
	steps  int
	tokens int64
	worker string
	// withdrawn is why the run has cancelled the activity, if it has.
	withdrawn error
}

// An ending is a packed report, or why the activity gave none.
type ending struct {
	packed []byte
	err    error
}

// await follows the activity to its end, and returns the call's result. It takes over release, which is
// nil if no room is held yet.
func (a *activity) await(ctx context.Context, release func()) (any, error) {
	reserved := a.holdReservation(ctx, release)
	end, err := a.follow(ctx, reserved)
	// The worker may be alive and have the answer: an overloaded server gets to its heartbeats too late.
	for err == nil && a.withdrawn == nil && isTimeout(end.err, enums.TIMEOUT_TYPE_HEARTBEAT) {
		a.renewal = true
		if a.handle, err = a.execute(ctx, protocol.WorkerQueue(a.config.TaskQueue, a.worker), protocol.BeatTimeout, protocol.RenewActivity); err == nil {
			end, err = a.follow(ctx, reserved)
		}
	}
	var report protocol.Report
	if err == nil && end.err == nil {
		if end.err = protocol.Unpack(end.packed, &report); end.err == nil {
			_, err = a.absorb(context.WithoutCancel(ctx), report.Progress)
		}
	}
	// Only now that the usage is counted may other calls have the room.
	reserved.release()
	switch {
	case err != nil:
		return nil, err
	case end.err != nil:
		return nil, cmp.Or(a.withdrawn, a.explain(end.err))
	}
	return a.conclude(ctx, report)
}

// follow passes on the worker's progress, and cancels the activity if ctx ends, a cap is reached, or there is
// no worker. The error says that the end was not seen.
func (a *activity) follow(ctx context.Context, reserved *reservation) (ending, error) {
	following, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	completed := make(chan []byte, 1)
	go func() {
		var packed []byte
		if a.handle.Get(following, &packed) == nil {
			completed <- packed
		}
	}()

	ticks := time.NewTicker(protocol.BeatInterval)
	defer ticks.Stop()
	interrupted, heard := ctx.Done(), time.Now()
	withdraw := func(why error) {
		if interrupted = nil; a.withdrawn == nil {
			a.withdrawn = why
			time.AfterFunc(cancelPatience, stop)
			// If this fails, the activity has ended, or a resume will find it.
			_ = a.handle.Cancel(following, client.CancelActivityOptions{Reason: "the run no longer wants it"})
		}
	}
	for {
		select {
		case packed := <-completed:
			return ending{packed: packed}, nil
		case <-following.Done():
			return ending{}, a.withdrawn
		case <-interrupted:
			withdraw(context.Cause(ctx))
		case err := <-reserved.refused:
			withdraw(err)
		case <-ticks.C:
		}

		end, queued, err := a.look(following, reserved)
		if _, gone := errors.AsType[*serviceerror.NotFound](err); gone || err != nil && time.Since(heard) > outagePatience {
			return ending{}, cmp.Or(a.withdrawn, a.serverError(err))
		} else if err != nil {
			a.noteOutage(following)
			continue
		}
		if heard = time.Now(); end != nil {
			return *end, nil
		}
		if queued && a.withdrawn == nil && !a.renewal {
			if err := a.checkWorkers(following); err != nil {
				withdraw(err)
			}
		}
	}
}

func (a *activity) noteOutage(ctx context.Context) {
	if ctx.Err() == nil {
		a.host.Notice("Temporal at " + a.config.Address + " does not answer; trying again for a minute")
	}
}

// look asks how the activity stands, and passes on its latest heartbeat.
func (a *activity) look(ctx context.Context, reserved *reservation) (end *ending, queued bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, cancelPatience)
	defer cancel()
	state, err := a.handle.Describe(ctx, client.DescribeActivityOptions{IncludeOutcome: true, IncludeHeartbeatDetails: true})
	if err != nil {
		return nil, false, err
	}
	a.worker = cmp.Or(state.LastWorkerIdentity, a.worker)
	var packed []byte
	var progress protocol.Progress
	if state.GetHeartbeatDetails(&packed) == nil && protocol.Unpack(packed, &progress) == nil {
		// A journal that cannot be written ends the run by itself.
		if usedMore, _ := a.absorb(ctx, progress); usedMore {
			reserved.renew()
		}
	}
	switch state.Status {
	case enums.ACTIVITY_EXECUTION_STATUS_RUNNING:
		return nil, state.RunState == enums.PENDING_ACTIVITY_STATE_SCHEDULED, nil
	case enums.ACTIVITY_EXECUTION_STATUS_COMPLETED:
		err = state.GetResult(&packed)
		return &ending{packed, err}, false, nil
	default:
		return &ending{err: cmp.Or(state.GetOutcomeFailure(), errors.New(state.Status.String()))}, false, nil
	}
}

// absorb gives the run what is new in a worker's progress, and reports whether more has been used.
func (a *activity) absorb(ctx context.Context, progress protocol.Progress) (usedMore bool, err error) {
	err = a.keepEntries(ctx, progress, false)
	a.recordSteps(progress, progress.FirstStep+len(progress.Steps))
	for _, notice := range progress.Notices {
		a.host.Notice(notice)
	}
	a.learn(a.request.Model, progress.Largest)
	a.host.Account(progress.Total)
	usedMore = progress.Largest.Tokens() > 0 && progress.Total.Tokens() > a.tokens
	a.worker, a.tokens = progress.Worker, max(a.tokens, progress.Total.Tokens())
	return usedMore, err
}

// recordSteps passes on the transcript up to an index. After a gap, the steps wait for the report, which has them all.
func (a *activity) recordSteps(progress protocol.Progress, end int) {
	for ; a.steps >= progress.FirstStep && a.steps < min(end, progress.FirstStep+len(progress.Steps)); a.steps++ {
		a.host.Record(progress.Steps[a.steps-progress.FirstStep])
	}
}

func isTimeout(err error, kind enums.TimeoutType) bool {
	timeout, ok := errors.AsType[*temporal.TimeoutError](err)
	return ok && timeout.TimeoutType() == kind
}

// explain returns what to do about an activity that gave no report.
func (a *activity) explain(err error) error {
	switch {
	case a.renewal && (isTimeout(err, enums.TIMEOUT_TYPE_SCHEDULE_TO_START) || temporal.IsApplicationError(err)):
		return a.lost(a.worker)
	case a.leftOver:
		return errSendAgain
	case temporal.IsApplicationError(err):
		return effect.Stopf(effect.KindConfig, "worker %s could not take the call (%v); check that it runs this version of baton-temporal", a.worker, err)
	}
	return effect.Stopf(effect.KindUnavailable, "activity %s was ended in Temporal (%v); resume to send it again", a.id, err)
}
