package eval

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/scratch"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// A model has the globals of every run that asks it, so that all of them heed what one learns of a provider.
type model struct {
	*config.Engine
	name   string
	config runtime.Config
}

func (b *batch) newModel(name string) (*model, error) {
	m, settings := &model{name: name}, b.Settings
	settings.Model = name
	var err error
	m.Engine, err = b.Project.Engine(settings, func(c *runtime.Config) { m.config = *c })
	if err == nil {
		b.engines = append(b.engines, m.Engine)
	}
	return m, err
}

// A job is one attempt to make: of a trial's workflow, or of its judge.
type job struct {
	model    *model
	workflow *runtime.Workflow
	options  runtime.Options
	offline  bool
	// script is nil for a judge.
	script *script
	files  *trialFiles
	// id is the field of link that names the job's run. If it is set, that run is continued.
	link *link
	id   *string
}

// spending is what an attempt paid, what its reused answers once cost, and whom it asked.
type spending struct {
	paid, saved effect.Usage
	models      []string
}

func (s spending) plus(more spending) spending {
	models := slices.Concat(s.models, more.models)
	slices.Sort(models)
	return spending{s.paid.Plus(more.paid), s.saved.Plus(more.saved), slices.Compact(models)}
}

// performed is how a job went. attempt is 0 if it did not start.
type performed struct {
	outcome effect.Outcome
	attempt int
	seconds float64
	spending
}

func (b *batch) perform(ctx context.Context, j job) performed {
	if err := b.whyNotStart(ctx); err != nil {
		return performed{outcome: notStarted(err)}
	}
	if own := b.copyOfLastAttempt(ctx, j); own != nil {
		if err := b.moveTo(ctx, j.files, own); err != nil {
			return performed{outcome: runtime.Refused(err)}
		}
	}
	done, wantsToWrite := b.performOnce(ctx, j)
	if !wantsToWrite {
		return done
	}
	if err := b.moveTo(ctx, j.files, scratch.New(ctx, b.Project.Root, *j.id)); err != nil {
		done.outcome.Error = runtime.Refused(err).Error
		return done
	}
	rest, _ := b.performOnce(ctx, j)
	return rest.after(done)
}

// after adds the attempt that stopped before a write to the one that went on from it. What the first paid for is no
// reuse to the evaluation.
func (p performed) after(first performed) performed {
	paidFirst := min(first.outcome.Calls.Live, p.outcome.Calls.Reused)
	p.outcome.Calls.Live += paidFirst
	p.outcome.Calls.Reused -= paidFirst
	p.seconds += first.seconds
	if p.saved.Tokens() >= first.paid.Tokens() {
		p.saved = p.saved.Minus(first.paid)
	}
	p.spending = p.plus(spending{paid: first.paid, models: first.models})
	return p
}

func (b *batch) performOnce(ctx context.Context, j job) (done performed, wantsToWrite bool) {
	var seen view.Run
	var stopped atomic.Bool
	outcome, err := b.attempt(ctx, j, seen.Apply, &stopped)
	if err != nil {
		return performed{outcome: runtime.Refused(err)}, false
	}
	done = performed{outcome: outcome, attempt: seen.Attempt.Number, seconds: max(seen.Elapsed().Seconds(), 0.001)}
	done.paid = seen.Spent.Minus(seen.Attempt.Spent)
	done.saved = seen.Saved
	for _, total := range seen.ByModel() {
		if !j.offline {
			done.models = append(done.models, total.Name)
		}
	}
	return done, stopped.Load() && outcome.Status == effect.Stopped
}

func (b *batch) whyNotStart(ctx context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stop != nil {
		return &effect.Stop{Kind: b.stop.Kind, Message: b.stop.Message}
	}
	return context.Cause(ctx)
}

func notStarted(cause error) effect.Outcome {
	outcome := runtime.Refused(cause)
	outcome.Status = effect.Stopped
	outcome.Error.Message = "not started, because " + cause.Error()
	if _, stops := errors.AsType[*effect.Stop](cause); !stops {
		outcome.Status = effect.Interrupted
		outcome.Error.Kind = "interrupted"
		outcome.Error.Message = "not started"
	}
	return outcome
}

// attempt sets stopped if it ends before a write to the shared workspace.
func (b *batch) attempt(ctx context.Context, j job, follow func(effect.Event), stopped *atomic.Bool) (effect.Outcome, error) {
	settings, configured, pool := j.model.Settings, j.model.config, b.pool
	var own *config.Engine
	var err error
	switch {
	case j.offline:
		// A dry run's files keep what is written in memory, so offline cases see nothing of each other.
		settings.DryRun = true
		if j.script != nil && j.script.scripted {
			settings.Concurrency = 1
			pool = pool.WithOwnSlots()
		}
		own, err = b.Project.Engine(settings, func(c *runtime.Config) { configured = *c })
	case j.files.own != nil:
		own, configured, err = b.engineIn(j.files.own, j)
	default:
		b.stopBeforeWrites(&configured, stopped)
	}
	if err != nil {
		return effect.Outcome{}, err
	}
	if own != nil {
		defer own.Close()
	}
	b.connect(&configured, j, follow, stopped)
	engine, err := runtime.New(configured)
	if err != nil {
		return effect.Outcome{}, err
	}
	options := j.options
	options.Settings, err = effect.JSON(settings)
	if err != nil {
		return effect.Outcome{}, err
	}
	run, err := b.open(pool, engine, j)
	if err != nil {
		return effect.Outcome{}, err
	}
	defer run.Close()
	if last := run.Last(); last.Number > 0 {
		options.Reuse = last.Reuse
	}
	options.Caps = settings.Caps
	if !b.isStored(options.Reuse) {
		options.Reuse = ""
	}
	return run.Attempt(ctx, j.workflow.On(engine), options), nil
}

// isStored is false for a run that has been deleted, or was killed before it began.
func (b *batch) isStored(id string) bool {
	return id != "" && b.Project.History().Summary(id).Attempts > 0
}

// open continues the job's run if it has one, and otherwise links a new one.
func (b *batch) open(pool runtime.Pool, engine *runtime.Engine, j job) (*runtime.Run, error) {
	if j.offline {
		return pool.NewRun(engine), nil
	}
	if b.isStored(*j.id) {
		return pool.Open(engine.History(), *j.id)
	}
	run := pool.NewRun(engine)
	*j.id = run.ID()
	return run, b.record.add(*j.link, true)
}

func (b *batch) connect(engine *runtime.Config, j job, follow func(effect.Event), stopped *atomic.Bool) {
	engine.OnStuck = b.OnStuck
	engine.OnEvent = func(event effect.Event) {
		follow(event)
		if j.script != nil {
			j.script.follow(event)
		}
		if !j.offline && event.Type == effect.EventNotice && !stopped.Load() {
			b.notice(event.Text)
		}
	}
	if j.script != nil {
		engine.Ask = j.script.ask
	}
	if !j.offline {
		engine.OnEvent = b.Project.Traced(engine.OnEvent)
		return
	}
	engine.Cache = nil
	handlers := engine.Bindings[0].Handlers
	handlers[agentOp] = b.standIns.Handlers[agentOp]
	if j.script != nil && j.script.scripted {
		j.script.answer(handlers)
		inOneLane(handlers)
		engine.Bindings[0].Pack = oneByOne(engine.Bindings[0].Pack)
	}
}

func (b *batch) notice(text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.noticed[text] {
		b.noticed[text] = true
		b.OnNotice(text)
	}
}
