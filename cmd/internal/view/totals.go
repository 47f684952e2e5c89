package view

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/baton/baton/runtime/effect"
)

// Elapsed is how long a call that has ended took.
func (c *Call) Elapsed() time.Duration {
	return time.Duration(max(0, c.FinishedAt-cmp.Or(c.StartedAt, c.QueuedAt))) * time.Millisecond
}

// Elapsed is the time from the start of the attempt to its latest event.
func (r *Run) Elapsed() time.Duration {
	return time.Duration(r.UpdatedAt-r.StartedAt) * time.Millisecond
}

func (c *Call) addTo(counts *effect.CallCounts) {
	switch {
	case !c.IsAgent():
		return
	case c.Reused:
		counts.Reused++
	case c.StartedAt != 0:
		counts.Live++
	}
	if c.State == Failed {
		counts.Failed++
	}
}

// Counts counts this attempt's agent calls so far.
func (r *Run) Counts() (counts effect.CallCounts) {
	for _, call := range r.Calls {
		call.addTo(&counts)
	}
	return counts
}

// CacheHits counts this attempt's reused agents whose answers came from the cache.
func (r *Run) CacheHits() (hits int) {
	for _, call := range r.Calls {
		if call.Reused && call.From == effect.FromCache {
			hits++
		}
	}
	return hits
}

// A group is what spending is added up by.
type group struct{ phase, role, model string }

func (c *Call) group() group { return group{c.Phase, c.Role, c.Model} }

// A Total is the calls of one phase, role or model in this attempt, and their spend in all attempts.
type Total struct {
	// Name is empty for the calls that have none. In JSON it is under the key in By.
	By, Name string
	Calls    effect.CallCounts
	Usage    effect.Bill
}

// MarshalJSON implements [json.Marshaler].
func (t Total) MarshalJSON() ([]byte, error) {
	name, nameErr := effect.JSON(t.Name)
	calls, callsErr := effect.JSON(t.Calls)
	usage, usageErr := effect.JSON(t.Usage)
	return fmt.Appendf(nil, `{%q:%s,"calls":%s,"usage":%s}`, t.By, name, calls, usage), errors.Join(nameErr, callsErr, usageErr)
}

// ByPhase returns the totals by phase. Like those by role and model, they are in the order of their first calls.
func (r *Run) ByPhase() []Total { return r.totals("phase", func(g group) string { return g.phase }) }

// Roles returns the totals by role.
func (r *Run) Roles() []Total { return r.totals("role", func(g group) string { return g.role }) }

// ByModel returns the totals by model. A call that fell back counts under the last, but each has its own spend.
func (r *Run) ByModel() []Total { return r.totals("model", func(g group) string { return g.model }) }

func (r *Run) totals(by string, nameOf func(group) string) []Total {
	spent := map[string]effect.Usage{}
	for group, usage := range r.spentBy {
		spent[nameOf(group)] = spent[nameOf(group)].Plus(usage)
	}
	totals, index := []Total{}, map[string]int{}
	totalOf := func(name string) *Total {
		if _, seen := index[name]; !seen {
			index[name], totals = len(totals), append(totals, Total{By: by, Name: name, Usage: spent[name].Bill()})
		}
		return &totals[index[name]]
	}
	for _, call := range r.Calls {
		if call.IsAgent() {
			call.addTo(&totalOf(nameOf(call.group())).Calls)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(spent)) {
		totalOf(name)
	}
	return totals
}

// A Reason is why some calls ran again.
type Reason struct {
	Why   string
	Calls int
}

// Reasons says why this attempt's agents and commands could not be reused, the commonest first.
func (r *Run) Reasons() (reasons []Reason) {
	counts := map[string]int{}
	for _, call := range r.Calls {
		if call.Why != "" && !call.Reused && !call.IsMinor() && call.Question == nil && (call.StartedAt != 0 || call.State == Done) {
			counts[call.Why]++
		}
	}
	for why, calls := range counts {
		reasons = append(reasons, Reason{why, calls})
	}
	slices.SortFunc(reasons, func(a, b Reason) int { return cmp.Or(b.Calls-a.Calls, cmp.Compare(a.Why, b.Why)) })
	return reasons
}
