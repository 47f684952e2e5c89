package view

import (
	"fmt"
	"strings"

	"github.com/baton/baton/cmd/internal/plain"
)

// A Projection is the run's totals once the agents that it has asked for have ended. Later stages are not in it.
type Projection struct {
	Calls  int   `json:"calls"`
	Tokens int64 `json:"tokens"`
	// CostUSD is nil if it is unknown.
	CostUSD *float64 `json:"costUsd"`
	// Passes names the caps that would stop the run before then: calls, tokens or cost. Warning says so in a sentence.
	Passes  []string `json:"passes"`
	Warning string   `json:"warning,omitempty"`
	// Open counts the agents that have not ended.
	Open int `json:"-"`
}

// Projection returns nil unless a fan-out is under way, and some of its agents have answered.
func (r *Run) Projection() *Projection {
	projected, known := r.Project()
	if !known || r.Attempt.Offline {
		return nil
	}
	usage, limits := projected.Usage, r.Attempt.Limits
	p := &Projection{Calls: projected.Calls, Open: projected.Open, Tokens: usage.Tokens(), CostUSD: usage.Bill().CostUSD, Passes: []string{}}
	var reasons, flags []string
	passes := func(name, total, limit string) {
		p.Passes = append(p.Passes, name)
		reasons = append(reasons, fmt.Sprintf("its cap of %s (%s in all)", limit, total))
		flags = append(flags, "--max-"+name)
	}
	if limits.Calls > 0 && p.Calls > limits.Calls {
		passes("calls", plain.Number(p.Calls), plain.Count(limits.Calls, "call"))
	}
	if limits.Tokens > 0 && p.Tokens > limits.Tokens {
		passes("tokens", "about "+plain.Number(p.Tokens), plain.Count(limits.Tokens, "token"))
	}
	if limits.Cost > 0 && usage.Cost > limits.Cost {
		passes("cost", "about "+plain.Cost(&usage.Cost), plain.Cost(&limits.Cost))
	}
	if reasons != nil {
		p.Warning = fmt.Sprintf("The run is projected to pass %s. It will stop there, and a resume with a higher %s goes on.",
			strings.Join(reasons, " and "), strings.Join(flags, " and "))
	}
	return p
}

// String gives the projected cost, if that is known, and tokens.
func (p *Projection) String() string {
	tokens := plain.Count(p.Tokens, "token")
	if p.CostUSD == nil {
		return "about " + tokens
	}
	return fmt.Sprintf("about %s and %s", plain.Cost(p.CostUSD), tokens)
}
