package eval

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/runtime/effect"
)

// A Verdict is what came of a trial.
type Verdict string

// The verdicts. Only the first two count towards a model's pass rate.
const (
	Passed Verdict = "pass"
	Failed Verdict = "fail"
	// Errored says that the judge gave no verdict.
	Errored Verdict = "error"
	// Unfinished says that the whole evaluation was stopped first.
	Unfinished Verdict = "unfinished"
)

// A Result is how one trial went, which is one case on one model, once: the outcome of its run, and the verdict on it.
type Result struct {
	// Number is the case's, and counts from 1.
	Number int             `json:"number"`
	Name   string          `json:"name,omitempty"`
	Args   json.RawMessage `json:"args"`
	// Model is set in a comparison, and Repeat, from 1, if the cases are repeated.
	Model  string `json:"model,omitempty"`
	Repeat int    `json:"repeat,omitempty"`
	// Pass is nil if the verdict is [Errored].
	Pass    *bool   `json:"pass"`
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason,omitempty"`
	// Score is the judge's, or else 1 for a pass and 0 for a fail.
	Score *float64 `json:"score,omitempty"`
	// Unused describes the replies that no call took.
	Unused []string `json:"unused,omitempty"`
	effect.Outcome
	Attempt int `json:"attempt,omitempty"`
	// Seconds is how long the run took. It is 0 if reused answers make that unknown.
	Seconds float64 `json:"seconds,omitempty"`
	// Judge is the outcome of the judge's run, in the attempt JudgeAttempt.
	Judge        *effect.Outcome `json:"judge,omitempty"`
	JudgeAttempt int             `json:"judge_attempt,omitempty"`

	work, judging spending
}

// Title names the case on one line.
func (r Result) Title() string {
	return plain.Line(cmp.Or(r.Name, string(r.Args), "(no arguments)"), 60)
}

// Word is the verdict as a table shows it.
func (r Result) Word() string {
	return cmp.Or(map[Verdict]string{Passed: "pass", Errored: "ERROR"}[r.Verdict], "FAIL")
}

// A Report is the outcome of an evaluation. Its JSON is what baton eval --json prints.
type Report struct {
	// Count and PassCount count trials.
	Count     int `json:"count"`
	PassCount int `json:"pass_count"`
	// Score is the share that passed, errors aside, rounded to two decimals. Pass says that there is no error, and
	// that each model's unrounded share reaches Threshold.
	Score      float64 `json:"score"`
	Pass       bool    `json:"pass"`
	Threshold  float64 `json:"threshold"`
	ErrorCount int     `json:"error_count"`
	Workflow   string  `json:"workflow"`
	// Eval is the ID that the report is stored under. An evaluation that asked no model has none.
	Eval string `json:"eval,omitempty"`
	// Status decides the exit code.
	Status effect.Status `json:"status"`
	// Offline says that some cases asked no model, and Note what follows from that.
	Offline  bool     `json:"offline"`
	Note     string   `json:"note,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Usage is all that was paid, and Judge the share of it that judging took.
	Usage effect.Bill `json:"usage"`
	Judge *Judging    `json:"judge,omitempty"`
	// Comparisons has an item for each model, if models are compared or cases repeated.
	Comparisons []Comparison `json:"comparisons,omitempty"`
	// Differing lists the numbers of the cases on which the models differ.
	Differing []int     `json:"differing,omitempty"`
	Baseline  *Baseline `json:"baseline,omitempty"`
	Cases     []Result  `json:"cases"`
}

// Judging sums up the judge's runs.
type Judging struct {
	Workflow string            `json:"workflow"`
	Models   []string          `json:"models"`
	Calls    effect.CallCounts `json:"calls"`
	Usage    effect.Bill       `json:"usage"`
}

func newReport(workflow string, results []Result, threshold float64) Report {
	r := Report{Workflow: workflow, Count: len(results), Threshold: threshold, Cases: results, Judge: judgingOf(results)}
	var paid effect.Usage
	offline, failed, byModel := 0, map[effect.Status]int{}, map[string]Tally{}
	for _, result := range results {
		paid = paid.Plus(result.work.paid).Plus(result.judging.paid)
		if result.Offline {
			offline++
		}
		tally := byModel[result.Model]
		switch result.Verdict {
		case Passed:
			r.PassCount, tally.Passed = r.PassCount+1, tally.Passed+1
		case Errored:
			r.ErrorCount++
			continue
		case Failed, Unfinished:
			failed[cmp.Or(result.Judge, &result.Outcome).Status]++
		}
		tally.Count++
		byModel[result.Model] = tally
	}
	r.Usage, r.Score, r.Pass = paid.Bill(), rounded(r.exactScore()), r.Count > 0 && r.ErrorCount == 0
	for _, tally := range byModel {
		r.Pass = r.Pass && tally.rate() >= threshold
	}
	if r.Offline = offline > 0; r.Offline {
		r.Note = fmt.Sprintf("offline, so this checked structure, not quality: no model answered %s of %s", plain.Number(offline), plain.Count(r.Count, "case"))
	}
	switch {
	case failed[effect.Interrupted] > 0:
		r.Status = effect.Interrupted
	case failed[effect.Stopped] > 0:
		r.Status = effect.Stopped
	case r.Count > 0 && failed[effect.Invalid] == r.Count:
		r.Status = effect.Invalid
	case r.ErrorCount > 0:
		r.Status = effect.Incomplete
	case !r.Pass:
		r.Status = effect.Failed
	default:
		r.Status = effect.Done
	}
	return r
}

func judgingOf(results []Result) (all *Judging) {
	var spent spending
	for _, result := range results {
		if judge := result.Judge; judge != nil {
			all = cmp.Or(all, &Judging{})
			all.Workflow = cmp.Or(all.Workflow, judge.Workflow)
			all.Calls = effect.CallCounts{Live: all.Calls.Live + judge.Calls.Live, Reused: all.Calls.Reused + judge.Calls.Reused, Failed: all.Calls.Failed + judge.Calls.Failed}
			spent = spent.plus(result.judging)
		}
	}
	if all != nil {
		all.Models, all.Usage = append([]string{}, spent.models...), spent.paid.Bill()
	}
	return all
}

func rounded(share float64) float64 { return math.Round(100*share) / 100 }

func (r Report) exactScore() float64 { return Tally{r.PassCount, r.Count - r.ErrorCount}.rate() }

// Finished reports whether every trial has passed or failed.
func (r Report) Finished() bool {
	return !slices.ContainsFunc(r.Cases, func(result Result) bool { return result.Verdict != Passed && result.Verdict != Failed })
}

// Stored reports whether any case was kept as a run.
func (r Report) Stored() bool {
	return slices.ContainsFunc(r.Cases, func(result Result) bool { return result.Run != "" || result.Judge != nil && result.Judge.Run != "" })
}
