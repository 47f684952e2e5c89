package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// An Evaluation is a workflow and how to run its cases.
type Evaluation struct {
	Project  *config.Project
	Workflow string
	// Settings hold the caps and the concurrency that all cases share.
	Settings config.Settings
	// Live asks the model even in cases with replies, which then answer only the questions to people.
	Live bool
	// Reuse takes still-valid answers from the latest stored run with each case's arguments.
	Reuse     bool
	Threshold float64

	// OnCase gets each case as it ends, and OnNotice each different notice of the cases that ask a model.
	// They are called one at a time.
	OnCase   func(Result)
	OnNotice func(string)
	// OnStuck is as in [runtime.Config].
	OnStuck func(*effect.Problem)
}

// A batch is an evaluation under way.
type batch struct {
	Evaluation
	pool runtime.Pool
	// globals serve every case that asks a model, so that all of them heed what one learns of a provider.
	globals  []effect.Binding
	standIns *bindings.Standard

	mu      sync.Mutex
	noticed map[string]bool
	spent   effect.Usage
	// stop is why no further case starts.
	stop *effect.Problem
}

// Run runs the cases. The error is for a workflow or settings that do not load.
func (e Evaluation) Run(ctx context.Context, cases []Case) (Report, error) {
	b := &batch{Evaluation: e, noticed: map[string]bool{}}
	concurrency := runtime.DefaultConcurrency
	engine, err := e.Project.Engine(e.Settings, func(c *runtime.Config) { b.globals, concurrency = c.Bindings, cmp.Or(c.Concurrency, concurrency) })
	if err != nil {
		return Report{}, err
	}
	defer engine.Close()
	offline, err := e.Project.Engine(config.Settings{Offline: true, Allow: e.Settings.Allow}, nil)
	if err != nil {
		return Report{}, err
	}
	defer offline.Close()
	b.standIns = offline.Globals
	workflow, err := engine.Load(e.Workflow)
	if err != nil {
		return Report{}, err
	}
	earlier, err := b.earlierRuns(workflow, cases)
	if err != nil {
		return Report{}, err
	}

	limits := engine.Limits(effect.Limits{}, e.Settings.Caps)
	b.pool = runtime.NewPool(limits)
	if limits.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, time.Duration(limits.Timeout),
			effect.Stopf(effect.KindLimit, "the cases together reached their time limit of %s; give them longer with --timeout", limits.Timeout))
		defer cancel()
	}
	results := make([]Result, len(cases))
	// A case that waited for slots behind all the others would use up its own time limit.
	var running errgroup.Group
	running.SetLimit(concurrency)
	samples := map[string]int{}
	for i, c := range cases {
		options := runtime.Options{Args: c.Args, Reuse: earlier[i]}
		// Cases with equal arguments are separate samples, so they must not share answers.
		if args, err := workflow.Meta.BindArgs(c.Args); err == nil && !b.isOffline(c) {
			if samples[string(args)]++; samples[string(args)] > 1 {
				options.CacheVariant = fmt.Sprint("sample ", samples[string(args)])
			}
		}
		running.Go(func() error {
			results[i] = b.evaluate(ctx, i+1, c, options)
			return nil
		})
	}
	_ = running.Wait() // No case returns an error.
	return newReport(workflow.Name, results, b.spent, e.Threshold), nil
}

func (b *batch) isOffline(c Case) bool { return b.Settings.Offline || c.scripted && !b.Live }

func (b *batch) evaluate(ctx context.Context, number int, c Case, options runtime.Options) Result {
	script := newScript(c, b.standIns)
	outcome, started := b.notStarted(ctx)
	if started {
		outcome = b.attempt(ctx, c, script, options)
	}
	result := Result{Number: number, Name: c.Name, Args: c.Args, Outcome: outcome, Reason: judge(c, outcome)}
	result.Offline = b.isOffline(c)
	if script.mistake != nil {
		result.Status, result.Reason = effect.Failed, script.mistake.Error()
	} else if result.Offline && started {
		result.Unused = unused(script.entries, script.names)
	}
	result.Pass = result.Reason == ""

	b.mu.Lock()
	defer b.mu.Unlock()
	if result.Status == effect.Stopped && !result.Pass && (outcome.Error.Kind != effect.KindLimit || b.pool.UsedUp()) {
		b.stop = cmp.Or(b.stop, outcome.Error)
	}
	if started {
		b.OnCase(result)
	}
	return result
}

// notStarted returns the outcome of a case that comes too late to start, or else true.
func (b *batch) notStarted(ctx context.Context) (outcome effect.Outcome, mayStart bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	cause := context.Cause(ctx)
	if b.stop != nil {
		cause = &effect.Stop{Kind: b.stop.Kind, Message: b.stop.Message}
	}
	if cause == nil {
		return outcome, true
	}
	outcome = runtime.Refused(cause)
	outcome.Status, outcome.Error.Message = effect.Stopped, "not started, because "+cause.Error()
	if _, stops := errors.AsType[*effect.Stop](cause); !stops {
		outcome.Status, outcome.Error.Kind, outcome.Error.Message = effect.Interrupted, "interrupted", "not started"
	}
	return outcome, false
}

func (b *batch) attempt(ctx context.Context, c Case, script *script, options runtime.Options) effect.Outcome {
	settings, pool := b.Settings, b.pool
	// A dry run's files keep what is written in memory, so offline cases see nothing of each other.
	settings.DryRun = b.isOffline(c)
	if settings.DryRun && c.scripted {
		settings.Concurrency, pool = 1, pool.WithOwnSlots()
	}
	engine, err := b.Project.Engine(settings, func(engine *runtime.Config) { b.connect(engine, c, script) })
	if err != nil {
		return runtime.Refused(err)
	}
	defer engine.Close()
	workflow, err := engine.Load(b.Workflow)
	if err != nil {
		return runtime.Refused(err)
	}
	options.Caps = settings.Caps
	if options.Settings, err = effect.JSON(engine.Settings); err != nil {
		return runtime.Refused(err)
	}
	run := pool.NewRun(engine.Engine)
	defer run.Close()
	return run.Attempt(ctx, workflow, options)
}

func (b *batch) connect(engine *runtime.Config, c Case, script *script) {
	offline := b.isOffline(c)
	engine.Ask, engine.OnStuck = script.ask, b.OnStuck
	engine.OnEvent = func(event effect.Event) {
		script.follow(event)
		if !offline && slices.Contains([]effect.EventType{effect.EventNotice, effect.EventSpent}, event.Type) {
			b.hear(event)
		}
	}
	if !offline {
		engine.Bindings = b.globals
		return
	}
	engine.Cache = nil
	handlers := engine.Bindings[0].Handlers
	handlers[agentOp] = b.standIns.Handlers[agentOp]
	if c.scripted {
		script.answer(handlers)
		inOneLane(handlers)
	}
}

func (b *batch) hear(event effect.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if event.Type == effect.EventSpent {
		b.spent = b.spent.Plus(*event.Usage)
	} else if !b.noticed[event.Text] {
		b.noticed[event.Text] = true
		b.OnNotice(event.Text)
	}
}
