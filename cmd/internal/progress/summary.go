package progress

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/fold"
)

// Summary sums up an attempt: what it did and cost, what went wrong, and what to do next.
func Summary(run *view.Run, outcome effect.Outcome, options Options) string {
	var out strings.Builder
	if outcome.Status == effect.Invalid || outcome.Error != nil && run.Attempt.Number == 0 {
		return "baton: " + plain.Problem(outcome.Error)
	}
	if outcome.Error != nil && outcome.Error.Kind == "reload" {
		return ""
	}
	if !options.Quiet {
		out.WriteString("\n" + Totals(run, outcome))
	} else {
		out.WriteString(unchecked("note: ", outcome))
	}
	if options.AllTotals {
		totalsTable(&out, run.ByPhase())
		totalsTable(&out, run.ByModel())
	}
	for _, branch := range run.Branches {
		fmt.Fprintf(&out, "  %s\n", fateOf(run, branch))
	}
	out.WriteString(failures(outcome.Failures))
	if outcome.Error != nil {
		fmt.Fprintf(&out, "%s: %s", outcome.Status, plain.Problem(outcome.Error))
	}
	if outcome.Status == effect.Waiting || outcome.Status == effect.Running {
		for _, question := range outcome.Questions {
			out.WriteString("\n" + Question(question))
		}
	}
	if outcome.Run != "" {
		out.WriteString(openBatches(outcome, options))
		out.WriteString(advice(outcome, options))
	}
	return out.String()
}

// fateOf says what has become of a branch, as far as the view knows.
func fateOf(run *view.Run, branch string) string {
	name := plain.Line(branch, 200)
	for _, tree := range run.Worktrees {
		switch {
		case tree.Branch != branch:
		case tree.MergedInto != "":
			return fmt.Sprintf("branch %s has been merged into %s", name, plain.Line(tree.MergedInto, 200))
		case tree.Deleted:
			return fmt.Sprintf("branch %s has been deleted", name)
		}
	}
	if slices.Contains(run.EarlierBranches, branch) {
		name += " (by an earlier attempt; if the branch is gone, --redo makes it again)"
	}
	return "work kept on branch " + name
}

// Totals gives an attempt's status, calls, spend and reasons for running again.
func Totals(run *view.Run, outcome effect.Outcome) string {
	var out strings.Builder
	calls, usage := outcome.Calls, outcome.Usage
	fmt.Fprintf(&out, "%s %s in %s", plain.Line(outcome.Workflow, 80), outcome.Status, plain.Duration(run.Elapsed()))
	if outcome.Offline {
		out.WriteString(" (offline: stand-in answers)")
	}
	fmt.Fprintf(&out, "\n  calls   %s live, %s reused", plain.Number(calls.Live), plain.Number(calls.Reused))
	if hits := run.CacheHits(); hits > 0 {
		fmt.Fprintf(&out, " (%s from the cache)", plain.Number(hits))
	}
	fmt.Fprintf(&out, ", %s failed\n", plain.Number(calls.Failed))
	fmt.Fprintf(&out, "  tokens  %s in", plain.Number(usage.InputTokens))
	if usage.CacheReadTokens > 0 {
		fmt.Fprintf(&out, " (%s cached)", plain.Number(usage.CacheReadTokens))
	}
	fmt.Fprintf(&out, ", %s out", plain.Number(usage.OutputTokens))
	if usage.Estimated {
		out.WriteString(", partly estimated")
	}
	fmt.Fprintf(&out, "\n  cost    %s", plain.Cost(usage.CostUSD))
	if run.Attempt.Number > 1 {
		fmt.Fprintf(&out, " over %d attempts", run.Attempt.Number)
	}
	out.WriteString("\n")
	if saved := run.Saved; saved.Tokens() > 0 {
		fmt.Fprintf(&out, "  saved   %s%s\n", plain.Count(saved.Tokens(), "token"), priced(saved))
	}
	if run.KeptTurns > 0 {
		fmt.Fprintf(&out, "  kept    %s, which saved %s%s\n", plain.Count(run.KeptTurns, "turn"), plain.Count(run.Kept.Tokens(), "token"), priced(run.Kept))
	}
	if reasons := run.Reasons(); len(reasons) > 0 {
		fmt.Fprintf(&out, "  ran     %s\n", listReasons(reasons))
	}
	if outcome.Refusals > 0 {
		fmt.Fprintf(&out, "  refused %s\n", plain.Count(outcome.Refusals, "tool call"))
	}
	out.WriteString(wasted(outcome.Waste))
	out.WriteString(unchecked("  ", outcome))
	totalsTable(&out, run.ByRole())
	return out.String()
}

// unchecked returns the line on results that may be stale, which even a quiet run shows.
func unchecked(start string, outcome effect.Outcome) string {
	if outcome.Calls.Unchecked == 0 {
		return ""
	}
	return fmt.Sprintf("%sreused without a check of what they read: %s (--redo LABEL runs one again)\n", start, plain.Count(outcome.Calls.Unchecked, "call"))
}

func listReasons(reasons []fold.Reason) string {
	const shown = 6
	var parts []string
	others := 0
	for i, reason := range reasons {
		if i < shown {
			parts = append(parts, fmt.Sprintf("%s (%s)", plain.Line(reason.Why, 80), plain.Number(reason.Calls)))
		} else {
			others += reason.Calls
		}
	}
	if others > 0 {
		parts = append(parts, fmt.Sprintf("other reasons (%s)", plain.Number(others)))
	}
	return strings.Join(parts, ", ")
}

