package eval

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/runtime/effect"
)

// A Result is how one case went: the outcome of its run, and the verdict on it.
type Result struct {
	// Number counts from 1.
	Number int             `json:"number"`
	Name   string          `json:"name,omitempty"`
	Args   json.RawMessage `json:"args"`
	Pass   bool            `json:"pass"`
	Reason string          `json:"reason,omitempty"`
	// Unused describes the replies that no call took.
	Unused []string `json:"unused,omitempty"`
	effect.Outcome
}

// Title names the case on one line.
func (r Result) Title() string {
	return plain.Line(cmp.Or(r.Name, string(r.Args), "(no arguments)"), 60)
}

// Verdict is "pass" or "FAIL".
func (r Result) Verdict() string {
	if r.Pass {
		return "pass"
	}
	return "FAIL"
}

// A Report is the outcome of an evaluation. Its JSON is what baton eval --json prints.
type Report struct {
	Count     int `json:"count"`
	PassCount int `json:"pass_count"`
	// Score is rounded to two decimals. Pass compares the unrounded one with Threshold.
	Score     float64 `json:"score"`
	Pass      bool    `json:"pass"`
	Threshold float64 `json:"threshold"`
	Workflow  string  `json:"workflow"`
	// Status decides the exit code.
	Status effect.Status `json:"status"`
	// Offline says that some cases asked no model, and Note what follows from that.
	Offline bool        `json:"offline"`
	Note    string      `json:"note,omitempty"`
	Usage   effect.Bill `json:"usage"`
	Cases   []Result    `json:"cases"`
}

func newReport(workflow string, results []Result, spent effect.Usage, threshold float64) Report {
	r := Report{Workflow: workflow, Count: len(results), Threshold: threshold, Usage: spent.Bill(), Cases: results}
	offline, failed := 0, map[effect.Status]int{}
	for _, result := range results {
		if result.Pass {
			r.PassCount++
		} else {
			failed[result.Status]++
		}
		if result.Offline {
			offline++
		}
	}
	r.Score, r.Pass = math.Round(100*r.exactScore())/100, r.Count > 0 && r.exactScore() >= threshold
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
	case !r.Pass:
		r.Status = effect.Failed
	default:
		r.Status = effect.Done
	}
	return r
}

func (r Report) exactScore() float64 { return float64(r.PassCount) / float64(max(r.Count, 1)) }

// Stored reports whether any case was kept as a run.
func (r Report) Stored() bool {
	return slices.ContainsFunc(r.Cases, func(result Result) bool { return result.Run != "" })
}

// String lays the report out for a terminal.
func (r Report) String() string {
	if r.Count == 0 {
		return "FAIL: the input has no cases\n"
	}
	stored := r.Stored()
	rows := [][]string{{"#", "RESULT", "RUN", "CASE", "REASON"}}
	var notes string
	for _, result := range r.Cases {
		rows = append(rows, []string{strconv.Itoa(result.Number), result.Verdict(), result.Run, result.Title(), plain.Line(result.Reason, 400)})
		for _, note := range result.Unused {
			notes += fmt.Sprintf("note: case %d: %s\n", result.Number, plain.Line(note, 200))
		}
	}
	for i := 0; i < len(rows) && !stored; i++ {
		rows[i] = slices.Delete(rows[i], 2, 3)
	}
	var out strings.Builder
	plain.Table(&out, "", rows)
	fmt.Fprintf(&out, "\n%s", notes)
	if r.Note != "" {
		fmt.Fprintf(&out, "note: %s\n", r.Note)
	}
	if stored {
		fmt.Fprintf(&out, "used %s, cost %s\n", plain.Count(r.Usage.InputTokens+r.Usage.OutputTokens, "token"), plain.Cost(r.Usage.CostUSD))
	}
	verdict := map[effect.Status]string{effect.Done: "PASS", effect.Stopped: "STOPPED", effect.Interrupted: "INTERRUPTED"}[r.Status]
	fmt.Fprintf(&out, "%s: %d of %d passed, score %.2f, threshold %g", cmp.Or(verdict, "FAIL"), r.PassCount, r.Count, r.Score, r.Threshold)
	if !r.Pass && r.Score >= r.Threshold {
		fmt.Fprintf(&out, " (unrounded, the score is %.4f)", r.exactScore())
	}
	return out.String() + "\n"
}
