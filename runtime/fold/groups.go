package fold

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/baton/baton/runtime/effect"
)

// A Group is what calls and spending are added up by.
type Group struct{ Phase, Role, Model string }

type groupCounts struct {
	Group
	counts
	// agents counts this attempt's, in any state. listed says that the group is in the order.
	agents int
	listed bool
	// spent covers all attempts.
	spent    effect.Usage
	hasSpent bool
}

func (t *Totals) group(group Group) *groupCounts {
	if t.groups[group] == nil {
		t.groups[group] = &groupCounts{Group: group}
	}
	return t.groups[group]
}

func (t *Totals) addToGroup(group *groupCounts, sign int) {
	group.agents += sign
	if !group.listed {
		group.listed = true
		t.order = append(t.order, group)
	}
}

// moveToModel follows a fallback. An empty name changes nothing.
func (t *Totals) moveToModel(part *call, model string) {
	if model == "" {
		return
	}
	for _, c := range []*call{part, part.first} {
		c.group = t.group(Group{c.group.Phase, c.group.Role, model})
	}
}

// spend also counts the replies of a batch that no call of this attempt has asked for, and those that are
// collected after it has ended.
func (t *Totals) spend(event *effect.Event) {
	var payer *groupCounts
	if c := t.calls[event.Call]; c != nil {
		payer = c.group
		if c.attempt == t.attempt {
			t.followFanOut(c, event)
		}
	} else {
		payer = t.group(Group{Role: event.Role})
	}
	payer.spent = payer.spent.Plus(*event.Usage)
	payer.hasSpent = true
	t.Spent = t.Spent.Plus(*event.Usage)
}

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
func (t *Totals) ByPhase() []Total { return t.totals("phase", func(g Group) string { return g.Phase }) }

// ByRole returns the totals by role.
func (t *Totals) ByRole() []Total { return t.totals("role", func(g Group) string { return g.Role }) }

// ByModel returns the totals by model. A call that fell back counts under the last, but each has its own spend.
func (t *Totals) ByModel() []Total { return t.totals("model", func(g Group) string { return g.Model }) }

func (t *Totals) totals(by string, nameOf func(Group) string) []Total {
	spent := map[string]effect.Usage{}
	for _, group := range t.groups {
		if group.hasSpent {
			spent[nameOf(group.Group)] = spent[nameOf(group.Group)].Plus(group.spent)
		}
	}
	totals := []Total{}
	index := map[string]int{}
	totalOf := func(name string) *Total {
		if _, seen := index[name]; !seen {
			index[name] = len(totals)
			totals = append(totals, Total{By: by, Name: name, Usage: spent[name].Bill()})
		}
		return &totals[index[name]]
	}
	for _, group := range t.order {
		if group.agents > 0 {
			calls := &totalOf(nameOf(group.Group)).Calls
			calls.Live += group.Live
			calls.Reused += group.Reused
			calls.Failed += group.Failed
		}
	}
	for _, name := range slices.Sorted(maps.Keys(spent)) {
		totalOf(name)
	}
	return totals
}

// A Reason is why some calls ran.
type Reason struct {
	Why   string
	Calls int
}

// Reasons says why this attempt's agents and commands could not be reused, the commonest first.
func (t *Totals) Reasons() (reasons []Reason) {
	for why, calls := range t.reasons {
		if calls > 0 {
			reasons = append(reasons, Reason{why, calls})
		}
	}
	slices.SortFunc(reasons, func(a, b Reason) int { return cmp.Or(b.Calls-a.Calls, cmp.Compare(a.Why, b.Why)) })
	return reasons
}
