package eval

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/runtime/effect"
)

// Text lays the report out for a terminal. baton is the command that starts this program.
func (r Report) Text(baton string) string {
	if r.Count == 0 {
		return "FAIL: the input has no cases\n"
	}
	var out strings.Builder
	if r.Comparisons == nil {
		r.writeCases(&out)
	} else {
		r.writeGrid(&out)
		r.writeComparisons(&out)
	}
	if r.Baseline != nil {
		r.Baseline.write(&out, baton)
	}
	out.WriteString("\n")
	r.writeNotes(&out)
	if r.Stored() {
		fmt.Fprintf(&out, "eval %s used %s\n", r.Eval, used(r.Usage))
	}
	if judge := r.Judge; judge != nil && len(judge.Models) > 0 {
		fmt.Fprintf(&out, "of that, the judge (%s on %s) used %s\n", plain.Line(judge.Workflow, 40), plain.Line(strings.Join(judge.Models, ", "), 100), used(judge.Usage))
	}
	return out.String() + r.LastLine() + "\n"
}

func used(usage effect.Bill) string {
	return plain.Count(usage.InputTokens+usage.OutputTokens, "token") + ", cost " + plain.Bill(usage)
}

// LastLine gives the verdict on the whole evaluation.
func (r Report) LastLine() string {
	verdict := map[effect.Status]string{effect.Done: "PASS", effect.Stopped: "STOPPED", effect.Interrupted: "INTERRUPTED", effect.Incomplete: "ERROR"}[r.Status]
	line := fmt.Sprintf("%s: %d of %d passed, score %.2f, threshold %g", cmp.Or(verdict, "FAIL"), r.PassCount, r.Count-r.ErrorCount, r.Score, r.Threshold)
	var below []string
	for _, c := range r.Comparisons {
		if c.PassRate < r.Threshold && len(r.Comparisons) > 1 && r.Status == effect.Failed {
			below = append(below, plain.Line(c.Model, 60))
		}
	}
	switch {
	case r.ErrorCount > 0:
		line += fmt.Sprintf("; the judge gave no verdict on %d more", r.ErrorCount)
	case len(below) > 0:
		line += ", missed by " + strings.Join(below, ", ")
	case !r.Pass && r.Score >= r.Threshold && r.exactScore() < r.Threshold:
		line += fmt.Sprintf(" (unrounded, the score is %.4f)", r.exactScore())
	}
	return line
}

func (r Report) writeNotes(out *strings.Builder) {
	for _, result := range r.Cases {
		for _, note := range result.Unused {
			if result.Repeat <= 1 && result.Model == r.Cases[0].Model {
				fmt.Fprintf(out, "note: case %d: %s\n", result.Number, plain.Line(note, 200))
			}
		}
	}
	for _, note := range append([]string{r.Note}, r.Warnings...) {
		if note != "" {
			fmt.Fprintf(out, "note: %s\n", plain.Line(note, 400))
		}
	}
}

// writeTable leaves out the columns that are empty in every row.
func writeTable(out *strings.Builder, rows [][]string) {
	for column := len(rows[0]) - 2; column >= 0; column-- {
		if !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != "" }) {
			for i := range rows {
				rows[i] = slices.Delete(rows[i], column, column+1)
			}
		}
	}
	plain.Table(out, "", rows)
}

// judgeRun is "" for a trial whose judge is not a stored run.
func (r Result) judgeRun() string { return cmp.Or(r.Judge, &effect.Outcome{}).Run }

func (r Report) writeCases(out *strings.Builder) {
	rows := [][]string{{"#", "RESULT", "SCORE", "RUN", "JUDGE", "CASE", "REASON"}}
	for _, result := range r.Cases {
		score := ""
		if result.Judge != nil && result.Score != nil {
			score = fmt.Sprintf("%.2f", *result.Score)
		}
		rows = append(rows, []string{strconv.Itoa(result.Number), result.Word(), score, result.Run, result.judgeRun(), result.Title(), plain.Line(result.Reason, 400)})
	}
	writeTable(out, rows)
}

func (t Tally) String() string { return fmt.Sprintf("%d/%d", t.Passed, t.Count) }

func (c Cell) String() string {
	_, errored := c.First(Errored)
	switch tally := c.Tally(); {
	case len(c) == 1 && c[0].Verdict != Unfinished:
		return c[0].Word()
	case errored:
		return tally.String() + " ERROR"
	case tally.Count == 0:
		return "-"
	default:
		return tally.String()
	}
}

