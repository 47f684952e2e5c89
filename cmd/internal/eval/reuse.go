package eval

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// chooseRunsToReuse gives each trial the latest run with its arguments, if the evaluation reuses any. Trials with equal
// arguments are separate samples, so each gets a run of its own: first of all, that of the same model and sample.
func (b *batch) chooseRunsToReuse(trials []trial) error {
	if !b.Reuse {
		return nil
	}
	history := b.Project.History()
	runs, err := history.List()
	if err != nil {
		return err
	}
	runs = slices.DeleteFunc(runs, func(run runtime.Summary) bool {
		return run.Workflow != b.workflow.Name || run.Offline || run.Damage == "" && run.Calls.Live+run.Calls.Reused == 0
	})
	for _, run := range runs {
		if run.Damage != "" {
			return effect.Stopf(effect.KindStorage, "cannot reuse run %s: %s. To pay for its calls again instead, delete it with `baton clean %[1]s`", run.Run, run.Damage)
		}
	}
	bySample, byArgs := map[[3]string][]string{}, map[[3]string][]string{}
	for _, run := range runs {
		if attempt := view.FirstAttempt(history, run.Run); attempt.Number > 0 {
			args := string(attempt.Args)
			sample := [3]string{args, gjson.GetBytes(attempt.Settings, "model").Str, attempt.CacheVariant}
			bySample[sample], byArgs[[3]string{args}] = append(bySample[sample], run.Run), append(byArgs[[3]string{args}], run.Run)
		}
	}
	taken := map[string]bool{}
	take := func(t *trial, from map[[3]string][]string, key [3]string) {
		for ; t.reuse == "" && len(from[key]) > 0 && !b.isOffline(t.Case); from[key] = from[key][1:] {
			if id := from[key][0]; !taken[id] {
				t.reuse, taken[id] = id, true
			}
		}
	}
	for i, t := range trials {
		take(&trials[i], bySample, [3]string{string(t.args), t.model.name, t.variant})
	}
	for i, t := range trials {
		take(&trials[i], byArgs, [3]string{string(t.args)})
	}
	return nil
}
