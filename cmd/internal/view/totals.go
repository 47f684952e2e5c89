package view

import (
	"cmp"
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

// A RoleTotal is one role's calls in this attempt, and its spend in all attempts.
type RoleTotal struct {
	// Role is empty for the calls that have none.
	Role  string            `json:"role"`
	Calls effect.CallCounts `json:"calls"`
	Usage effect.Bill       `json:"usage"`
}

// Roles returns the totals by role, in the order in which the roles appeared.
func (r *Run) Roles() []RoleTotal {
	totals, index := []RoleTotal{}, map[string]int{}
	totalOf := func(role string) *RoleTotal {
		if _, seen := index[role]; !seen {
			index[role], totals = len(totals), append(totals, RoleTotal{Role: role, Usage: r.spentByRole[role].Bill()})
		}
		return &totals[index[role]]
	}
	for _, call := range r.Calls {
		if call.IsAgent() {
			call.addTo(&totalOf(call.Role).Calls)
		}
	}
	for _, role := range slices.Sorted(maps.Keys(r.spentByRole)) {
		totalOf(role)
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
