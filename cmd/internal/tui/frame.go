package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/progress"
	"github.com/baton/baton/cmd/internal/view"
)

// widest keeps related figures near each other on a wide terminal.
const widest = 110

// frameRows is how many of a terminal's rows the frame may take. The rest show what has scrolled.
func frameRows(rows int) int { return max(min(rows-4, 28), min(rows-1, 6), 1) }

// frame draws the attempt within a size. caret is the column of the prompt's, or -1 if there is no prompt.
func (s *state) frame(columns, rows int, now time.Time) (lines []string, caret int) {
	columns, caret = min(max(columns-1, 12), widest), -1
	all, phases := s.Tallies()
	foot := slices.Concat([]string{""}, s.totals(now), s.projected(columns))
	if s.stopping {
		foot = append(foot, paint(yellow, "  Stopping. Ctrl-C again exits at once."))
	} else if s.prompt != nil {
		var asking []string
		asking, caret = s.prompt.lines(columns, rows/2)
		foot = slices.Concat(foot, []string{""}, asking)
	}

	foot = append(s.batchLines(rows/4, now), foot...)
	// A batch has one line for all of its calls.
	all.Running -= all.Batched

	free := rows - len(foot)
	spinner := string([]rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")[now.UnixMilli()/frameInterval.Milliseconds()%10])
	if len(phases) > 0 && free > 1 {
		lines = append([]string{""}, s.phaseLines(phases, columns, max(free-2-min(all.Running, free/2), 1), spinner)...)
	}
	if free -= len(lines); all.Running > 0 && free > 1 {
		lines = slices.Concat(lines, []string{""}, s.runningLines(all, columns, min(free-1, 12), now))
	}
	lines = append(lines, foot...)
	return fit(lines[max(0, len(lines)-rows):], columns), caret
}

// lastFrame is what stays of the frame once the attempt has ended.
func (s *state) lastFrame(columns int) string {
	const mostPhases = 20
	columns = min(max(columns-1, 12), widest)
	_, phases := s.Tallies()
	return strings.Join(fit(s.phaseLines(phases, columns, mostPhases, "…"), columns), "\n") + "\n"
}

func fit(lines []string, columns int) []string {
	for i, line := range lines {
		lines[i] = ansi.Truncate(strings.TrimRight(line, " "), columns, "…")
	}
	return lines
}

// phaseLines has a bar for each phase. If they do not all fit, it keeps those around the one at work.
func (s *state) phaseLines(phases []view.PhaseTally, columns, rows int, spinner string) (lines []string) {
	if len(phases) > rows {
		atWork := slices.IndexFunc(phases, func(phase view.PhaseTally) bool { return phase.Open() > 0 })
		if atWork < 0 {
			atWork = slices.IndexFunc(phases, func(phase view.PhaseTally) bool { return phase.Title == s.Phase })
		}
		shown := max(rows-1, 1)
		first := min(max(atWork-shown/2, 0), len(phases)-shown)
		if rows > 1 {
			lines = append(lines, paint(faint, fmt.Sprintf("    phases %d to %d of %d", first+1, first+shown, len(phases))))
		}
		phases = phases[first : first+shown]
	}
	titleWidth, countWidth := 0, 0
	for _, phase := range phases {
		titleWidth = max(titleWidth, plain.Width(plain.Line(cmp.Or(phase.Title, "calls"), columns/4)))
		countWidth = max(countWidth, 2*len(plain.Number(phase.Total))+1)
	}
	for _, phase := range phases {
		mark, count := paint(faint, "·"), ""
		switch {
		case phase.Waiting > 0:
			mark = paint(yellow, "?")
		case phase.Open() > 0:
			mark = paint(cyan, spinner)
		case phase.Failed > 0:
			mark = paint(red, "✗")
		case phase.Total > 0 && phase.Ended() == phase.Total:
			mark = paint(green, "✓")
		}
		if phase.Total > 0 {
			count = plain.Number(phase.Ended()) + "/" + plain.Number(phase.Total)
		}
		lines = append(lines, fmt.Sprintf("  %s %s  %s  %*s%s%s", mark, cell(cmp.Or(phase.Title, "calls"), titleWidth),
			bar(phase.Tally, columns/4), countWidth, count, note(red, phase.Failed, "failed"), note(faint, phase.Reused, "reused")))
	}
	return lines
}

func bar(tally view.Tally, columns int) string {
	ended := share(float64(tally.Ended()), float64(tally.Total), columns)
	failed := min(ended, max(share(float64(tally.Failed), float64(tally.Total), columns), min(tally.Failed, 1)))
	return paint(green, strings.Repeat("━", ended-failed)) + paint(red, strings.Repeat("━", failed)) + paint(faint, strings.Repeat("┄", columns-ended))
}

func note(with style, count int, what string) string {
	if count == 0 {
		return ""
	}
	return "  " + paint(with, plain.Number(count)+" "+what)
}

// runningLines lists the calls that have been running longest, and counts the rest.
func (s *state) runningLines(all view.Tally, columns, rows int, now time.Time) (lines []string) {
	shown := all.Running
	if shown > rows || all.Queued > 0 {
		shown = min(shown, rows-1)
	}
	nameWidth := (columns - 12) / 2
	for _, call := range s.Calls {
		if len(lines) < shown && call.State == view.Running && call.BatchedAt == 0 && !call.IsMinor() {
			lines = append(lines, fmt.Sprintf("    %s  %s %s", cell(progress.CallName(&s.Run, call), nameWidth),
				paint(cyan, cell(s.doing[call.ID], columns-13-nameWidth)), paint(faint, fmt.Sprintf("%6s", since(call.StartedAt, now)))))
		}
	}
	var rest []string
	if more := all.Running - shown; more > 0 {
		rest = append(rest, plain.Number(more)+" more running")
	}
	if all.Queued > 0 {
		rest = append(rest, plain.Number(all.Queued)+" queued")
	}
	if len(rest) > 0 {
		lines = append(lines, paint(faint, "    + "+strings.Join(rest, ", ")))
	}
	return lines
}

// batchLines lists the oldest open batches, and counts the rest.
func (s *state) batchLines(rows int, now time.Time) (lines []string) {
	open := slices.DeleteFunc(slices.Clone(s.Batches), func(batch *view.Batch) bool { return !batch.Open() })
	if len(open) == 0 {
		return nil
	}
	shown := min(len(open), max(rows-2, 1))
	for _, batch := range open[:shown] {
		lines = append(lines, "  "+paint(bold, "batch")+"  "+progress.DescribeBatch(batch.Batch, now))
	}
	if shown < len(open) {
		lines = append(lines, paint(faint, "    + "+plain.Number(len(open)-shown)+" more"))
	}
	return append([]string{""}, lines...)
}

func since(start int64, now time.Time) string {
	elapsed := max(now.Sub(time.UnixMilli(start)), 0).Truncate(time.Second)
	if elapsed >= time.Hour {
		elapsed = elapsed.Truncate(time.Minute)
	}
	return short(elapsed)
}

// short writes 30m0s as 30m.
func short(duration time.Duration) string { return strings.Replace(duration.String(), "m0s", "m", 1) }

// totals gives the counts of agent calls, and the spend against each cap that there is.
func (s *state) totals(now time.Time) []string {
	counts, limits, cost := s.Counts(), s.Attempt.Limits, s.Spent.Bill().CostUSD
	against := func(used string, amount, most float64, limit string) string {
		switch {
		case most == 0:
			return used
		case amount >= 0.8*most:
			return paint(yellow, used+" of "+limit)
		}
		return used + paint(faint, " of "+limit)
	}
	failed := plain.Number(counts.Failed) + " failed"
	if counts.Failed > 0 {
		failed = paint(red, failed)
	}
	calls := []string{plain.Number(counts.Live) + " live", plain.Number(counts.Reused) + " reused", failed}
	if limits.Calls > 0 {
		calls = append(calls, paint(faint, "cap "+plain.Number(limits.Calls)))
	}
	dollars := against(plain.Cost(cost), s.Spent.Cost, limits.Cost, plain.Cost(&limits.Cost))
	if cost == nil {
		dollars = "cost unknown"
	}
	spend := []string{
		dollars,
		against(plain.Number(s.Spent.Tokens()), float64(s.Spent.Tokens()), float64(limits.Tokens), plain.Number(limits.Tokens)) + " tokens",
		against(since(s.StartedAt, now), float64(now.Sub(time.UnixMilli(s.StartedAt))), float64(limits.Timeout), short(time.Duration(limits.Timeout))),
	}
	dot := paint(faint, " · ")
	return []string{"  " + paint(bold, "calls") + "  " + strings.Join(calls, dot), "  " + paint(bold, "spent") + "  " + strings.Join(spend, dot)}
}

// projected gives the total that a fan-out is heading for, and the word that it will pass a cap.
func (s *state) projected(columns int) []string {
	projection := s.Projection()
	if projection == nil {
		return nil
	}
	lines := []string{"  " + paint(bold, "total") + "  projected: " + projection.String()}
	for line := range strings.Lines(ansi.Wordwrap(projection.Warning, columns-2, "")) {
		lines = append(lines, "  "+paint(yellow, strings.TrimSpace(line)))
	}
	return lines
}
