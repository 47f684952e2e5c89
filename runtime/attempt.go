package runtime

import (
	"container/heap"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/vm"
)

// An attempt is one execution of the script. One goroutine steps the machine; live calls report to it under
// the run's mutex.
type attempt struct {
	run      *Run
	engine   *Engine
	workflow *Workflow
	args     json.RawMessage
	limits   effect.Limits
	// continuing says that the attempt picks up an unfinished run.
	continuing bool
	earlier    *earlierRun

	// These belong to the attempt's goroutine.
	machine *vm.Machine
	// open holds the script's calls that have had no result yet, by the machine's number for them.
	open map[int]*call
	// toStart are the calls that the journal could not answer, waiting to be started.
	toStart []*call
	trigger trigger
	nested  map[string]*Workflow
	clock   int64
	// delivered sums the usage, and deliveredHash the requests and results, of all that the script has been given.
	delivered     effect.Usage
	deliveredHash [2]uint64
	// writesToRedo holds, by path, the writes that were served although the file has another of their versions.
	writesToRedo map[string]*ready
	// firstLiveCallsEndID is above the numbers of the attempt's first live calls.
	firstLiveCallsEndID int
	sweptOrphans        bool
	hashCache           *hashCache
	openQuestions       openQuestions
	failures            map[int]bool
	absorbed            bool

	// These are guarded by the run's mutex.
	ready  readyQueue
	stop   *effect.Stop
	halted bool
	// changedDuringCommand holds the files that the run had read, and that changed during a blind write.
	changedDuringCommand []string
	invalidatedByWrite   bool
	lastFields           effect.Fields
	noticed              map[string]bool
	outcome              effect.Outcome
}

// A trigger is the result that the script is handling, or a supervisor, as the origin of new calls.
type trigger struct {
	// call numbers it in this run; earlier, in the run that it was reused from.
	call, earlier int
	made          map[string]int
}

func newAttempt(run *Run, workflow *Workflow, args json.RawMessage, options Options) *attempt {
	config := &workflow.engine.config
	a := &attempt{
		run: run, engine: workflow.engine, workflow: workflow, args: args,
		limits: options.Caps.over(config.Limits.Lower(workflow.Meta.Limits)),
		open:   map[int]*call{}, nested: map[string]*Workflow{}, failures: map[int]bool{}, noticed: map[string]bool{},
		writesToRedo:  map[string]*ready{},
		clock:         run.header.Created,
		openQuestions: newOpenQuestions(config.Ask),
		outcome:       effect.Outcome{Workflow: workflow.Name, Offline: config.Offline, Failures: []effect.Failure{}, Questions: []effect.Question{}},
	}
	if !config.Ephemeral {
		a.outcome.Run = run.ID()
	}
	return a
}

func (a *attempt) execute(ctx context.Context) effect.Outcome {
	if timeout := a.limits.Timeout; timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, time.Duration(timeout), effect.Stopf(effect.KindLimit,
			"the attempt reached its time limit of %s; to go on, resume it, or give it longer with --timeout %s", timeout, 2*timeout))
		defer cancel()
	}
	config := &a.engine.config
	a.machine = vm.Start(ctx, a.workflow.program, a.args, vm.Options{
		Host: &scriptHost{a}, Prelude: a.engine.globals.Prelude, Seed: uint64(a.run.header.Seed),
		Guard: vm.Guard{Step: config.MaxStep, Memory: config.MaxMemory, Stuck: config.OnStuck},
	})
	defer a.machine.Close()
	for more := true; more && !a.over(ctx); {
		more = a.advance(ctx)
	}
	return a.end(ctx)
}

// over reports whether the script needs, or may have, no further result.
func (a *attempt) over(ctx context.Context) bool {
	a.run.mu.Lock()
	stopped := a.stop != nil
	a.run.mu.Unlock()
	return stopped || ctx.Err() != nil || a.machine.Failed() || a.complete()
}

// complete reports whether the script has returned and left nothing that should still happen. A call that
// it merely forgot to await does happen; one that lost a race, or whose sibling failed, does not.
func (a *attempt) complete() bool {
	returned, withValue := a.machine.Returned()
	if !returned {
		return false
	}
	for _, open := range a.open {
		dropped := a.machine.Abandoned(open.id) && open.Class != effect.File || withValue && open.Op == vm.TimerOp
		if !dropped {
			return false
		}
	}
	return true
}

