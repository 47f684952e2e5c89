package eval

import (
	"cmp"
	"context"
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

// MaxTrials is the most cases × models × repeats of one evaluation.
const MaxTrials = 1_000_000

// An Evaluation is a workflow, its cases and how to run them.
type Evaluation struct {
	Project  *config.Project
	Workflow string
	Cases    []Case
	// Input names the file of cases. Evaluations of one workflow and input follow on from each other.
	Input string
	// Settings hold the caps and the concurrency that all cases share.
	Settings config.Settings
	// Live asks the model even in cases with replies, which then answer only the questions to people.
	Live bool
	// Reuse takes still-valid answers from the latest stored run with each case's arguments. Fresh continues no
	// earlier evaluation.
	Reuse, Fresh bool
	Threshold    float64
	// Compare lists models to run each case on, and Repeat, at least 1, says how often.
	Compare []string
	Repeat  int
	// Judge is the workflow that judges every result. Without it, only cases with a rubric are judged.
	Judge, JudgeModel string
	// Baseline is the evaluation to compare with. Default: the last that has a verdict on one of the cases.
	Baseline string

	// OnStart gets the number of trials, OnCase each as it ends, and OnNotice each different notice of the runs that
	// ask a model. They are called one at a time.
	OnStart  func(trials int)
	OnCase   func(Result)
	OnNotice func(string)
	// OnStuck is as in [runtime.Config].
	OnStuck func(*effect.Problem)
}

// GoesOn reports whether the evaluation continues an unfinished one by itself. A plain one needs Reuse to.
func (e Evaluation) GoesOn() bool {
	return len(e.Compare) > 0 || e.Repeat > 1 || slices.ContainsFunc(e.Cases, e.isJudged)
}

func (e Evaluation) isOffline(c Case) bool { return e.Settings.Offline || c.scripted && !e.Live }

// A batch is an evaluation under way.
type batch struct {
	Evaluation
	workflow *runtime.Workflow
	models   []*model
	standIns *bindings.Standard
	// judge is nil if no case is judged.
	judge     *runtime.Workflow
	judgeWith *model
	judgeHash string
	engines   []*config.Engine
	pool      runtime.Pool

	store  Store
	record *record
	// earlier holds the links of the last evaluation. If continues is set, their runs get another attempt.
	earlier   map[string]link
	continues bool
	// baselines are the evaluations to compare with, the latest first.
	baselines []Summary

	mu      sync.Mutex
	noticed map[string]bool
	// stop is why no further run starts.
	stop *effect.Problem
}

// Run runs the cases. With an error, nothing has been paid.
func (e Evaluation) Run(ctx context.Context) (Report, error) {
	b := &batch{Evaluation: e, noticed: map[string]bool{}, store: Store{e.Project.Root}}
	defer func() {
		for _, engine := range b.engines {
			engine.Close()
		}
	}()
	if err := b.load(); err != nil {
		return Report{}, err
	}
	if len(e.Cases)*len(b.models) > MaxTrials/e.Repeat {
		return Report{}, fmt.Errorf("cases × models × repeats is over the limit of %d; lower --repeat, or split the cases", MaxTrials)
	}
	trials := b.plan(e.Cases)
	if err := b.begin(trials); err != nil {
		return Report{}, err
	}

	report := newReport(b.workflow.Name, b.runAll(ctx, trials), e.Threshold)
	report.Warnings = e.vacuousWarnings()
	if len(e.Compare) > 0 || e.Repeat > 1 {
		report.compareModels()
	}
	b.compareWithEarlier(&report)
	if err := b.record.end(&report); err != nil {
		report.Warnings = append(report.Warnings, err.Error())
	}
	return report, nil
}

// load compiles each script once, so that an edit during the evaluation changes no trial.
func (b *batch) load() error {
	names, judgeModel := b.chooseModels()
	for _, name := range names {
		model, err := b.newModel(name)
		if err == nil && len(b.Compare) > 0 {
			err = model.Check(effect.Defaults{})
		}
		if err != nil {
			return err
		}
		b.models = append(b.models, model)
	}
	offline, err := b.Project.Engine(config.Settings{Offline: true, Allow: b.Settings.Allow}, nil)
	if err != nil {
		return err
	}
	b.standIns = offline.Globals
	b.engines = append(b.engines, offline)
	b.workflow, err = b.models[0].Load(b.Workflow)
	if err != nil {
		return err
	}
	for i, c := range b.Cases {
		if err := c.checkArgs(b.workflow.Meta); err != nil {
			return fmt.Errorf("%s: %s: %w", b.Input, cmp.Or(c.place, fmt.Sprint("case ", i+1)), err)
		}
	}
	if b.Judge == "" && !slices.ContainsFunc(b.Cases, b.isJudged) {
		return nil
	}
	if err := b.loadJudge(judgeModel); err != nil {
		return err
	}
	b.judgeHash = b.judge.Hash()
	return nil
}

// chooseModels returns the models to run on, "" being the usual one, and the one judge of them all.
func (b *batch) chooseModels() (names []string, judge string) {
	if len(b.Compare) == 0 {
		return []string{b.Settings.Model}, cmp.Or(b.JudgeModel, b.Settings.Model)
	}
	own := cmp.Or(b.Settings.Model, b.Project.Model())
	if b.Settings.Model != "" || own != "" && len(b.Compare) == 1 {
		names = []string{own}
	}
	for _, name := range b.Compare {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, cmp.Or(b.JudgeModel, own, names[0])
}

// begin settles what the evaluation takes from earlier ones, and stores its start unless it asks no model.
func (b *batch) begin(trials []trial) (err error) {
	if !slices.ContainsFunc(trials, func(t trial) bool { return !b.isOffline(t.Case) || t.judging != "" && !b.Settings.Offline }) {
		return nil
	}
	if err := b.lookBack(trials); err != nil {
		return err
	}
	if err := b.chooseRunsToReuse(trials); err != nil {
		return err
	}
	summary, carried := Summary{Workflow: b.workflow.Name, Input: b.Input, Count: len(trials), Usage: effect.Usage{}.Bill()}, map[string]link{}
	for _, model := range b.models {
		if model.name != "" {
			summary.Models = append(summary.Models, model.name)
		}
	}
	if b.continues {
		carried = b.earlier
	}
	b.record, err = b.store.create(summary, carried)
	return err
}

func (b *batch) runAll(ctx context.Context, trials []trial) []Result {
	first := b.models[0]
	limits := first.Limits(effect.Limits{}, b.Settings.Caps)
	if b.Settings.Caps.Calls == nil && first.config.Limits.Calls == 0 {
		limits.Calls *= len(b.models) * b.Repeat
	}
	b.pool = runtime.NewPool(limits)
	if limits.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, time.Duration(limits.Timeout),
			effect.Stopf(effect.KindLimit, "the cases together reached their time limit of %s; give them longer with --timeout", limits.Timeout))
		defer cancel()
	}
	b.OnStart(len(trials))
	results := make([]Result, len(trials))
	// A case that waited for slots behind all the others would use up its own time limit.
	var running errgroup.Group
	running.SetLimit(cmp.Or(first.config.Concurrency, runtime.DefaultConcurrency))
	for i, t := range trials {
		running.Go(func() error {
			results[i] = b.evaluate(ctx, t)
			return nil
		})
	}
	_ = running.Wait() // No case returns an error.
	return results
}
