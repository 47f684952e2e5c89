package dryrun

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime/effect"
)

// How sure a row's count of calls is.
const (
	// Fixed calls are made before any answer has come.
	Fixed = "fixed"
	// Steady calls follow an answer, and were as many with every shape of stand-in.
	Steady = "steady"
	// Depends marks a count that changed with the stand-ins, or that a supervisor decides.
	Depends = "depends"
)

// A Report is the outcome of a dry run with its estimate. Its JSON is what run --dry-run --json prints.
type Report struct {
	effect.Outcome
	Estimate Estimate `json:"dryRun"`
	// Notices are what the run would have said on stderr.
	Notices []string `json:"-"`
}

// An Estimate is what a real run would take.
type Estimate struct {
	Rows  []Row `json:"phases"`
	Range Range `json:"range"`
	// Limits are the real run's caps. Warnings say where the estimate passes them, or cannot tell.
	Limits   effect.Limits `json:"limits"`
	Warnings []string      `json:"warnings"`
}

// A Range is the cheapest and the dearest of the passes. It is what was seen, and no bound.
type Range struct {
	// Least has replies as short as the stand-ins, and reads what calls share from the provider's cache. Most has neither.
	Least Extreme `json:"least"`
	Most  Extreme `json:"most"`
	// Depends says that some count of calls depends on the answers.
	Depends bool `json:"depends"`
}

// An Extreme is one end of a [Range].
type Extreme struct {
	Calls int         `json:"calls"`
	Usage effect.Bill `json:"usage"`
}

func rangeOf(passes []*pass, rows []Row) Range {
	order := func(a, b effect.Usage) int {
		return cmp.Or(cmp.Compare(a.Cost, b.Cost), cmp.Compare(a.Tokens(), b.Tokens()))
	}
	least := slices.MinFunc(passes, func(a, b *pass) int { return order(a.least, b.least) })
	most := slices.MaxFunc(passes, func(a, b *pass) int { return order(a.Spent, b.Spent) })
	return Range{
		Least: Extreme{least.outcome.Calls.Live, least.least.Bill()}, Most: Extreme{most.outcome.Calls.Live, most.Spent.Bill()},
		Depends: slices.ContainsFunc(rows, func(row Row) bool { return row.Count == Depends }),
	}
}

// A Row is the calls of one phase to one model.
type Row struct {
	Phase string `json:"phase"`
	// Model is empty if none is set.
	Model string      `json:"model"`
	Calls int         `json:"calls"`
	Usage effect.Bill `json:"usage"`
	Count string      `json:"count"`
	// Fewest and Most are the counts seen with all shapes of stand-in. They are not bounds.
	Fewest int `json:"fewest"`
	Most   int `json:"most"`
	// Tools says that some of the agents have tools, and Delegated that a supervisor calls them.
	Tools     bool `json:"tools"`
	Delegated bool `json:"delegated"`
}

type rowKey struct{ phase, model string }

type tally struct {
	calls                         int
	usage                         effect.Usage
	afterAnswer, tools, delegated bool
}

// tallies sums a pass's agent calls, and lists their keys in the order of the phases.
func (p *pass) tallies() (sums map[rowKey]tally, keys []rowKey) {
	sums = map[rowKey]tally{}
	// informed holds the calls that are a stand-in answer, or were made after one.
	informed := map[int]bool{}
	for _, call := range p.Calls {
		informed[call.ID] = call.IsAgent() && !call.Reused || informed[call.After] || call.Op == "exec" && p.skipped[call.ID]
		if !call.IsAgent() || call.State != view.Done || call.Reused {
			continue
		}
		key := rowKey{call.Phase, call.Model}
		sum, seen := sums[key]
		if !seen {
			keys = append(keys, key)
		}
		sums[key] = tally{
			calls: sum.calls + 1, usage: sum.usage.Plus(call.Usage), afterAnswer: sum.afterAnswer || informed[call.After],
			tools: sum.tools || p.withTools[call.ID], delegated: sum.delegated || call.Parent != 0,
		}
	}
	return sums, keys
}

func newReport(first *pass, others []*pass, limits effect.Limits) Report {
	report := Report{Outcome: first.outcome, Estimate: Estimate{Rows: []Row{}, Limits: limits, Warnings: warnings(first, limits)}}
	sums, keys := first.tallies()
	var otherSums []map[rowKey]tally
	for _, other := range others {
		theirs, theirKeys := other.tallies()
		otherSums = append(otherSums, theirs)
		for _, key := range theirKeys {
			if !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	for _, key := range keys {
		sum := sums[key]
		row := Row{
			Phase: key.phase, Model: key.model, Calls: sum.calls, Usage: sum.usage.Bill(),
			Count: Fixed, Fewest: sum.calls, Most: sum.calls, Tools: sum.tools, Delegated: sum.delegated,
		}
		for _, theirs := range otherSums {
			row.Fewest, row.Most = min(row.Fewest, theirs[key].calls), max(row.Most, theirs[key].calls)
		}
		switch {
		case row.Fewest != row.Most || row.Delegated || sum.afterAnswer && len(others) == 0:
			row.Count = Depends
		case sum.afterAnswer:
			row.Count = Steady
		}
		report.Estimate.Rows = append(report.Estimate.Rows, row)
	}
	report.Estimate.Range = rangeOf(append([]*pass{first}, others...), report.Estimate.Rows)
	if most := report.Estimate.Range.Most.Usage.CostUSD; most != nil && limits.Cost > 0 && first.Spent.Cost <= limits.Cost && *most > limits.Cost {
		warning := fmt.Sprintf("with other answers, %s would pass the cap of %s; --max-cost sets it", plain.Cost(most), plain.Cost(&limits.Cost))
		report.Estimate.Warnings = append(report.Estimate.Warnings, warning)
	}
	place := func(row Row) int {
		if i := slices.Index(first.Phases, row.Phase); i >= 0 || row.Phase == "" {
			return i
		}
		return len(first.Phases)
	}
	slices.SortStableFunc(report.Estimate.Rows, func(a, b Row) int { return cmp.Compare(place(a), place(b)) })
	for _, event := range first.events {
		if event.Type == effect.EventNotice {
			report.Notices = append(report.Notices, event.Text)
		}
	}
	return report
}

func warnings(p *pass, limits effect.Limits) []string {
	found := []string{}
	passes := func(estimate, limit, flag string) {
		found = append(found, fmt.Sprintf("%s would pass the cap of %s, so a real run would stop early; %s sets it", estimate, limit, flag))
	}
	if calls := p.outcome.Calls.Live; limits.Calls > 0 && calls > limits.Calls {
		passes(plain.Count(calls, "call"), plain.Number(limits.Calls), "--max-calls")
	}
	if tokens := p.Spent.Tokens(); limits.Tokens > 0 && tokens > limits.Tokens {
		passes(plain.Count(tokens, "token"), plain.Number(limits.Tokens), "--max-tokens")
	}
	if limits.Cost > 0 && p.Spent.Cost > limits.Cost {
		passes(plain.Cost(&p.Spent.Cost), plain.Cost(&limits.Cost), "--max-cost")
	}
	for _, call := range p.Calls {
		warning := call.Model + " has no price, so its cost is unknown and no cap counts it; add one under [prices] in baton.toml"
		if call.Model == "" {
			warning = "no model is set, so the cost is unknown; name one with --model, which needs no key in a dry run"
		}
		if call.Usage.Unpriced && !slices.Contains(found, warning) {
			found = append(found, warning)
		}
	}
	return found
}
