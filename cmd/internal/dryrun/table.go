package dryrun

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/runtime/effect"
)

// String lays the report out for a terminal.
func (r Report) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "Dry run of %s: no model was called, and nothing was written.\n\n", plain.Line(r.Workflow, 80))
	figures := func(calls int, usage effect.Bill) []string {
		return []string{plain.Number(calls), plain.Number(usage.InputTokens), plain.Number(usage.OutputTokens), plain.Cost(usage.CostUSD)}
	}
	rows, calls := [][]string{{"PHASE", "MODEL", "CALLS", "TOKENS IN", "TOKENS OUT", "COST", "COUNT"}}, 0
	for _, row := range r.Estimate.Rows {
		names := []string{plain.Line(cmp.Or(row.Phase, "(none)"), 30), plain.Line(cmp.Or(row.Model, "(none)"), 60)}
		rows, calls = append(rows, slices.Concat(names, figures(row.Calls, row.Usage), []string{row.certainty()})), calls+row.Calls
	}
	plain.Table(&out, "", append(rows, append([]string{"total", ""}, figures(calls, r.Usage)...)))

	out.WriteString("\n")
	if hits := r.Calls.Reused; hits > 0 {
		fmt.Fprintf(&out, "The cache answers %s, which the table leaves out.\n", plain.Count(hits, "call"))
	}
	out.WriteString(r.Estimate.Range.String())
	out.WriteString("The table and the high figure count each call as one turn with a reply of 1,000 tokens (for agent.map, a guess for each item), and no prompt caching.\n")
	out.WriteString("The low figure has replies of a few words, and what calls share read from the provider's cache.\n")
	if slices.ContainsFunc(r.Estimate.Rows, func(row Row) bool { return row.Count != Fixed }) {
		out.WriteString("Prompts that hold earlier answers will be longer than they are with stand-ins.\n")
	}
	if slices.ContainsFunc(r.Estimate.Rows, func(row Row) bool { return row.Tools }) {
		out.WriteString("Agents with tools take more turns, and can cost many times as much.\n")
	}
	for _, warning := range r.Estimate.Warnings {
		fmt.Fprintf(&out, "warning: %s\n", plain.Line(warning, 300))
	}
	for _, question := range r.Questions {
		fmt.Fprintf(&out, "The estimate ends where a person is asked: %s\n", plain.Line(question.Question, 200))
	}
	if r.Status != effect.Done && r.Status != effect.Waiting {
		fmt.Fprintf(&out, "The dry run ended %s, so the estimate may leave work out.\n", r.Status)
	}
	return out.String()
}

// String gives the range in dollars if it can, and else in tokens.
func (r Range) String() string {
	least, most := r.Least.Usage, r.Most.Usage
	text := fmt.Sprintf("Range: %s to %s", plain.Number(least.InputTokens+least.OutputTokens), plain.Count(most.InputTokens+most.OutputTokens, "token"))
	if least.CostUSD != nil && most.CostUSD != nil {
		text = fmt.Sprintf("Range: %s to %s", plain.Cost(least.CostUSD), plain.Cost(most.CostUSD))
	}
	if r.Least.Calls != r.Most.Calls {
		text += fmt.Sprintf(", for %s to %s", plain.Number(r.Least.Calls), plain.Count(r.Most.Calls, "call"))
	}
	if r.Depends {
		return text + ". The cost depends on the answers.\n"
	}
	return text + ".\n"
}

func (r Row) certainty() string {
	switch {
	case r.Delegated:
		return "depends on the supervisor's answers (each role is counted once)"
	case r.Fewest != r.Most:
		return fmt.Sprintf("depends on answers (%s to %s with other stand-ins)", plain.Number(r.Fewest), plain.Number(r.Most))
	case r.Count == Depends:
		return "depends on answers"
	case r.Count == Steady:
		return "the same for every answer tried"
	}
	return Fixed
}
