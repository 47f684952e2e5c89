// Package waste finds the spending of an attempt that a change to its script would save.
package waste

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/runtime/effect"
)

// A FanOut is one with its model's price, which may be nil, and the tools that its agents were offered.
type FanOut struct {
	effect.FanOut
	Price   *models.Price
	Offered []Tool
}

// A Tool has the tokens of its description. Option is how a script's option tools names it.
type Tool struct {
	Name, Option string
	Tokens       int64
}

// A finding is the waste of one kind in one fan-out. Its usage is the wasted input, with its cost.
type finding struct {
	*FanOut
	usage      effect.Usage
	what, cure string
}

// Find returns the waste that is worth mending, the dearest first.
func Find(fanOuts []FanOut) (found []effect.Waste) {
	var spent effect.Usage
	byKind := map[effect.WasteKind][]finding{}
	borrowed := borrowedReads(fanOuts)
	for i := range fanOuts {
		f := &fanOuts[i]
		spent = spent.Plus(f.Usage)
		byKind[effect.TinyCalls] = append(byKind[effect.TinyCalls], f.tinyCalls()...)
		byKind[effect.UnusedTools] = append(byKind[effect.UnusedTools], f.unusedTools()...)
		byKind[effect.UnreadCache] = append(byKind[effect.UnreadCache], f.unreadWrites(borrowed)...)
	}
	for kind, findings := range byKind {
		if waste, worthMending := sum(kind, findings, spent); worthMending {
			found = append(found, waste)
		}
	}
	dollars := func(w effect.Waste) float64 { return *cmp.Or(w.CostUSD, new(0.0)) }
	slices.SortFunc(found, func(a, b effect.Waste) int {
		return cmp.Or(cmp.Compare(dollars(b), dollars(a)), cmp.Compare(b.Tokens, a.Tokens), cmp.Compare(a.Kind, b.Kind))
	})
	return found
}

// sum adds up the findings of a kind, under the words of the largest.
func sum(kind effect.WasteKind, findings []finding, spent effect.Usage) (waste effect.Waste, worthMending bool) {
	const leastTokens, leastShare = 5000, 0.05
	if len(findings) == 0 {
		return waste, false
	}
	var wasted effect.Usage
	for _, found := range findings {
		wasted = wasted.Plus(found.usage)
		waste.Calls += found.Calls
	}
	largest := slices.MaxFunc(findings, func(a, b finding) int {
		return cmp.Or(cmp.Compare(a.usage.Cost, b.usage.Cost), cmp.Compare(a.usage.Input, b.usage.Input))
	})
	waste.Kind = kind
	waste.Tokens = wasted.Input
	waste.CostUSD = wasted.Bill().CostUSD
	waste.What = largest.what
	waste.Cure = largest.cure
	if others := waste.Calls - largest.Calls; others > 0 {
		waste.What += fmt.Sprintf(" So it is with %d more calls.", others)
	}
	share := float64(wasted.Input) / float64(spent.Tokens())
	if !spent.Unpriced && spent.Cost > 0 {
		share = wasted.Cost / spent.Cost
	}
	return waste, wasted.Input >= leastTokens && share >= leastShare
}

func (f *FanOut) calls() string {
	if f.Site.Line == 0 {
		return fmt.Sprint(f.Calls, " calls")
	}
	return fmt.Sprintf("%d calls at %s:%d", f.Calls, f.Site.File, f.Site.Line)
}

// charge prices some of the fan-out's input at the rates that it really paid, which a batch halves.
func (f *FanOut) charge(input effect.Usage) effect.Usage {
	// Each request is priced by itself, since a long one has other rates.
	each := func(sum effect.Usage) float64 {
		n := int64(f.Requests)
		return f.Price.Charge(effect.Usage{Input: sum.Input / n, Output: sum.Output / n, CacheRead: sum.CacheRead / n, CacheWrite: sum.CacheWrite / n}).Cost
	}
	charged := effect.Usage{Input: input.Input, Unpriced: f.Usage.Unpriced || f.Price == nil}
	if listed := each(f.Usage); listed > 0 && !charged.Unpriced {
		charged.Cost = f.Usage.Cost * each(input) / listed
	}
	return charged
}

