package eval

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// A trial is one case on one model, once.
type trial struct {
	Case
	number, repeat int
	model          *model
	// args are the case's with their types and defaults, or nil if the workflow refuses them.
	args json.RawMessage
	// variant keeps trials with equal arguments from sharing answers, since they are separate samples.
	variant string
	// key finds the trial in another evaluation, wherever in the file its case has moved to.
	key string
	// judging is as in a link, and reuse is the run to take answers from.
	judging, reuse string
	files          *trialFiles
}

// plan lists the trials case by case, so that a stop leaves the models with the same cases.
func (b *batch) plan(cases []Case) (trials []trial) {
	samples := map[string]int{}
	for i, c := range cases {
		args, _ := b.workflow.Meta.BindArgs(c.Args) // The case's run reports the error.
		sample := fmt.Sprint(b.isOffline(c), string(args))
		samples[sample]++
		for _, model := range b.models {
			for repeat := 1; repeat <= b.Repeat; repeat++ {
				t := trial{Case: c, number: i + 1, repeat: repeat, model: model, args: args, judging: b.judgingOf(c)}
				if samples[sample] > 1 || repeat > 1 {
					t.variant = fmt.Sprint("sample ", samples[sample], ".", repeat)
				}
				t.key = digest(model.name, t.variant, sample)
				trials = append(trials, t)
			}
		}
	}
	return trials
}

func (b *batch) evaluate(ctx context.Context, t trial) Result {
	t.files = &trialFiles{}
	defer t.files.close()
	runs := link{Key: t.key}
	if b.continues {
		runs = b.earlier[t.key]
	}
	runs.Key = t.key
	runs.Judging = t.judging
	result, started := b.runTrial(ctx, t, &runs)
	if result.Verdict == Passed && t.judging != "" {
		b.judgeTrial(ctx, t, &runs, &result)
	}
	if result.Verdict != Errored {
		result.Pass = new(result.Verdict == Passed)
	}
	if score, decided := map[Verdict]float64{Passed: 1, Failed: 0}[result.Verdict]; decided {
		result.Score = cmp.Or(result.Score, &score)
	}
	if started {
		_ = b.record.add(runs, false) // Its runs are linked already. Without this, they only count as not yet judged.
		b.mu.Lock()
		defer b.mu.Unlock()
		b.OnCase(result)
	}
	return result
}

// runTrial runs the workflow, and makes the checks that need no judge.
func (b *batch) runTrial(ctx context.Context, t trial, runs *link) (result Result, started bool) {
	j := job{model: t.model, workflow: b.workflow, offline: b.isOffline(t.Case), script: newScript(t.Case, b.standIns), files: t.files, link: runs, id: &runs.Run}
	// A second try for only the trials that failed would raise the pass rate.
	j.options = runtime.Options{Args: t.Args, Reuse: t.reuse, CacheVariant: t.variant, KeepFailures: true}
	done := b.perform(ctx, j)
	result = Result{Number: t.number, Name: t.Name, Args: t.Args, Outcome: done.outcome, Reason: check(t.Case, done.outcome), work: done.spending}
	result.Offline = j.offline
	if len(b.Compare) > 0 {
		result.Model = t.model.name
	}
	if b.Repeat > 1 {
		result.Repeat = t.repeat
	}
	if j.script.mistake != nil {
		result.Status = effect.Failed
		result.Reason = j.script.mistake.Error()
	} else if j.offline && done.attempt > 0 {
		result.Unused = unused(j.script.entries, j.script.names)
	}
	switch {
	case result.Reason == "":
		result.Verdict = Passed
	case b.endsAll(ctx, b.workflow, result.Outcome):
		result.Verdict = Unfinished
	default:
		result.Verdict = Failed
	}
	if j.offline || done.attempt == 0 {
		return result, done.attempt > 0 || result.Verdict != Unfinished
	}
	if done.outcome.Calls.Reused == 0 && done.saved.Tokens() == 0 && result.Verdict != Unfinished {
		runs.Seconds = done.seconds
	} else if done.outcome.Calls.Live > 0 {
		runs.Seconds = 0
	}
	result.Attempt = done.attempt
	result.Seconds = runs.Seconds
	return result, true
}

// endsAll reports whether an outcome comes of the evaluation's own end, and not of the case. If so, no other run starts.
func (b *batch) endsAll(ctx context.Context, workflow *runtime.Workflow, outcome effect.Outcome) bool {
	if outcome.Status != effect.Stopped {
		return outcome.Status == effect.Interrupted
	}
	if outcome.AtCap() && !b.pool.UsedUp() {
		return ctx.Err() != nil || workflow.Meta.Limits == effect.Limits{}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stop = cmp.Or(b.stop, outcome.Error)
	return true
}
