package runner

import (
	"context"
	"errors"
	"sync"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/core"
	"github.com/baton/baton/runtime/internal/vm"
)

// A treeLock keeps a snapshot and the event that records it together. Otherwise the journal could list two snapshots
// of a tree in the wrong order, and a resume would set it to the older one.
type treeLock struct {
	sync.Mutex
	// writing holds the calls that have begun a write since their last snapshot.
	writing map[*work]bool
}

func (r *Run) treeLock(tree string) *treeLock {
	stored, _ := r.treeLocks.LoadOrStore(tree, &treeLock{writing: map[*work]bool{}})
	return stored.(*treeLock)
}

func (r *Run) lockTree(tree string) (unlock func()) {
	if tree == "" {
		return func() {}
	}
	lock := r.treeLock(tree)
	lock.Lock()
	return lock.Unlock
}

// guardTree keeps what others have changed in the call's tree, unless a write may have done it. Hold the tree's lock.
func (h *callHost) guardTree() error {
	w := h.work
	if len(h.run.treeLock(w.call.Tree).writing) > 0 {
		return nil
	}
	return w.trees.Guard(context.WithoutCancel(w.ctx), w.call.Tree, h.Notice)
}

func (h *callHost) beginWriteInTree() error {
	tree := h.work.call.Tree
	if tree == "" {
		return nil
	}
	defer h.run.lockTree(tree)()
	if err := h.guardTree(); err != nil {
		return err
	}
	h.run.treeLock(tree).writing[h.work] = true
	return nil
}

// enterTree makes a call's tree hold what the script has brought it to, and returns the context for the call's handler.
func (h *callHost) enterTree() (context.Context, error) {
	r, w := h.run, h.work
	tree := w.call.Tree
	ctx := w.ctx
	if w.call.OwnTree {
		ctx = effect.WithRun(ctx, r.ID())
	}
	if tree == "" {
		return ctx, nil
	}
	defer r.lockTree(tree)()
	if to := query(r, func(s *core.State) *core.Restore { return s.TreeToRestore(w.call) }); to != nil {
		if err := w.trees.Restore(w.ctx, tree, to.State, to.Untouched, h.Notice); err != nil {
			return nil, err
		}
		clear(r.treeLock(tree).writing)
		r.apply(core.Restored{Call: w.call, State: to.State})
	}
	return w.trees.Context(ctx, tree)
}

// snapshotTree records the state of the call's tree, if that is needed. Hold the tree's lock.
func (h *callHost) snapshotTree(needed func(*core.State, *core.Call) bool) error {
	r, w := h.run, h.work
	if w.call.Tree == "" || !query(r, func(s *core.State) bool { return needed(s, w.call) }) {
		return nil
	}
	if err := h.guardTree(); err != nil {
		return err
	}
	delete(r.treeLock(w.call.Tree).writing, w)
	state, err := w.trees.Snapshot(context.WithoutCancel(w.ctx), w.call.Tree)
	if err == nil {
		r.apply(core.Snapshotted{Call: w.call, State: state})
	}
	return err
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
