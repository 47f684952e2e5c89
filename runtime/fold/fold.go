// Package fold is the one place where a run's events are counted. The outcome, the list of runs and every view take
// their counts from it, so they cannot disagree.
package fold

import (
	"cmp"
	"slices"

	"github.com/baton/baton/runtime/effect"
)

// Totals are the counts of a run's latest attempt. The zero value is ready for events. It keeps a few words for each
// call, and none of a request or a result.
//
// An agent counts once, however many parts it has: as live if any part was started, and otherwise as reused. A failure
// counts when it happens, whether or not the script is still there to be given it.
type Totals struct {
	// Spent covers all attempts.
	Spent effect.Usage

	all      counts
	failures []effect.Failure
	attempt  int
	ended    bool
	calls    map[int]*call
	groups   map[Group]*groupCounts
	// order has the groups of this attempt's agents, as they appeared.
	order   []*groupCounts
	reasons map[string]int
	// edits holds this attempt's calls by their [effect.Event.EditOf].
	edits   map[int]*call
	fanOuts fanOuts
	// refusals covers all attempts.
	refusals []Refusal
}

// A Refusal is a tool call that was kept from running.
type Refusal struct {
	Call                int
	Label, Tool, Reason string
}

// Refusals lists those of all attempts, in order.
func (t *Totals) Refusals() []Refusal { return t.refusals }

type counts struct {
	effect.CallCounts
	cacheHits int
}

// A call is what the counts depend on. The parts of an agent are counted under the first.
type call struct {
	attempt int
	group   *groupCounts
	// fanOut is set on the first part of a live agent.
	fanOut *fanOut
	// first is the first part of the agent, which for most calls is the call itself.
	first      *call
	label, why string

	isAgent, isMinor, copied, cached          bool
	started, reused, failed, unchecked, asked bool
	// finished says that it got a new result, which a repeated command does without being started.
	finished bool
}

var minorOps = []string{"sleep", "worktree.base", "worktree.commit", "worktree.changes", "worktree.begin", "worktree.resolved"}

// IsMinor reports whether a call is a file operation, a timer or a worktree's bookkeeping, which lists leave out.
func IsMinor(call effect.CallInfo) bool {
	return call.Class == effect.File || slices.Contains(minorOps, call.Op)
}

// Apply counts one event.
func (t *Totals) Apply(event *effect.Event) {
	if t.calls == nil {
		t.calls = map[int]*call{}
		t.groups = map[Group]*groupCounts{}
		t.reasons = map[string]int{}
	}
	switch event.Type {
	case effect.EventAttempt:
		t.begin(event.Attempt)
	case effect.EventEnd:
		t.ended = true
	case effect.EventSpent:
		t.spend(event)
	case effect.EventAbsorbed:
		t.list(event.Failure.Label, event.Failure.Role, event.Failure)
	case effect.EventRetired:
		t.retire(event)
	case effect.EventQueued, effect.EventReused, effect.EventAdopted:
		placed := t.place(event)
		t.advance(placed, event)
		t.checkEdits(placed, event)
	default:
		// A write of the attempt before may finish in this one, which has not made that call.
		if c := t.calls[event.Call]; c != nil && c.attempt == t.attempt && !t.ended {
			t.advance(c, event)
		}
	}
}

// Wants reports whether events of a type can change [Totals.Counts] or [Totals.Spent]. A reader that needs no more may
// skip the others.
func Wants(kind effect.EventType) bool {
	return slices.Contains([]effect.EventType{
		effect.EventAttempt, effect.EventEnd, effect.EventSpent, effect.EventRetired, effect.EventQueued,
		effect.EventReused, effect.EventAdopted, effect.EventStarted, effect.EventFinished,
	}, kind)
}

// Counts counts the attempt's agent calls.
func (t *Totals) Counts() effect.CallCounts { return t.all.CallCounts }

// CacheHits counts the reused agents whose answers came from the cache.
func (t *Totals) CacheHits() int { return t.all.cacheHits }

// Failures lists those of agents, and all else that became null, in order. It is never nil.
func (t *Totals) Failures() []effect.Failure { return append([]effect.Failure{}, t.failures...) }

// IsLive reports whether this attempt has started a call, or another part of its agent.
func (t *Totals) IsLive(id int) bool {
	c := t.calls[id]
	return c != nil && c.attempt == t.attempt && c.first.started
}

func (t *Totals) begin(attempt *effect.Attempt) {
	for _, group := range t.groups {
		*group = groupCounts{Group: group.Group, spent: group.spent, hasSpent: group.hasSpent}
	}
	*t = Totals{Spent: attempt.Spent, attempt: attempt.Number, calls: t.calls, groups: t.groups, refusals: t.refusals, reasons: map[string]int{}}
}

