package eval

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// earlierRuns returns, for each case, the run to take answers from, or "". Cases with equal arguments are
// separate samples, so each gets a run of its own.
func (b *batch) earlierRuns(workflow *runtime.Workflow, cases []Case) ([]string, error) {
	earlier := make([]string, len(cases))
	if !b.Reuse {
		return earlier, nil
	}
	history := b.Project.History()
	runs, err := history.List()
	if err != nil {
		return nil, err
	}
	runs = slices.DeleteFunc(runs, func(run runtime.Summary) bool {
		return run.Workflow != workflow.Name || run.Offline || run.Damage == "" && run.Calls.Live+run.Calls.Reused == 0
	})
	for _, run := range runs {
		if run.Damage != "" {
			return nil, effect.Stopf(effect.KindStorage, "cannot reuse run %s: %s. To pay for its calls again instead, delete it with `baton clean %[1]s`", run.Run, run.Damage)
		}
	}
	byArgs := map[string][]string{}
	for _, run := range runs {
		if args, ok := argsOf(history, run.Run); ok {
			byArgs[string(args)] = append(byArgs[string(args)], run.Run)
		}
	}
	for i, c := range cases {
		args, err := workflow.Meta.BindArgs(c.Args)
		if ids := byArgs[string(args)]; err == nil && len(ids) > 0 && !b.isOffline(c) {
			earlier[i], byArgs[string(args)] = ids[0], ids[1:]
		}
	}
	return earlier, nil
}

func argsOf(history runtime.History, id string) (args json.RawMessage, ok bool) {
	found := errors.New("found")
	_, err := history.Events(id, 0, func(effect.Event) bool { return true }, func(event effect.Event) error {
		if event.Type != effect.EventAttempt {
			return nil
		}
		args = event.Attempt.Args
		return found
	})
	return args, errors.Is(err, found)
}
