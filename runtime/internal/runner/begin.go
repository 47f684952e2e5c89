package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/core"
	"github.com/baton/baton/runtime/internal/journal"
	"github.com/baton/baton/runtime/internal/observe"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/reuse"
	"github.com/baton/baton/runtime/internal/vm"
	"github.com/baton/baton/runtime/secret"
)

// ErrReload is the cause of an attempt's end that leaves its calls running for the next attempt.
var ErrReload = errors.New("a newer attempt takes over")

// An Engine is what an attempt takes from its engine's settings. Package runtime documents the fields.
type Engine struct {
	Workspace          observe.Workspace
	Globals            effect.Binding
	OnDemand           []fs.FS
	Prepare            []func(notice func(string)) error
	Concurrency        int
	Budget             effect.Budget
	Secrets            *secret.Set
	Offline, Ephemeral bool
	Cache              effect.Cache
	CacheReadOnly      bool
	OnEvent            func(effect.Event)
	Ask                func(context.Context, effect.Question) (string, error)
	Guard              vm.Guard
}

// A Workflow is a loaded script.
type Workflow struct {
	Name, Path string
	// Files are the absolute paths whose change or appearance would change the workflow.
	Files   []string
	Program *vm.Program
	// Admit checks that the workflow may run with some arguments, and returns those as the script will see them.
	Admit func(args json.RawMessage) (json.RawMessage, error)
}

// A Plan describes one attempt. Package runtime documents the options.
type Plan struct {
	Engine   *Engine
	Workflow Workflow
	// Load loads a nested workflow. With an error, only the workflow's Files are of use.
	Load   func(reference string) (Workflow, error)
	Limits effect.Limits
	// Notice, if not empty, is shown at the start.
	Notice string

	Args, Settings                                     json.RawMessage
	Reuse, CacheVariant, URL                           string
	AlsoReuse                                          []string
	Redo                                               []string
	RetryFailed, KeepFailures, Reload, CallsPerAttempt bool
}

func (p *Plan) retry() replay.Retry {
	switch {
	case p.RetryFailed:
		return replay.RetryAll
	case p.KeepFailures:
		return replay.RetryNone
	case p.Reload:
		return replay.RetryEdited
	}
	return replay.RetryUsual
}

// Attempt runs a workflow from the top. The error says why the attempt could not begin.
func (r *Run) Attempt(ctx context.Context, plan Plan) (effect.Outcome, error) {
	a, err := r.begin(plan)
	if err != nil {
		return effect.Outcome{}, err
	}
	defer a.earlier.close()
	a.recoverFromCrash(ctx)
	for _, prepare := range plan.Engine.Prepare {
		if err := prepare(func(text string) { r.apply(core.Noticed{Text: text}) }); err != nil {
			r.apply(core.Stopped{Err: err})
		}
	}
	ctx, release := a.startPolling(ctx)
	defer release()
	r.batches.start(plan.Engine.Globals.Batches)
	return a.execute(ctx), nil
}

// begin checks all that can be checked beforehand, so that a refused attempt stores nothing, and then journals
// the start of the attempt.
func (r *Run) begin(plan Plan) (*attempt, error) {
	engine, workflow := plan.Engine, plan.Workflow
	args, err := workflow.Admit(plan.Args)
	if err != nil {
		r.noteDenial(err)
		return nil, err
	}
	began := core.Began{Reload: plan.Reload, Retry: plan.retry()}
	r.locked(func(s *core.State) []core.Action {
		began.Redo, err = s.Ledger().SelectRedo(plan.Redo)
		return nil
	})
	if err != nil {
		return nil, err
	}
	a := &attempt{
		run: r, plan: plan, args: args, inputs: observe.NewInputs(engine.Workspace), earlier: &earlierRuns{runs: r.runs},
		open: map[int]openCall{}, nested: map[string]Workflow{}, clock: r.header.Created, person: newPerson(engine.Ask),
	}
	began.Settings = core.Settings{ScriptHash: workflow.Program.Bundle.Hash(), Concurrency: engine.Concurrency, Secrets: engine.Secrets}
	began.Attempt = effect.Attempt{
		Run: r.ID(), Workflow: workflow.Name, Path: workflow.Path, Workspace: r.runs.Relative(engine.Workspace.Dir), Args: args, GivenArgs: plan.Args,
		Phases: workflow.Program.Meta.Phases, Limits: plan.Limits, Offline: engine.Offline, Reuse: plan.Reuse, Settings: plan.Settings,
	}
	last := r.Last()
	a.rules = last.NextRules()
	began.Attempt.Rules = a.rules
	began.Attempt.CacheVariant = cmp.Or(plan.CacheVariant, last.CacheVariant)
	began.Attempt.URL = last.URL
	if last.Number == 0 {
		began.Attempt.URL = plan.URL
	}
	a.cache = r.newCacheTraffic(engine.Cache)
	if engine.Cache != nil {
		began.Cache = reuse.CacheUse{Read: true, Write: !engine.CacheReadOnly && !engine.Offline, Variant: began.Attempt.CacheVariant}
	}
	if plan.Reuse != "" {
		if began.Reuse, err = a.earlier.open(plan.Reuse); err != nil {
			return nil, err
		}
		began.Attempt.AlsoReuse = a.earlier.chooseOlder(r.ID(), began.Reuse, plan.AlsoReuse)
	}
	if err := r.prepareStorage(engine); err != nil {
		a.earlier.close()
		return nil, err
	}
	r.tasks.setLimit(engine.Concurrency)
	r.locked(func(s *core.State) []core.Action {
		r.attempt, r.log.onEvent, r.log.inputs = a, engine.OnEvent, a.inputs
		if plan.CallsPerAttempt {
			r.meter.begin(plan.Limits, 0)
		} else {
			r.meter.begin(plan.Limits, s.Ledger().PaidCalls)
		}
		_, actions := s.Apply(time.Now(), began)
		return actions
	})
	a.journalSources(workflow)
	if plan.Notice != "" {
		r.apply(core.Noticed{Text: plan.Notice})
	}
	return a, nil
}

// prepareStorage joins the project's budget, and makes the journal of a new run.
func (r *Run) prepareStorage(engine *Engine) (err error) {
	isNew := r.log.journal == nil && !engine.Ephemeral
	if isNew && r.named {
		if err := journal.RemoveUnbegun(r.runs.Dir(r.ID())); err != nil {
			return err
		}
	}
	if err := r.joinBudget(engine); err != nil || !isNew {
		return err
	}
	r.log.journal, err = r.runs.Create(r.header)
	if err == nil && r.named {
		_ = r.record().Reopen(r.ID()) // Closing the run records it in any case.
	}
	return err
}

func (a *attempt) journalSources(workflow Workflow) {
	for _, source := range workflow.Program.Bundle.Sources {
		a.run.apply(core.Loaded{Path: source.Name, Hash: effect.Hash([]byte(source.Text)), Text: source.Text})
	}
}

// StoredSources returns, by path, the journal's text of each script file under a prefix.
func (r *Run) StoredSources(prefix string) (texts map[string]string, err error) {
	if r.log.journal != nil {
		r.locked(func(s *core.State) []core.Action {
			texts, err = s.Ledger().StoredSources(&r.log, prefix)
			return nil
		})
	}
	return texts, err
}
