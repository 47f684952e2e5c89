package runner

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/core"
	"github.com/baton/baton/runtime/internal/observe"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/vm"
)

// pollInterval is how often a running attempt looks for answers and stop requests from other processes.
const pollInterval = 200 * time.Millisecond

// syncInterval is the least time between the syncs for results that can wait.
const syncInterval = 20 * time.Millisecond

// An attempt is one execution of the script.
type attempt struct {
	run     *Run
	plan    Plan
	args    json.RawMessage
	rules   effect.Rules
	inputs  *observe.Inputs
	earlier *earlierRuns
	cache   *cacheTraffic
	census  census

	// The rest belongs to the script's goroutine.
	machine *vm.Machine
	// open holds the script's calls that have had no result yet, by the machine's number for them.
	open   map[int]openCall
	nested map[string]Workflow
	// clock and tokens are the script's view of the time and of its usage. They follow the results delivered.
	clock, tokens int64
	lastUsage     effect.Usage
	hashCache     replay.CurrentHashes
	person        *person
	lastSync      time.Time
}

// An openCall is what the script's goroutine knows of a call. The rest may change under the run's lock.
type openCall struct {
	// timer is nil for any other call.
	timer  *core.Call
	isFile bool
}

func (a *attempt) execute(ctx context.Context) effect.Outcome {
	if timeout := a.plan.Limits.Timeout; timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, time.Duration(timeout), effect.Stopf(effect.KindLimit,
			"the attempt reached its time limit of %s; to go on, resume it, or give it longer with --timeout %s", timeout, 2*timeout))
		defer cancel()
	}
	engine := a.plan.Engine
	guard := engine.Guard
	if guard.Stuck != nil {
		// The process is about to be ended, so this is the last chance to record why.
		guard.Stuck = func(problem *effect.Problem) {
			a.run.journalOutcome(core.Ended{Status: effect.Failed, Problem: problem})
			engine.Guard.Stuck(problem)
		}
	}
	a.machine = vm.Start(ctx, a.plan.Workflow.Program, a.args, vm.Options{
		Host: scriptHost{a, context.WithoutCancel(ctx)}, Prelude: engine.Globals.Prelude, OnDemand: engine.OnDemand,
		Seed: uint64(a.run.header.Seed), Guard: guard, Attempt: a.run.Last(),
		MetApproval: query(a.run, func(s *core.State) bool { return s.Ledger().MetApproval }),
	})
	defer a.machine.Close()
	for more := true; more && ctx.Err() == nil && !a.machine.Failed(); {
		if a.complete() {
			a.run.apply(core.Returned{})
		}
		more = a.doNextTask(ctx)
	}
	return a.end(ctx)
}

// complete reports whether the script has returned and left nothing that should still happen. A call that
// it merely forgot to await does happen; one that lost a race, or whose sibling failed, does not.
func (a *attempt) complete() bool {
	returned, withValue := a.machine.Returned()
	if !returned {
		return false
	}
	for id, open := range a.open {
		dropped := a.machine.Abandoned(id) && !open.isFile || withValue && open.timer != nil
		if !dropped {
			return false
		}
	}
	return true
}

// doNextTask reports false if the script can get no further result.
func (a *attempt) doNextTask(ctx context.Context) bool {
	var task core.Task
	var woken <-chan struct{}
	a.run.locked(func(s *core.State) (actions []core.Action) {
		task, actions = s.Next(time.Now())
		if _, waits := task.(core.Wait); waits {
			woken = a.run.nextWake()
		}
		return actions
	})
	switch task := task.(type) {
	case core.Deliver:
		a.deliver(task)
	case core.RedoWrites:
		a.redoWrites(context.WithoutCancel(ctx), task.Calls)
	case core.Wait:
		return a.wait(ctx, task, woken)
	case core.Continue:
	case core.End:
		return false
	default:
		a.check(ctx, task, &a.hashCache)
	}
	return true
}

