package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/core"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/sched"
)

// work is what the runner keeps for each call.
type work struct {
	call    *core.Call
	handler func(context.Context, effect.Host, effect.Request) (any, error)
	trees   effect.Trees
	// share is the nearest withLimits around the call, or nil.
	share *sched.Budget
	// ctx is the context that the call is made in until it starts, and its own from then on.
	ctx    context.Context //nolint:containedctx // A call is one operation, and this is its lifetime.
	cancel context.CancelFunc
	member *member
	// finished is closed when a delegated call has finished. It is nil for a call of the script's.
	finished chan struct{}
}

func workOf(c *core.Call) *work { return c.Work.(*work) }

// resolve turns what a script or a supervisor asked for into a call.
func (a *attempt) resolve(ctx context.Context, made effect.Call, delegated bool) (*work, error) {
	handler, ok := a.plan.Engine.Globals.Handlers[made.Op]
	if !ok {
		return nil, fmt.Errorf("no binding handles %q", made.Op)
	}
	if made.Input == nil {
		made.Input = json.RawMessage("null")
	}
	made.Run = a.run.ID()
	made.Rules = a.rules
	resolve := handler.Resolve
	if resolve == nil {
		resolve = asItStands
	}
	request, err := resolve(made)
	if err != nil {
		a.run.noteDenial(err)
		return nil, err
	}
	a.inputs.AddSources(request.Sources)
	w := &work{handler: handler.Perform, trees: a.plan.Engine.Globals.Trees, ctx: ctx, member: a.census.join(request.Prefixes, made.Recurs)}
	// The waiting calls of a fan-out share one request, so it must not hold what sets them apart.
	request.Prefixes = nil
	w.call = core.NewCall(made, request, delegated)
	w.call.Work = w
	return w, nil
}

func asItStands(made effect.Call) (effect.Request, error) {
	return effect.Request{Fields: effect.Fields{"input": made.Input}}, nil
}

// noteDenial journals that a stored run has lacked a permission, if that is what an error says.
func (r *Run) noteDenial(err error) {
	if _, denied := errors.AsType[effect.Denial](err); denied && r.log.journal != nil {
		r.apply(core.Reopened{})
		r.apply(core.Logged{Event: effect.Event{Type: effect.EventDenied}})
	}
}

// start queues a call for a slot. File operations have one slot of their own, which keeps them in order.
func (r *Run) start(w *work) {
	c := w.call
	w.makeContext()
	job := func() { r.execute(w) }
	switch {
	case c.Op == replay.TimerOp:
		go job()
	case c.Class == effect.File:
		r.files.add(job)
	case w.finished != nil:
		r.tasks.addFirst(job)
	default:
		r.tasks.add(job)
	}
}

// queue is [Run.start] for a ticket.
func (r *Run) queue(w *work) {
	r.tasks.add(func() {
		admitted := query(r, func(s *core.State) bool {
			// The context must be there before the lock is free, since the call can then be cancelled.
			proceed := r.applyLocked(s, core.Admitted{Call: w.call}).Proceed
			if proceed {
				w.makeContext()
			}
			return proceed
		})
		if admitted {
			r.execute(w)
		}
	})
}

func (w *work) makeContext() {
	c := w.call
	// A share whose time is up must still be able to commit its work, or to undo a merge.
	if deadline, failure := w.share.Deadline(); failure != nil && c.Op != replay.TimerOp && c.Class != effect.File && !c.Request.ManagesTree {
		w.ctx, w.cancel = context.WithDeadlineCause(w.ctx, deadline, failure)
	} else {
		w.ctx, w.cancel = context.WithCancel(w.ctx)
	}
}

// execute performs a call that has got its slot, and reports how it ended.
func (r *Run) execute(w *work) {
	defer w.cancel()
	host := &callHost{run: r, work: w}
	finished := core.Finished{Call: w.call}
	ctx, err := host.begin()
	if err == nil {
		finished.Value, err = w.perform(ctx, host)
	}
	finished.Err = err
	if host.untrackedWrite.Load() {
		r.keepJournal()
		r.scan((*core.State).KnownFiles, func(changes []effect.Change) core.Input { return core.Scanned{Call: w.call, Changes: changes} })
	}
	if finished.Err != nil && w.ctx.Err() != nil {
		// A share whose time is up is a result that the script can catch. Any other end of the context is not.
		if outOfTime, ok := errors.AsType[*effect.Failure](context.Cause(w.ctx)); ok {
			finished.Err = outOfTime
		} else {
			finished.Cancelled = true
		}
	}
	host.finish(finished)
	if w.finished != nil {
		close(w.finished)
	}
}

// begin returns the context for the handler of a call that may start, once its tree is ready.
func (h *callHost) begin() (context.Context, error) {
	w := h.work
	if err := h.inTree(func() core.Reply { return h.ask(core.Starting{Call: w.call}) }).Err; err != nil {
		return nil, err
	}
	return h.treeContext()
}

// finish reports how a call has ended. One whose tree cannot be recorded has failed.
func (h *callHost) finish(finished core.Finished) {
	send := func() core.Reply { return h.run.apply(finished) }
	if err := h.inTree(send).Err; err != nil {
		if finished.Err == nil {
			finished.Value, finished.Err = nil, err
		}
		h.inTree(send)
	}
}

// perform runs the call's handler. A panic in it fails the call, and not the process.
func (w *work) perform(ctx context.Context, host effect.Host) (_ json.RawMessage, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the handler of %s crashed: %v", w.call.Op, cause)
		}
	}()
	request := w.call.Request
	w.member.inform(&request)
	defer w.member.leave()
	value, err := w.handler(ctx, host, request)
	if err != nil || value == nil {
		return nil, err
	}
	// A string is compact already, and checking it is several times quicker than encoding it again.
	if raw, ok := value.(json.RawMessage); ok && gjson.ValidBytes(raw) && raw[0] == '"' && raw[len(raw)-1] == '"' {
		return raw, nil
	}
	return effect.JSON(value)
}
