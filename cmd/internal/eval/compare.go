package eval

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/effect"
)

// A Comparison is how one model did. It counts only the trials that passed or failed.
type Comparison struct {
	Model      string `json:"model"`
	Count      int    `json:"count"`
	PassCount  int    `json:"pass_count"`
	ErrorCount int    `json:"error_count"`
	// Score is PassRate rounded, as in a report. Interval holds the rate with 95% confidence.
	Score    float64    `json:"score"`
	PassRate float64    `json:"pass_rate"`
	Interval [2]float64 `json:"interval"`
	// MeanScore is that of the trials' scores.
	MeanScore float64 `json:"mean_score"`
	// Flaky counts the cases that passed in some repeats and failed in others.
	Flaky int `json:"flaky"`
	// Usage is what the model's answers cost, whenever they were paid for. It leaves out the judge.
	Usage effect.Bill `json:"usage"`
	// Seconds is the median time of a run, or 0 if none is known.
	Seconds float64 `json:"seconds"`
	// Versus sets the model against the first.
	Versus *Contrast `json:"versus,omitempty"`
}

// A Grid holds a report's trials by case and model.
type Grid struct {
	// Models has one empty name unless models were compared.
	Models []string
	// Rows are in the order of the cases, and each has a cell for each model.
	Rows [][]Cell
}

// A Cell holds the repeats of one case on one model.
type Cell []Result

// Grid arranges the trials, which are in the order of case, model and repeat.
func (r Report) Grid() (g Grid) {
	for _, result := range r.Cases {
		if result.Number > len(g.Rows) {
			g.Rows = append(g.Rows, nil)
		}
		row := &g.Rows[len(g.Rows)-1]
		if result.Repeat <= 1 {
			if *row = append(*row, nil); len(g.Rows) == 1 {
				g.Models = append(g.Models, result.Model)
			}
		}
		(*row)[len(*row)-1] = append((*row)[len(*row)-1], result)
	}
	return g
}

// Tally counts the repeats that passed or failed.
func (c Cell) Tally() (t Tally) {
	for _, result := range c {
		if result.Verdict == Passed {
			t.Passed++
		}
		if result.Verdict == Passed || result.Verdict == Failed {
			t.Count++
		}
	}
	return t
}

// First returns the first repeat with the first of some verdicts that any has.
func (c Cell) First(verdicts ...Verdict) (Result, bool) {
	for _, verdict := range verdicts {
		if i := slices.IndexFunc(c, func(result Result) bool { return result.Verdict == verdict }); i >= 0 {
			return c[i], true
		}
	}
	return Result{}, false
}

// compareModels adds the comparisons, and warns of models that made no difference to who was asked.
func (r *Report) compareModels() {
	grid := r.Grid()
	askedBy := map[string]string{}
	for m, model := range grid.Models {
		comparison, spent := compareModel(grid, m)
		asked := strings.Join(spent.models, ", ")
		comparison.Model = cmp.Or(model, asked)
		if other, same := askedBy[asked]; same && asked != "" {
			r.Warnings = append(r.Warnings, fmt.Sprintf("the runs for %s and %s both asked %s, so they do not compare models; check for a model that the script or a role names itself", other, model, asked))
		}
		askedBy[asked], r.Comparisons = model, append(r.Comparisons, comparison)
	}
	for i, row := range grid.Rows {
		var rates []float64
		for _, cell := range row {
			if tally := cell.Tally(); tally.Count > 0 {
				rates = append(rates, tally.rate())
			}
		}
		if len(slices.Compact(rates)) > 1 {
			r.Differing = append(r.Differing, i+1)
		}
	}
}

func compareModel(grid Grid, m int) (c Comparison, spent spending) {
	var tallies []Tally
	var pairs [][2]Tally
	var times []float64
	for _, row := range grid.Rows {
		tally := row[m].Tally()
		tallies, pairs = append(tallies, tally), append(pairs, [2]Tally{row[0].Tally(), tally})
		if c.Count, c.PassCount = c.Count+tally.Count, c.PassCount+tally.Passed; tally.Passed > 0 && tally.Passed < tally.Count {
			c.Flaky++
		}
		for _, result := range row[m] {
			if spent = spent.plus(result.work); result.Score != nil {
				c.MeanScore += *result.Score
			}
			if result.Verdict == Errored {
				c.ErrorCount++
			}
			if result.Seconds > 0 {
				times = append(times, result.Seconds)
			}
		}
	}
	c.PassRate, c.Interval, c.MeanScore = Tally{c.PassCount, c.Count}.rate(), interval(tallies), c.MeanScore/float64(max(c.Count, 1))
	c.Score, c.Usage = rounded(c.PassRate), spent.paid.Plus(spent.saved).Bill()
	if slices.Sort(times); len(times) > 0 {
		c.Seconds = (times[(len(times)-1)/2] + times[len(times)/2]) / 2
	}
	if m > 0 {
		c.Versus = new(contrast(pairs))
	}
	return c, spent
}