// advance delivers one result, or waits for one. It reports false if none can come.
//
// Results go to the script one at a time, lowest order first, and no live call starts while a recorded
// result is waiting: that is what makes a script take the same path as before.
func (a *attempt) advance(ctx context.Context) bool {
	a.run.mu.Lock()
	if len(a.ready) == 0 || a.ready[0].live {
		if a.mustRestore() {
			a.run.mu.Unlock()
			a.restoreWrites(ctx)
			return true
		}
		a.startPending(ctx)
	}
	var next *ready
	if len(a.ready) > 0 {
		next = heap.Pop(&a.ready).(*ready)
	}
	a.run.mu.Unlock()

	switch {
	case next == nil:
		return a.wait(ctx)
	case next.live:
		a.hashCache = nil
		if a.run.sync(next.record.Finished) == nil {
			a.deliver(next)
		}
	default:
		a.replay(ctx, next)
	}
	return true
}

// replay delivers a recorded result if it still stands, and otherwise leaves its call to be started.
func (a *attempt) replay(ctx context.Context, hit *ready) {
	if hit.call.request.Repeat && !a.continuing {
		a.restoreWrites(ctx)
	}
	if a.hashCache == nil {
		a.hashCache = a.newHashCache()
	}
	if !a.serve(ctx, hit, a.hashCache) {
		a.toStart = append(a.toStart, hit.call)
		return
	}
	if hit.call.Class == effect.File {
		a.trackWrite(ctx, hit)
	}
	a.deliver(hit)
}

func (a *attempt) wait(ctx context.Context) bool {
	a.hashCache = nil
	a.sweepOrphans()
	onlyQuestions := len(a.open) <= len(a.openQuestions.waiting)
	if a.collectAnswers(onlyQuestions) {
		return true
	}
	if !a.openQuestions.inPerson() && onlyQuestions {
		return false
	}
	if a.run.journal != nil {
		_ = a.run.journal.Flush() // The next event meets the same error.
	}
	select {
	case <-a.run.wake:
	case <-ctx.Done():
	case <-a.openQuestions.poll():
	case reply := <-a.openQuestions.replies:
		a.takeReply(reply)
	}
	return true
}

func (a *attempt) deliver(next *ready) {
	c, record := next.call, next.record
	if c.then != nil {
		c.then(next.result)
		return
	}
	if a.open[c.id] == nil {
		return
	}
	delete(a.open, c.id)
	a.run.mu.Lock()
	a.run.ledger.Delivered(record)
	if failure := next.result.Failure; failure != nil {
		a.failures[c.id] = a.countFailure(c, failure)
	}
	a.run.mu.Unlock()

	a.clock = max(a.clock, record.Time)
	a.delivered = a.delivered.Plus(record.Usage)
	if c.Op != vm.TimerOp {
		a.extendDeliveredHash(c.Key, next.result)
	}
	a.trigger = trigger{call: record.ID, earlier: c.earlierID()}
	a.machine.Deliver(c.id, next.result)
}

// countFailure lists a failed agent call in the outcome, and reports whether it was one.
func (a *attempt) countFailure(c *call, failure *effect.Failure) bool {
	if c.Class != effect.Agent {
		return false
	}
	a.outcome.Calls.Failed++
	a.outcome.Failures = append(a.outcome.Failures, effect.Failure{Label: c.Label, Role: c.Role, Kind: failure.Kind, Message: failure.Message})
	return true
}

// halt stops the attempt. Only a cap lets the calls under way send further requests. a.run.mu must be held.
func (a *attempt) halt(err error) {
	stop, ok := errors.AsType[*effect.Stop](err)
	if !ok {
		stop = effect.Stopf(effect.KindConfig, "%v", err)
	}
	if a.stop == nil || !a.halted && stop.Kind != effect.KindLimit {
		a.stop = stop
	}
	a.halted = a.halted || stop.Kind != effect.KindLimit
	a.run.signal()
}

// notice tells the user something, unless this attempt already has. a.run.mu must be held.
func (a *attempt) notice(text string) {
	if !a.noticed[text] {
		a.noticed[text] = true
		a.run.emit(effect.Event{Type: effect.EventNotice, Text: text})
	}
}

// readyQueue is a heap of the results that wait to be delivered.
type readyQueue []*ready

func (q readyQueue) Len() int { return len(q) }
func (q readyQueue) Less(i, j int) bool {
	return q[i].order < q[j].order || q[i].order == q[j].order && q[i].call.id < q[j].call.id
}
func (q readyQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *readyQueue) Push(x any)   { *q = append(*q, x.(*ready)) }
func (q *readyQueue) Pop() any {
	last := len(*q) - 1
	x := (*q)[last]
	(*q)[last], *q = nil, (*q)[:last]
	return x
}
