package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// findReuse returns the run that --reuse names and, for last, the workflow's other runs. id is "" if there is none.
func (s *session) findReuse(workflow *runtime.Workflow) (id string, others []string, err error) {
	history := s.place.History()
	if !strings.EqualFold(s.reuse, "last") {
		id, err = history.Find(s.reuse)
		return id, nil, err
	}
	runs, err := history.List()
	if err != nil {
		return "", nil, err
	}
	runs = slices.DeleteFunc(runs, func(run runtime.Summary) bool {
		if run.Damage != "" && run.Workflow == "" {
			s.display.Print(fmt.Sprintf("note: run %s is not reused: %s\n", plain.Line(run.Run, 40), plain.Text(run.Damage)))
		}
		return run.Workflow != workflow.Name || run.Offline != s.settings.Offline || run.Status == effect.Invalid
	})
	if len(runs) == 0 {
		s.display.Print("note: this workflow has no earlier run to reuse\n")
		return "", nil, nil
	}
	last := runs[max(0, slices.IndexFunc(runs, isWorthReusing))]
	if last.Damage != "" {
		return "", nil, effect.Stopf(effect.KindStorage, "cannot reuse the last run: %s. To pay for its calls again instead, delete it with `%s clean %s`", last.Damage, s.command(), last.Run)
	}
	for _, run := range runs {
		others = append(others, run.Run)
	}
	return last.Run, others, nil
}

// isWorthReusing is false for a run that broke off before it paid for anything: the one before has more.
func isWorthReusing(run runtime.Summary) bool {
	return isFinished(run) || run.Damage != "" || run.Usage.InputTokens+run.Usage.OutputTokens > 0
}

func isFinished(run runtime.Summary) bool {
	return run.Status == effect.Done || run.Status == effect.Incomplete
}

// stillStored returns the runs that an attempt reused and that have not been deleted since.
func stillStored(history runtime.History, attempt effect.Attempt) (id string, others []string) {
	ids := append([]string{attempt.Reuse}, attempt.AlsoReuse...)
	for i, id := range ids {
		if _, err := history.Find(id); err == nil {
			return id, ids[i+1:]
		}
	}
	return "", nil
}

// neededForReuse returns the runs that a kept one reused and has not replaced. A run is replaced only by a newer one
// that finished with the same arguments: after a failed or a narrower run, it has answers that no other has.
func neededForReuse(history runtime.History, runs []runtime.Summary, deleted map[string]bool) map[string]bool {
	reused, needed, finished := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, run := range runs {
		if deleted[run.Run] && !reused[run.Run] {
			continue
		}
		attempt := view.FirstAttempt(history, run.Run)
		job := fmt.Sprint(run.Workflow, run.Offline, string(attempt.Args))
		needed[run.Run] = deleted[run.Run] && !finished[job] && isWorthReusing(run)
		finished[job] = finished[job] || isFinished(run)
		if !deleted[run.Run] {
			for _, id := range append(attempt.AlsoReuse, attempt.Reuse) {
				reused[id] = true
			}
		}
	}
	return needed
}