// startOfEach prices so many tokens at the start of each request, where a cache has them if it has anything.
func (f *FanOut) startOfEach(tokens int64) effect.Usage {
	start := effect.Usage{Input: min(tokens*int64(f.Requests), f.Usage.Input)}
	start.CacheRead = min(tokens*int64(f.Reads), f.Usage.CacheRead)
	return f.charge(start)
}

func (f *FanOut) unusedTools() []finding {
	const fewestCalls, mostNamed = 3, 6
	var unused, used []string
	var tokens int64
	for _, tool := range f.Offered {
		if f.Used[tool.Name] {
			used = append(used, tool.Option)
		} else {
			unused = append(unused, tool.Name)
			tokens += tool.Tokens
		}
	}
	if f.Calls < fewestCalls || unused == nil {
		return nil
	}
	if len(unused) > mostNamed {
		unused = append(unused[:mostNamed-1], fmt.Sprint(len(unused)-mostNamed+1, " more"))
	}
	return []finding{{
		FanOut: f, usage: f.startOfEach(tokens),
		what: fmt.Sprintf("%s were sent tools that none used: %s.", f.calls(), strings.Join(unused, ", ")),
		cure: fmt.Sprintf("Give them tools: [%s].", strings.Join(used, ", ")),
	}}
}

func (f *FanOut) tinyCalls() []finding {
	const fewestCalls, mostOutput, packed, bytesPerToken = 20, 300, 50, 4
	// A few further requests are corrections.
	usesTools := f.Requests > f.Calls*6/5 || slices.ContainsFunc(f.Offered, func(tool Tool) bool { return f.Used[tool.Name] })
	if f.Calls < fewestCalls || f.Short < f.Calls*9/10 || usesTools || f.Usage.Output > mostOutput*int64(f.Calls) {
		return nil
	}
	own := int64(f.OwnBytes / f.Short / bytesPerToken)
	repeated := f.Usage.Input/int64(f.Requests) - own
	if repeated < own {
		return nil
	}
	return []finding{{
		FanOut: f, usage: f.startOfEach(repeated * (packed - 1) / packed),
		what: fmt.Sprintf("%s each sent a short item, and %.0f%% of their input was the same every time.", f.calls(), math.Floor(100*float64(repeated)/float64(repeated+own))),
		cure: "Use agent.map, which puts many items in one request.",
	}}
}

// borrowedReads returns, by model, the tokens that fan-outs have read and cannot have written themselves.
func borrowedReads(fanOuts []FanOut) map[string]int64 {
	borrowed := map[string]int64{}
	for _, f := range fanOuts {
		borrowed[f.Model] += max(0, f.LargestRead-f.Usage.CacheWrite)
	}
	return borrowed
}

// unreadWrites is a lower bound, since a reply says how much was read and not which write it was. It uses up borrowed.
func (f *FanOut) unreadWrites(borrowed map[string]int64) []finding {
	unread := max(0, f.Usage.CacheWrite-f.Usage.CacheRead)
	lent := min(unread, borrowed[f.Model])
	borrowed[f.Model] -= lent
	unread -= lent
	// One write alone may be a fair bet on a next turn, which no script could mend.
	if unread == 0 || f.Requests < 2 {
		return nil
	}
	surcharge := f.charge(effect.Usage{Input: unread, CacheWrite: unread})
	surcharge.Cost -= f.charge(effect.Usage{Input: unread}).Cost
	return []finding{{
		FanOut: f, usage: surcharge,
		what: fmt.Sprintf("%s paid for writes to the provider's prompt cache that were never read.", f.calls()),
		cure: "Keep system and context the same from call to call, send those calls within five minutes, and name only the tools that they need.",
	}}
}