func totalsTable(out *strings.Builder, totals []fold.Total) {
	if len(totals) == 0 || len(totals) == 1 && totals[0].Name == "" {
		return
	}
	rows := [][]string{{totals[0].By, "live", "reused", "failed", "tokens", "cost"}}
	for _, total := range totals {
		rows = append(rows, []string{
			plain.Line(cmp.Or(total.Name, "(none)"), 50), plain.Number(total.Calls.Live), plain.Number(total.Calls.Reused), plain.Number(total.Calls.Failed),
			plain.Number(total.Usage.InputTokens + total.Usage.OutputTokens), plain.Bill(total.Usage),
		})
	}
	out.WriteString("\n")
	plain.Table(out, "  ", rows)
}

func failures(all []effect.Failure) string {
	const shownOfEachRole = 20
	var roles []string
	byRole := map[string][]effect.Failure{}
	for _, failure := range all {
		if byRole[failure.Role] == nil {
			roles = append(roles, failure.Role)
		}
		byRole[failure.Role] = append(byRole[failure.Role], failure)
	}
	var out strings.Builder
	for _, role := range roles {
		list := byRole[role]
		out.WriteString("\n" + plain.Count(len(list), "failure"))
		if role != "" {
			out.WriteString(" of " + plain.Line(role, 60))
		}
		out.WriteString(":\n")
		for _, failure := range list[:min(len(list), shownOfEachRole)] {
			fmt.Fprintf(&out, "  %s: %s: %s\n", plain.Line(failure.Label, 80), failure.Kind, plain.Line(failure.Message, 300))
		}
		if len(list) > shownOfEachRole {
			fmt.Fprintf(&out, "  and %s more; show --failed lists them all\n", plain.Number(len(list)-shownOfEachRole))
		}
	}
	return out.String()
}

func advice(outcome effect.Outcome, options Options) string {
	baton := cmp.Or(options.Command, "baton")
	resume := baton + " resume " + outcome.Run
	answer := ""
	if outcome.Status == effect.Waiting {
		answer = fmt.Sprintf("\nTo answer: %s answer %s %s TEXT\n", baton, outcome.Run, outcome.Questions[0].ID)
	}
	switch status := outcome.Status; {
	case options.Watching && status != effect.Interrupted:
		return answer
	case status == effect.Waiting:
		return answer + "Then:      " + resume + "\n"
	case status == effect.Incomplete && !slices.ContainsFunc(outcome.Failures, func(f effect.Failure) bool { return f.Kind != effect.KindScript }):
		return "incomplete: the result has null where the script threw. Mend the script, then: " + resume + "\n"
	case status == effect.Failed && outcome.Error.Kind == effect.KindScript && outcome.Calls.Live+outcome.Calls.Reused > 0:
		return "What has finished is kept. Mend the script, then: " + resume + "\n"
	case status == effect.Incomplete:
		return "incomplete: the result has null in place of what failed. To retry only that: " + resume + "\n"
	case status == effect.Stopped || status == effect.Interrupted || status == effect.Failed && outcome.Calls.Live+outcome.Calls.Reused > 0:
		return "What has finished is kept. To go on: " + resume + "\n"
	}
	return ""
}

// Question shows a question with its context and its options.
func Question(question effect.Question) string {
	text := question.ID + ": " + strings.TrimLeft(plain.Indent("    ", question.Question), " ")
	if context := question.Context; len(context) > 0 && string(context) != "null" {
		text += plain.Indent("    | ", cmp.Or(reviewHistory(context), plain.Value(context)))
	}
	if len(question.Options) > 0 {
		text += plain.Indent("    ", "options: "+strings.Join(question.Options, ", "))
	}
	if !question.Deadline.IsZero() {
		text += plain.Indent("    ", Deadline(question))
	}
	return text
}

// Deadline says until when a question is open, and what happens then.
func Deadline(question effect.Question) string {
	then := "the question fails"
	if question.Default != nil {
		then = "the answer is " + plain.Line(string(question.Default), 200)
	}
	return fmt.Sprintf("open until %s; then %s", question.Deadline.Format("2006-01-02 15:04:05 MST"), then)
}

// reviewHistory lays out the context that reviewLoop hands over, or returns "" for any other.
func reviewHistory(context json.RawMessage) string {
	var loop struct {
		Status  string
		History []struct {
			Round  int
			Draft  json.RawMessage
			Issues []string
			Note   string
		}
	}
	if json.Unmarshal(context, &loop) != nil || len(loop.History) == 0 || loop.Status != "deadlock" && loop.Status != "max_rounds" {
		return ""
	}
	var out strings.Builder
	for _, round := range loop.History {
		fmt.Fprintf(&out, "round %d draft:\n%sround %d issues:\n", round.Round, plain.Indent("  ", plain.Value(round.Draft)), round.Round)
		for _, issue := range round.Issues {
			out.WriteString("  - " + issue + "\n")
		}
		if round.Note != "" {
			out.WriteString("note: " + round.Note + "\n")
		}
	}
	return out.String()
}
