// Package dryrun estimates what a run would take, by running it with real files and stand-in answers.
package dryrun

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// mostCalls ends a loop that only a real answer would end.
const mostCalls = 20_000

// A Run is what to estimate.
type Run struct {
	Project  *config.Project
	Workflow string
	Args     json.RawMessage
	// Settings are those that the real run would have.
	Settings config.Settings
	// OnEvent gets the events of the pass that the report describes, and OnStuck is as in [runtime.Config].
	OnEvent func(effect.Event)
	OnStuck func(*effect.Problem)
}

// An estimator makes several passes over one script.
type estimator struct {
	Run
	// limits are the real run's caps.
	limits effect.Limits
	// commands hold the results of read-only commands, so that each runs once for all passes.
	commands sync.Map
}

// A pass is one execution of the script.
type pass struct {
	view.Run
	outcome effect.Outcome
	events  []effect.Event
	// withTools holds the agents that could take several turns, and skipped the commands that did not run.
	withTools, skipped map[int]bool

	mu sync.Mutex
	// least is the least that its calls could use.
	least effect.Usage
}

// Estimate runs the script and reports on it. The error is for a workflow or settings that do not load.
func (r Run) Estimate(ctx context.Context) (Report, error) {
	r.Settings.DryRun = true
	e := &estimator{Run: r}
	engine, err := r.Project.Engine(r.Settings, nil)
	if err != nil {
		return Report{}, err
	}
	defer engine.Close()
	workflow, err := engine.Load(r.Workflow)
	if err != nil {
		return Report{}, err
	}
	e.limits = engine.Limits(workflow.Meta.Limits, r.Settings.Caps)

	// A script may size its work by budget.total, so the token cap is lifted only if it is reached.
	caps := runtime.Caps{Calls: new(max(mostCalls, e.limits.Calls)), Cost: new(0.0), Tokens: &e.limits.Tokens, Timeout: r.Settings.Caps.Timeout}
	first := e.pass(ctx, caps, nil)
	if e.limits.Tokens > 0 && first.outcome.Status == effect.Stopped && first.Spent.Tokens() >= e.limits.Tokens {
		caps.Tokens = new(int64(0))
		first = e.pass(ctx, caps, nil)
	}
	for _, event := range first.events {
		r.OnEvent(event)
	}
	if calls := first.outcome.Calls.Live; first.outcome.Status == effect.Stopped && calls >= *caps.Calls {
		first.outcome.Error.Message = fmt.Sprintf("a dry run ends after %d calls; the script may loop until it gets an answer that no stand-in gives", calls)
	}

	var others []*pass
	if status := first.outcome.Status; status != effect.Invalid && status != effect.Stopped && status != effect.Interrupted {
		caps.Calls, caps.Timeout = new(5*first.outcome.Calls.Live+100), new(effect.Duration(10*first.Elapsed()+10*time.Second))
		for _, shape := range shapes {
			others = append(others, e.pass(ctx, caps, &shape))
		}
		others = e.probe(ctx, caps, first, others)
	}
	if ctx.Err() != nil {
		first.outcome.Status, others = effect.Interrupted, nil
	}
	return newReport(first, others, e.limits), nil
}

// probe adds passes with the script's own words and numbers as answers.
func (e *estimator) probe(ctx context.Context, caps runtime.Caps, first *pass, others []*pass) []*pass {
	// mostProbed bounds the calls of all these passes, and so their time. The first two are always made.
	const mostProbed = 40_000
	all := probes(first.events)
	for _, shape := range all[:min(len(all), max(2, mostProbed/max(first.outcome.Calls.Live, 1)))] {
		// An answer that ends the script with an error says nothing of what a run costs.
		if tried := e.pass(ctx, caps, &shape); tried.outcome.Status == first.outcome.Status || tried.outcome.Status == effect.Done {
			others = append(others, tried)
		}
	}
	return others
}

// measuring adds up the least that each agent could use.
func (p *pass) measuring(handler effect.Handler) effect.Handler {
	perform := handler.Perform
	add := func(least effect.Usage) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.least = p.least.Plus(least)
	}
	handler.Perform = func(ctx context.Context, host effect.Host, request effect.Request) (any, error) {
		return perform(bindings.WithLeast(ctx, add), host, request)
	}
	return handler
}

// pass runs the script with the usual stand-ins, or with those of another shape.
func (e *estimator) pass(ctx context.Context, caps runtime.Caps, other *shape) *pass {
	p := &pass{withTools: map[int]bool{}, skipped: map[int]bool{}}
	engine, err := e.Project.Engine(e.Settings, func(engine *runtime.Config) {
		engine.OnStuck = e.OnStuck
		engine.OnEvent = func(event effect.Event) {
			if p.Apply(event); other == nil {
				p.events = append(p.events, event)
			}
			if event.Type == effect.EventQueued {
				p.withTools[event.Call], p.skipped[event.Call] = event.Request["tools"] != nil || event.Request["functions"] != nil, event.Request["offline"] != nil
			}
		}
		handlers := engine.Bindings[0].Handlers
		handlers["exec"], handlers["fetch"] = e.remembering(handlers["exec"]), e.remembering(handlers["fetch"])
		handlers["agent"] = p.measuring(handlers["agent"])
		if other != nil {
			other.apply(handlers)
		}
	})
	if err != nil {
		p.outcome = runtime.Refused(err)
		return p
	}
	defer engine.Close()
	workflow, err := engine.Load(e.Workflow)
	if err != nil {
		p.outcome = runtime.Refused(err)
		return p
	}
	run := engine.NewRun()
	defer run.Close()
	p.outcome = run.Attempt(ctx, workflow, runtime.Options{Args: e.Args, Caps: caps})
	return p
}

// remembering answers a read-only command or request with what it gave in an earlier pass.
func (e *estimator) remembering(handler effect.Handler) effect.Handler {
	perform := handler.Perform
	var own sync.Map
	handler.Perform = func(ctx context.Context, host effect.Host, request effect.Request) (any, error) {
		key, _ := effect.JSON(request.Fields)
		// A command that one pass repeats may be polling, so only its first result is shared.
		if _, repeated := own.LoadOrStore(string(key), true); repeated || !request.Repeat {
			return perform(ctx, host, request)
		}
		if value, known := e.commands.Load(string(key)); known {
			return value, nil
		}
		value, err := perform(ctx, host, request)
		if err == nil {
			e.commands.Store(string(key), value)
		}
		return value, err
	}
	return handler
}

// Skip makes every call of some ops give what a skipped one does, even if it is read-only.
func Skip(handlers map[string]effect.Handler, ops ...string) {
	for _, op := range ops {
		handler := handlers[op]
		handler.Perform = func(context.Context, effect.Host, effect.Request) (any, error) { return json.RawMessage("null"), nil }
		handlers[op] = handler
	}
}