// place puts a call into this attempt.
func (t *Totals) place(event *effect.Event) *call {
	group := Group{event.Phase, event.Role, event.Model}
	before := t.calls[event.Call]
	if before != nil && before.attempt == t.attempt {
		return before
	}
	c := &call{attempt: t.attempt, label: event.Label, isAgent: event.Class == effect.Agent, isMinor: IsMinor(event.CallInfo)}
	c.copied = event.From != ""
	c.cached = event.From == effect.FromCache
	if before != nil {
		// The call keeps the model of its list that answered, and the place that its result came from.
		group.Model = cmp.Or(before.group.Model, group.Model)
		c.cached = before.cached
		c.started = before.started && event.Type == effect.EventAdopted
	}
	c.group = t.group(group)
	c.first = c
	if followed := t.calls[event.Follows]; event.Part && followed != nil && followed.attempt == t.attempt {
		c.first = followed.first
	} else {
		t.add(c, 1)
	}
	t.calls[event.Call] = c
	return c
}

// checkEdits counts a call as new once the one that it was taken for an edit of has come back.
func (t *Totals) checkEdits(placed *call, event *effect.Event) {
	if len(t.edits) == 0 && event.EditOf == 0 {
		return
	}
	for _, id := range []int{event.Call, event.Replaces} {
		if added := t.edits[id]; added != nil {
			t.add(added, -1)
			added.why = effect.WhyNew
			t.add(added, 1)
		}
	}
	if t.edits == nil {
		t.edits = map[int]*call{}
	}
	if event.EditOf != 0 {
		t.edits[event.EditOf] = placed.first
	}
}

// advance takes an agent out of the counts, changes it, and puts it back.
func (t *Totals) advance(part *call, event *effect.Event) {
	t.followFanOut(part, event)
	c := part.first
	t.add(c, -1)
	defer t.add(c, 1)
	switch event.Type {
	case effect.EventQueued:
		c.why = cmp.Or(c.why, event.Why)
	case effect.EventStarted:
		c.started = true
		part.started = true
	case effect.EventAdopted:
		c.started = c.started || part.started
	case effect.EventAsked:
		c.asked = true
	case effect.EventStep:
		if event.Step.Kind == "model" {
			t.moveToModel(part, event.Step.Text)
		}
		if event.Step.Kind == effect.StepRefusal {
			t.refusals = append(t.refusals, Refusal{event.Call, part.label, event.Step.Tool, event.Step.Text})
		}
	case effect.EventReused:
		c.reused = true
		c.cached = part.cached
		c.unchecked = c.unchecked || event.Unchecked
		t.end(part, event)
	case effect.EventFinished:
		t.moveToModel(part, event.Model)
		// A result from another run is queued and finished first, and counts when it is reused.
		if !part.copied {
			c.finished = true
			t.end(part, event)
		}
	default:
	}
}

func (t *Totals) end(part *call, event *effect.Event) {
	if event.CountedFailure() != nil && part.isAgent {
		part.first.failed = true
		t.list(part.label, part.group.Role, event.Failure)
	}
	part.label = ""
}

func (t *Totals) list(label, role string, failure *effect.Failure) {
	t.failures = append(t.failures, effect.Failure{Label: label, Role: role, Kind: failure.Kind, Message: failure.Message})
}

// retire takes back a reused agent that has to start over, since its script's functions now have effects.
func (t *Totals) retire(event *effect.Event) {
	for _, id := range event.Calls {
		if c := t.calls[id]; c != nil && c.attempt == t.attempt && c.first == c && event.Why == effect.WhyRedo {
			t.add(c, -1)
			c.reused = false
			t.add(c, 1)
		}
	}
}

// add adds a call to every count that it belongs in, or with a sign of -1 takes it out.
func (t *Totals) add(c *call, sign int) {
	if c.unchecked {
		t.all.Unchecked += sign
	}
	if c.why != "" && (c.started || c.finished) && !c.isMinor && !c.asked {
		t.reasons[c.why] += sign
	}
	if !c.isAgent {
		return
	}
	t.addToGroup(c.group, sign)
	for _, to := range []*counts{&t.all, &c.group.counts} {
		if c.started {
			to.Live += sign
		} else if c.reused {
			to.Reused += sign
		}
		if c.reused && c.cached && !c.started {
			to.cacheHits += sign
		}
		if c.failed {
			to.Failed += sign
		}
	}
}
