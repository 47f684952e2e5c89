package runner

import (
	"context"
	"errors"
	"sync"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/core"
	"github.com/baton/baton/runtime/internal/tree"
	"github.com/baton/baton/runtime/internal/vm"
)

// inTree sends an input of the call, and does the task that the reply has for the call's tree. The reply has Err if
// that fails.
//
// The tree's lock keeps a snapshot and the event that records it together. Otherwise the journal could list two
// snapshots in the wrong order, and a resume would set the tree to the older one.
func (h *callHost) inTree(send func() core.Reply) core.Reply {
	c := h.work.call
	if tree.PlaceOf(c.CallInfo) == tree.Workspace {
		return send()
	}
	lock, _ := h.run.treeLocks.LoadOrStore(c.Tree, new(sync.Mutex))
	lock.(*sync.Mutex).Lock()
	defer lock.(*sync.Mutex).Unlock()
	reply := send()
	if err := h.doInTree(reply.Tree); err != nil {
		return core.Reply{Err: err}
	}
	if reply.Retry && reply.Tree != (tree.Task{}) {
		return send()
	}
	return reply
}

func (h *callHost) doInTree(task tree.Task) error {
	w := h.work
	if to := task.Restore; to != nil {
		if err := w.trees.Restore(w.ctx, w.call.Tree, to.State, to.Untouched, h.Notice); err != nil {
			return err
		}
		h.run.apply(core.Restored{Call: w.call, State: to.State})
	}
	// The work of a cancelled call is recorded too.
	ctx := context.WithoutCancel(w.ctx)
	if task.Guard {
		if err := w.trees.Guard(ctx, w.call.Tree, h.Notice); err != nil {
			return err
		}
	}
	if task.Snapshot {
		state, err := w.trees.Snapshot(ctx, w.call.Tree)
		if err != nil {
			return err
		}
		h.run.apply(core.Snapshotted{Call: w.call, State: state})
	}
	return nil
}

// treeContext returns the context in which the call's handler finds its tree, or makes its own.
func (h *callHost) treeContext() (context.Context, error) {
	w := h.work
	ctx := effect.WithRevision(w.ctx, w.call.Request.Revision)
	if w.call.OwnTree {
		ctx = effect.WithRun(ctx, h.run.ID())
	}
	if tree.PlaceOf(w.call.CallInfo) == tree.Workspace {
		return ctx, nil
	}
	return w.trees.Context(ctx, w.call.Tree)
}

// leaveTrees ends the attempt's work in trees. If that fails, the attempt is stopped.
func (a *attempt) leaveTrees(ctx context.Context, ended *core.Ended) {
	r := a.run
	states := query(r, (*core.State).TreeStates)
	// After a reload, calls are still running in them.
	if states == nil || a.plan.Engine.Globals.Trees == nil || errors.Is(context.Cause(ctx), ErrReload) && !query(r, (*core.State).Idle) {
		return
	}
	end := effect.TreesEnd{Run: r.ID(), Status: ended.Status, States: states}
	end.Finished = ended.Status == effect.Done || ended.Status == effect.Incomplete || ended.Status == effect.Failed && ended.Problem.Kind == vm.KindFail
	branches, err := a.plan.Engine.Globals.Trees.Leave(context.WithoutCancel(ctx), end, func(text string) { r.apply(core.Noticed{Text: text}) })
	r.apply(core.LeftTrees{Branches: branches})
	if err != nil && end.Finished {
		ended.Status, ended.Problem = effect.Stopped, &effect.Problem{Kind: effect.KindStorage, Message: err.Error()}
		if stop, ok := errors.AsType[*effect.Stop](err); ok {
			ended.Problem.Kind = stop.Kind
		}
	} else if err != nil {
		r.apply(core.Noticed{Text: err.Error()})
	}
}
