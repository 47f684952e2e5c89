package runtime

import (
	"container/heap"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/vm"
)

// A live call is a live call, from being queued to its end. It belongs to the run, so it can outlast its
// attempt. All but the first group of fields is guarded by the run's mutex.
type liveCall struct {
	*effect.CallInfo
	run    *Run
	record *replay.Record
	parent *liveCall
	ctx    context.Context //nolint:containedctx // A live call is one operation, and this is its lifetime.
	cancel context.CancelFunc

	call *call
	// detached is open while no attempt wants the result; inherited says that this has been so.
	detached  chan struct{}
	inherited bool
	// done takes the result of a delegated call, or the error that kept it from having one.
	done func(effect.Result, error)
	// writing is also true of the supervisors of a call that writes; announced is not.
	started, writing, announced bool
	untrackedWrite, unchecked   bool
	usage                       effect.Usage
	reads                       map[string]string
	searches                    []effect.Search
	branches                    []string
	delegations                 trigger

	// announcing keeps a second write of this call from starting before the first is on disk.
	announcing sync.Mutex
	// yielding guards delegating, the number of Delegate calls in progress.
	yielding   sync.Mutex
	delegating int
}

func (f *liveCall) root() *liveCall {
	for f.parent != nil {
		f = f.parent
	}
	return f
}

// startPending starts the calls that the journal could not answer. a.run.mu must be held.
func (a *attempt) startPending(ctx context.Context) {
	ctx = context.WithoutCancel(ctx)
	for len(a.toStart) > 0 && a.stop == nil {
		c := a.toStart[0]
		a.toStart[0], a.toStart = nil, a.toStart[1:]
		switch {
		case c.id != 0 && a.open[c.id] == nil:
		case c.Op == askOp:
			a.putQuestion(c)
		case c.request.Once != "" && !c.consented && a.doneBefore(c):
			a.askToRepeat(c)
		default:
			a.launch(ctx, c, nil)
		}
	}
}

// launch queues a live call for a call. a.run.mu must be held.
func (a *attempt) launch(ctx context.Context, c *call, parent *liveCall) *liveCall {
	f := &liveCall{CallInfo: &c.CallInfo, run: a.run, record: a.enqueue(c, ""), parent: parent, call: c}
	// What a call spent before its share ran out is not there to spend again.
	for old := f.record.Replaced; old != nil && old.FailureKind == effect.KindLimit; old = old.Replaced {
		a.run.meter.charge(c.budget, 0, old.Usage)
	}
	f.delegations = trigger{call: f.record.Origin, earlier: c.earlierID()}
	if deadline, failure := c.budget.Deadline(); failure == nil || c.Op == vm.TimerOp || c.Class == effect.File {
		f.ctx, f.cancel = context.WithCancel(ctx)
	} else {
		f.ctx, f.cancel = context.WithDeadlineCause(ctx, deadline, failure)
	}
	c.liveCall, a.run.liveCalls[f.record.ID] = f, f
	job := func() { f.execute(c) }
	switch {
	case c.Op == vm.TimerOp:
		go job()
	case c.Class == effect.File:
		a.run.files.add(job)
	case parent != nil:
		a.run.tasks.addFirst(job)
	default:
		a.run.tasks.add(job)
	}
	return f
}

func (r *Run) cancelLiveCalls(matches func(*liveCall) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, f := range r.liveCalls {
		if matches(f) {
			f.cancel()
		}
	}
}

// awaitLiveCalls waits until no live call matches, or until giveUp is closed.
func (r *Run) awaitLiveCalls(giveUp <-chan struct{}, matches func(*liveCall) bool) {
	for {
		r.mu.Lock()
		remaining := false
		for _, f := range r.liveCalls {
			if remaining = matches(f); remaining {
				break
			}
		}
		r.mu.Unlock()
		if !remaining {
			return
		}
		select {
		case <-r.wake:
		case <-giveUp:
			return
		}
	}
}

func (f *liveCall) execute(c *call) {
	defer f.cancel()
	var value any
	err := f.checkCanStart()
	if err == nil {
		value, err = func() (value any, err error) {
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("the handler of %s crashed: %v", f.Op, cause)
				}
			}()
			return c.perform(f.ctx, &callHost{f}, c.request)
		}()
	}
	f.run.mu.Lock()
	blind := f.untrackedWrite
	f.run.mu.Unlock()
	if blind {
		f.run.scanAfterUntrackedWrite(f.record.ID)
	}
	f.finish(value, err)
}

// checkCanStart refuses a call that reaches the front of its lane too late. An agent starts with its first request.
func (f *liveCall) checkCanStart() error {
	f.run.mu.Lock()
	defer f.run.mu.Unlock()
	if err := f.refusal(); err != nil {
		return err
	}
	if f.Class != effect.Agent {
		f.start()
	}
	return nil
}

// refusal says why the live call may not start anything new. The run's mutex must be held.
func (f *liveCall) refusal() error {
	if a := f.run.attempt; a.stop != nil && (a.halted || !f.started) {
		return a.stop
	}
	return f.ctx.Err()
}

func (f *liveCall) start() {
	f.started = true
	if f.Class == effect.Agent {
		f.run.attempt.outcome.Calls.Live++
	}
	if f.Op != vm.TimerOp && f.Class != effect.File {
		f.run.emit(effect.Event{Type: effect.EventStarted, Call: f.record.ID})
	}
}

// finish records how a live call ended and passes its result on.
func (f *liveCall) finish(value any, err error) {
	r := f.run
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.signal()
	a, c := r.attempt, f.call
	delete(r.liveCalls, f.record.ID)
	if f.parent != nil {
		f.parent.usage = f.parent.usage.Plus(f.usage)
	}

	_, stops := errors.AsType[*effect.Stop](err)
	cancelled := err != nil && f.ctx.Err() != nil
	if outOfTime, ok := errors.AsType[*effect.Failure](context.Cause(f.ctx)); ok && cancelled {
		err, cancelled = outOfTime, false
	}
	if f.announced && f.retriesCommand() && (err == nil || asFailure(err).Kind != f.record.Replaced.FailureKind || f.record.ChangedFiles()) {
		a.invalidateEarlierWork(f)
	}
	if stops || cancelled {
		if stops && !cancelled && f.root().detached == nil {
			a.halt(err)
		}
		if f.started || f.writing {
			r.emit(effect.Event{Type: effect.EventCancelled, Call: f.record.ID})
		}
		if f.done != nil {
			f.done(effect.Result{}, err)
		}
		return
	}

	finished := effect.Event{
		Type: effect.EventFinished, Call: f.record.ID, Result: a.resultOf(c, value, err),
		Reads: f.reads, Searches: f.searches, Unchecked: f.unchecked, Branches: f.branches,
	}
	if text, ok := value.(string); ok && f.Class == effect.File && blankText(text, a.engine.config.Secrets) != text {
		a.notice(f.Label + " holds a provider key, which the script sees as " + blanked + "; writing that text back would lose the key")
	}
	if f.usage != (effect.Usage{}) {
		finished.Usage = new(f.usage)
	}
	r.emit(finished)
	switch {
	case f.done != nil:
		f.done(finished.Result, nil)
	case f.detached == nil:
		// An adopted call may have read what the edit changed, so it is checked like a recorded one.
		heap.Push(&a.ready, &ready{call: c, record: f.record, order: f.record.Order, live: !f.inherited, result: finished.Result})
	}
}

func asFailure(err error) effect.Failure {
	if failure, ok := errors.AsType[*effect.Failure](err); ok {
		return *failure
	}
	return effect.Failure{Message: err.Error()}
}