func (a *attempt) deliver(task core.Deliver) {
	workOf(task.Call).member.leave()
	if a.open[task.Call.ScriptID].isFile {
		defer a.census.countFile(-1)
	}
	if task.SyncTo != 0 {
		// A new result means that live work has been going on, which may have changed any file.
		a.hashCache = replay.CurrentHashes{}
	}
	// One sync after another would keep the calls that are running from writing. Waiting lets more results share one.
	if journal := a.run.log.journal; task.CanWait && task.SyncTo != 0 && journal != nil && !journal.IsSynced(task.SyncTo) {
		time.Sleep(time.Until(a.lastSync.Add(syncInterval)))
		a.lastSync = time.Now()
	}
	if a.run.sync(task.SyncTo) == nil {
		delete(a.open, task.Call.ScriptID)
		a.clock = max(a.clock, task.Time)
		a.lastUsage = *task.Usage
		a.tokens += a.lastUsage.Tokens()
		a.machine.Deliver(task.Call.ScriptID, task.Result)
	}
}

// check does the outside work of checking a recorded result. It sends nothing once ctx has ended, since a search
// or a command that was cut short would make a good result look stale.
func (a *attempt) check(ctx context.Context, task core.Task, cache *replay.CurrentHashes) {
	var found core.Input
	switch task := task.(type) {
	case core.Observe:
		if revision := task.Call.Request.Revision; revision != (effect.Revision{}) {
			ctx = effect.WithRevision(ctx, revision)
			cache = new(replay.CurrentHashes)
		}
		*cache = a.plan.Engine.Workspace.Hash(ctx, *cache, task.Paths, task.Searches)
		a.inputs.AddObserved(task.Reads, task.Searches, *cache)
		found = core.Observed{Call: task.Call, Hashes: *cache}
	case core.Repeat:
		value, err := workOf(task.Call).perform(ctx, repeatHost{})
		found = core.Repeated{Call: task.Call, Value: value, Err: err}
	case core.LookUp:
		found = core.LookedUp{Call: task.Call, Answers: a.cache.answers(ctx, task.Keys)}
	case core.OpenOlderRuns:
		runs, notices := a.earlier.openOlder()
		for _, text := range notices {
			a.run.apply(core.Noticed{Text: text})
		}
		found = core.Opened{Runs: runs}
	}
	if ctx.Err() == nil {
		a.run.apply(found)
	}
}

func (a *attempt) redoWrites(ctx context.Context, calls []*core.Call) {
	a.hashCache = replay.CurrentHashes{}
	for _, c := range calls {
		if _, err := workOf(c).perform(ctx, redoHost{run: a.run, call: c}); err != nil {
			a.run.apply(core.Stopped{Err: effect.Stopf(effect.KindStorage, "cannot put %s back as the script wrote it: %v", c.Label, err)})
		}
	}
}

// wait reports false if nothing can come: only questions are open, and nobody is there to answer.
func (a *attempt) wait(ctx context.Context, task core.Wait, woken <-chan struct{}) bool {
	a.hashCache = replay.CurrentHashes{}
	if a.collectAnswers(task) {
		return true
	}
	if !a.person.attend(task.Questions) && task.OnlyQuestions {
		return false
	}
	var poll <-chan time.Time
	if len(task.Questions) > 0 {
		poll = time.After(pollInterval)
	}
	select {
	case <-woken:
	case <-ctx.Done():
	case <-poll:
	case reply := <-a.person.replies:
		if answer, ok := a.person.take(reply); ok {
			a.run.closeQuestion(answer)
		}
	}
	return true
}

// startPolling returns a context that a stop request from another process ends, and marks the run as alive until
// release is called. The mark goes on after ctx has ended, because a write may still be finishing.
func (a *attempt) startPolling(ctx context.Context) (_ context.Context, release func()) {
	r := a.run
	if r.log.journal == nil {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	number, over := r.Last().Number, make(chan struct{})
	r.runs.MarkAlive(r.ID())
	go func() {
		ticks := time.NewTicker(pollInterval)
		defer ticks.Stop()
		for {
			select {
			case <-over:
				return
			case <-ticks.C:
			}
			r.keepJournal()
			_ = r.log.journal.Flush() // The next event meets the same error.
			r.runs.MarkAlive(r.ID())
			if r.runs.TakeStop(r.ID(), number) {
				cancel(errors.New("it was asked to stop"))
			}
		}
	}()
	return ctx, func() {
		over <- struct{}{}
		cancel(nil)
		r.runs.MarkAlive(r.ID())
	}
}
