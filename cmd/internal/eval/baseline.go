package eval

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/cmd/internal/diff"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// explained is the number of changed cases whose runs are read to find the cause.
const explained = 20

// A Baseline says what has changed since an earlier evaluation, on the cases and models that both have.
type Baseline struct {
	Eval    string    `json:"eval"`
	Started time.Time `json:"started"`
	// Before and After count the trials of those cases.
	Before Tally `json:"before"`
	After  Tally `json:"after"`
	Contrast
	// Changes has the cases that got worse, and then those that got better.
	Changes []Change `json:"changes"`
}

// A Change is a case whose pass rate on a model has changed.
type Change struct {
	Number int    `json:"number"`
	Title  string `json:"title"`
	Model  string `json:"model,omitempty"`
	Before Tally  `json:"before"`
	After  Tally  `json:"after"`
	Worse  bool   `json:"worse"`
	// Reason is that of a trial that shows the change.
	Reason string `json:"reason,omitempty"`
	// Runs are the attempts before and after, as baton diff takes them, and Cause is the first difference between them.
	Runs  []string `json:"runs,omitempty"`
	Cause string   `json:"cause,omitempty"`
}

// compareWithEarlier gives a report its baseline: the latest evaluation that ran to its end, if need be with errors of
// the judge. One that was cut short, or whose answers this one has only taken over, serves if there is no other.
func (b *batch) compareWithEarlier(report *Report) {
	var lesser *Baseline
	var why string
	for _, summary := range b.baselines {
		isWhole := summary.Finished || summary.Status == effect.Incomplete || b.Baseline != ""
		earlier, err := b.store.Report(summary)
		if err != nil {
			if isWhole {
				why = err.Error()
			}
			continue
		}
		takenOver := !summary.Finished && b.Baseline == "" && report.hasAnswersOf(earlier)
		if takenOver && !isWhole {
			continue
		}
		// The model of an evaluation that compared none.
		models := [2]string{cmp.Or(strings.Join(summary.Models, ""), b.Project.Model()), cmp.Or(b.Settings.Model, b.Project.Model())}
		baseline := report.compareWith(earlier, models, summary, b.Project.History())
		if baseline != nil && isWhole && !takenOver {
			report.Baseline = baseline
			return
		}
		if baseline == nil && isWhole && why == "" {
			why = fmt.Sprintf("nothing is compared with eval %s, since no case has a verdict in both on the same model", summary.Eval)
		}
		lesser = cmp.Or(lesser, baseline)
	}
	report.Baseline = lesser
	if lesser == nil && why != "" {
		report.Warnings = append(report.Warnings, why)
	}
}

// hasAnswersOf reports whether the trials that an earlier evaluation gave a verdict have only been replayed.
func (r Report) hasAnswersOf(earlier Report) bool {
	replayed := map[string]bool{}
	for _, result := range r.Cases {
		replayed[result.Run] = result.Calls.Live == 0
	}
	return !slices.ContainsFunc(earlier.Cases, func(result Result) bool {
		return (result.Verdict == Passed || result.Verdict == Failed) && !replayed[result.Run]
	})
}

// columnsOf names the models of two grids, so that those to compare have one name. A grid of one model, which is
// given, goes with that model in the other, or else with the other's first.
func columnsOf(grids [2]Grid, models [2]string) [2][]string {
	columns := [2][]string{grids[0].Models, grids[1].Models}
	for side, grid := range grids {
		other := columns[1-side]
		if len(grid.Models) == 1 && len(other) > 0 {
			at := slices.Index(other, cmp.Or(grid.Models[0], models[side]))
			columns[side] = []string{other[max(at, 0)]}
		}
	}
	return columns
}

// cellsByKey finds a case by its name, or else by its arguments, wherever in the file it has moved to.
func cellsByKey(grid Grid, columns []string) (keys []string, cells map[string]Cell) {
	cells, seen := map[string]Cell{}, map[string]int{}
	for _, row := range grid.Rows {
		name := cmp.Or(row[0][0].Name, jsonOf(row[0][0].Args))
		seen[name]++
		for m, cell := range row {
			key := fmt.Sprint(seen[name], " ", name, "\x00", columns[m])
			keys = append(keys, key)
			cells[key] = cell
		}
	}
	return keys, cells
}

// compareWith returns nil if the two evaluations have no case and model in common.
func (r Report) compareWith(earlier Report, models [2]string, summary Summary, history runtime.History) *Baseline {
	then, now := earlier.Grid(), r.Grid()
	columns := columnsOf([2]Grid{then, now}, models)
	_, before := cellsByKey(then, columns[0])
	keys, after := cellsByKey(now, columns[1])
	b := &Baseline{Eval: summary.Eval, Started: summary.Started, Changes: []Change{}}
	var pairs [][2]Tally
	for _, key := range keys {
		was, is := before[key].Tally(), after[key].Tally()
		if was.Count == 0 || is.Count == 0 {
			continue
		}
		pairs = append(pairs, [2]Tally{was, is})
		b.Before, b.After = Tally{b.Before.Passed + was.Passed, b.Before.Count + was.Count}, Tally{b.After.Passed + is.Passed, b.After.Count + is.Count}
		if was.rate() != is.rate() {
			b.Changes = append(b.Changes, changeOf(before[key], after[key]))
		}
	}
	if len(pairs) == 0 {
		return nil
	}
	b.Contrast = contrast(pairs)
	worse := slices.DeleteFunc(slices.Clone(b.Changes), func(c Change) bool { return !c.Worse })
	b.Changes = append(worse, slices.DeleteFunc(b.Changes, func(c Change) bool { return c.Worse })...)
	for i := range b.Changes[:min(len(b.Changes), explained)] {
		b.Changes[i].explain(history)
	}
	return b
}

func changeOf(before, after Cell) Change {
	c := Change{Number: after[0].Number, Title: after[0].Title(), Model: after[0].Model, Before: before.Tally(), After: after.Tally()}
	from, to := Failed, Passed
	if c.Worse = c.After.rate() < c.Before.rate(); c.Worse {
		from, to = Passed, Failed
	}
	was, _ := before.First(from)
	is, _ := after.First(to)
	if c.Reason = is.Reason; was.Run != "" && is.Run != "" {
		c.Runs = []string{fmt.Sprint(was.Run, "@", was.Attempt), fmt.Sprint(is.Run, "@", is.Attempt)}
	}
	return c
}

// explain leaves a change without its runs if either has been deleted.
func (c *Change) explain(history runtime.History) {
	var sides []diff.Side
	for _, reference := range c.Runs {
		if side, err := diff.Read(history, reference); err == nil {
			sides = append(sides, side)
		}
	}
	if len(sides) < 2 {
		c.Runs = nil
		return
	}
	d := diff.Compare(sides[0], sides[1])
	if c.Cause = d.First; len(d.Outcome) == 0 {
		c.Cause = "the result is the same, so the case or its judging differs"
	}
}
