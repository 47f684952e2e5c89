package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"google.golang.org/grpc/codes"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/cmd/internal/remote/protocol"
	"github.com/baton/baton/runtime/effect"
)

// serve is the activity. However the call ends, the activity completes with a report, since the run must hear
// what was used.
func (w *worker) serve(ctx context.Context, packed []byte) ([]byte, error) {
	var task protocol.Task
	if err := protocol.Unpack(packed, &task); err != nil {
		return nil, fmt.Errorf("this is not a task of baton's: %w", err)
	}
	info := activity.GetInfo(ctx)
	h := &host{id: info.ActivityID, task: task, reported: map[string]bool{}}
	h.report = protocol.Report{Progress: protocol.Progress{Worker: w.Name, Total: task.Spent, FirstEntry: len(task.Entries)}}
	h.report.Reads = map[string]string{}
	if task.Files != nil {
		h.report.Files = new(*task.Files)
		h.report.Files.Patch = nil
	}

	// Putting a cancelled call away takes time too, so the heartbeats go on.
	beating, stopBeating := context.WithCancel(context.WithoutCancel(ctx))
	defer stopBeating()
	working, cancel := context.WithCancel(ctx)
	defer cancel()
	h.lease = &lease{token: info.TaskToken, cancelCall: cancel}
	w.leases.Store(h.id, h.lease)
	defer w.leases.CompareAndDelete(h.id, h.lease)
	go w.beat(beating, h)

	shared, leave := w.takeCheckout(ctx, task)
	defer leave()
	value, err := perform(working, shared, h, task.Request)
	h.mu.Lock()
	report := h.report
	h.mu.Unlock()
	ending := describeEnd(&report, value, err, working.Err() != nil)
	w.Say(fmt.Sprintf("%s %s: %s", h.id, ending, task.Request.Label))
	packed, err = w.deliver(beating, h.id, shared, report, task.Request.Followable)
	if err := w.complete(beating, h.lease, packed, err); err != nil {
		w.Say(fmt.Sprintf("%s could not be handed in: %v", h.id, err))
		return nil, err
	}
	return nil, activity.ErrResultPending
}

// complete hands in a report, or the failure to make one, while the heartbeats go on. Left to the SDK, a slow
// server would take the silence for a dead worker.
func (w *worker) complete(ctx context.Context, held *lease, packed []byte, failure error) error {
	const tries = 10
	for try := 1; ; try++ {
		token, err := held.current(ctx)
		if err != nil {
			return err
		}
		err = w.Client.CompleteActivity(ctx, token, packed, failure)
		switch code := serviceerror.ToStatus(err).Code(); {
		case code == codes.OK || code == codes.InvalidArgument || try == tries:
			return err
		case code == codes.NotFound:
			held.lapse(token)
		default:
			time.Sleep(protocol.BeatInterval)
		}
	}
}

// beat sends heartbeats, and cancels the call once it is no longer wanted. The SDK's own would also cancel
// it, with all that it has cost, whenever the server is slow to answer one.
func (w *worker) beat(ctx context.Context, h *host) {
	ticks := time.NewTicker(protocol.BeatInterval)
	defer ticks.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks.C:
		}
		token, err := h.lease.current(ctx)
		if err != nil {
			return
		}
		packed, _ := protocol.Pack(h.progress(), w.secrets) // Progress is far below the limit.
		sending, cancel := context.WithTimeout(ctx, protocol.BeatTimeout/2)
		err = w.Client.RecordActivityHeartbeat(sending, token, packed)
		cancel()
		if _, gone := errors.AsType[*serviceerror.NotFound](err); gone {
			h.lease.lapse(token)
		} else if temporal.IsCanceledError(err) {
			h.lease.cancelCall()
		}
	}
}

func perform(ctx context.Context, shared *sharedCheckout, h *host, request effect.Request) (any, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-shared.ready:
	}
	if shared.err != nil {
		return nil, effect.Stopf(effect.KindConfig, "%v", shared.err)
	}
	if shared.files == nil && protocol.NeedsFiles(request) {
		return nil, errors.New("the call has file tools, but names no commit")
	}
	mayWrite := func(tool bindings.Tool) bool {
		missing, _ := shared.globals.Missing([]string{tool.Permission})
		return tool.Changes && len(missing) == 0
	}
	// Calls share one checkout, so one that can write needs its own.
	if protocol.HasTool(request, mayWrite) {
		request.Fields["isolation"] = json.RawMessage(`"worktree"`)
	}
	return shared.globals.Handlers[protocol.Op].Perform(ctx, h, request)
}

// describeEnd puts a call's end in its report, and returns a word for it.
func describeEnd(report *protocol.Report, value any, err error, cancelled bool) string {
	if err == nil {
		report.Value, err = effect.JSON(value)
	}
	switch {
	case err == nil:
		return "done"
	case cancelled:
		report.Cancelled = true
		return "cancelled"
	case errors.Is(err, errOutOfRoom):
		report.OutOfRoom = true
		return "reached a cap"
	case errors.As(err, &report.Stop):
		return "stopped (" + report.Stop.Message + ")"
	case !errors.As(err, &report.Failure):
		report.Failure = effect.Failf(effect.KindRequest, "%v", err)
	}
	return "failed (" + report.Failure.Kind + ")"
}
