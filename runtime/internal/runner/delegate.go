package runner

import (
	"context"
	"encoding/json"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/core"
	"github.com/baton/baton/runtime/internal/replay"
)

func (h *callHost) Delegate(ctx context.Context, made effect.Call) (json.RawMessage, error) {
	r := h.run
	made.Tree = h.work.call.Tree
	for {
		if err := r.awaitAdoption(ctx, h.work.call); err != nil {
			return nil, err
		}
		// Resolve only now, with the settings of the attempt that has adopted the supervisor.
		a := r.latest()
		w, err := a.resolve(ctx, made, true)
		if err != nil {
			return nil, err
		}
		w.share, w.finished = h.share(), make(chan struct{})
		if reply := h.ask(core.Delegated{Call: w.call, Supervisor: h.work.call}); reply.Err != nil {
			return nil, reply.Err
		} else if !reply.Retry {
			return h.awaitDelegate(ctx, a, w)
		}
	}
}

// awaitDelegate does the tasks of one delegated call until it has a result. That result need not be synced: the
// script sees nothing of it before the supervisor's own result, which is.
func (h *callHost) awaitDelegate(ctx context.Context, a *attempt, w *work) (json.RawMessage, error) {
	defer w.member.leave()
	var hashCache replay.CurrentHashes
	for {
		var task core.Task
		h.run.locked(func(s *core.State) (actions []core.Action) {
			task, actions = s.NextFor(time.Now(), h.work.call, w.call)
			return actions
		})
		switch task := task.(type) {
		case core.Deliver:
			if task.Result.Failure != nil {
				return nil, task.Result.Failure
			}
			return task.Result.Value, task.Err
		case core.Wait:
			h.idle(func() { <-w.finished })
		default:
			if a.check(ctx, task, &hashCache); ctx.Err() != nil {
				return nil, ctx.Err()
			}
		}
	}
}

// idle frees the call's slot while wait runs. Otherwise supervisors could hold every slot, and wait for
// delegates that never get one.
func (h *callHost) idle(wait func()) {
	h.idling.Lock()
	if h.idlers++; h.idlers == 1 {
		h.run.tasks.yield()
	}
	h.idling.Unlock()
	wait()
	h.idling.Lock()
	defer h.idling.Unlock()
	if h.idlers--; h.idlers == 0 {
		h.run.tasks.reclaim()
	}
}