// writeGrid lists the cases on which the models differ, and then the others that did not always pass.
func (r Report) writeGrid(out *strings.Builder) {
	header := []string{"#", "CASE"}
	for _, comparison := range r.Comparisons {
		header = append(header, plain.Line(cmp.Or(comparison.Model, "PASSED"), 40))
	}
	header = append(header, "RUN", "JUDGE", "FIRST REASON")
	differing, others := [][]string{slices.Clone(header)}, [][]string{header}
	for i, row := range r.Grid().Rows {
		bad, found := slices.Concat(row...).First(Failed, Errored)
		if !found {
			continue
		}
		line := []string{strconv.Itoa(i + 1), bad.Title()}
		for _, cell := range row {
			line = append(line, cell.String())
		}
		line = append(line, bad.Run, bad.judgeRun(), plain.Line(bad.Reason, 200))
		if _, differs := slices.BinarySearch(r.Differing, i+1); differs {
			differing = append(differing, line)
		} else {
			others = append(others, line)
		}
	}
	title := "Cases that did not always pass:"
	if len(differing) > 1 {
		out.WriteString("Cases on which the models differ:\n")
		writeTable(out, differing)
		out.WriteString("\n")
		title = "Other cases that did not always pass:"
	}
	if len(others) > 1 {
		out.WriteString(title + "\n")
		writeTable(out, others)
		out.WriteString("\n")
	}
}

func (r Report) writeComparisons(out *strings.Builder) {
	rows := [][]string{{"MODEL", "PASSED", "RATE", "95% INTERVAL", "FLAKY", "SCORE", "COST", "TIME"}}
	for _, c := range r.Comparisons {
		row := []string{
			plain.Line(c.Model, 60), Tally{c.PassCount, c.Count}.String(), fmt.Sprintf("%.0f%%", 100*c.PassRate),
			fmt.Sprintf("%.0f%% to %.0f%%", 100*c.Interval[0], 100*c.Interval[1]), "", fmt.Sprintf("%.2f", c.MeanScore), plain.Bill(c.Usage), "-",
		}
		if r.Cases[0].Repeat > 0 {
			row[4] = plain.Count(c.Flaky, "case")
		}
		if c.Seconds > 0 {
			row[7] = plain.Duration(time.Duration(c.Seconds * float64(time.Second)))
		}
		rows = append(rows, row)
	}
	writeTable(out, rows)
	for _, c := range r.Comparisons[1:] {
		fmt.Fprintf(out, "%s against %s: %s\n", plain.Line(c.Model, 60), plain.Line(r.Comparisons[0].Model, 60), c.Versus)
	}
}

func (c Contrast) String() string {
	counts := fmt.Sprintf("better on %s, worse on %d", plain.Count(c.Better, "case"), c.Worse)
	switch {
	case c.Better+c.Worse == 0:
		return "no case differs"
	case c.WithinNoise:
		return fmt.Sprintf("%s; the difference is within the noise (p = %.2f)", counts, c.P)
	case c.P < 0.001:
		return counts + "; too much to be chance (p < 0.001)"
	}
	return fmt.Sprintf("%s; too much to be chance (p = %.3f)", counts, c.P)
}

func (b Baseline) write(out *strings.Builder, baton string) {
	fmt.Fprintf(out, "\nSince eval %s of %s, from %s to %s: %s\n", b.Eval, b.Started.Local().Format(time.DateTime), b.Before, b.After, b.Contrast)
	for _, c := range b.Changes[:min(len(b.Changes), explained)] {
		way, model := "better", ""
		if c.Worse {
			way = "WORSE "
		}
		if c.Model != "" {
			model = " on " + plain.Line(c.Model, 60)
		}
		fmt.Fprintf(out, "  %s %d %s%s, from %s to %s\n", way, c.Number, c.Title, model, c.Before, c.After)
		if !c.Worse {
			continue
		}
		if fmt.Fprintf(out, "         why:   %s\n", plain.Line(c.Reason, 400)); c.Runs != nil {
			fmt.Fprintf(out, "         cause: %s\n         see:   %s diff %s\n", plain.Line(c.Cause, 200), baton, strings.Join(c.Runs, " "))
		}
	}
	if more := len(b.Changes) - explained; more > 0 {
		fmt.Fprintf(out, "  and %d more, which --json lists\n", more)
	}
}
