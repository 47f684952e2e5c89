package view

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/runtime/effect"
)

// An agent that uses the script's functions is several calls in the journal, its parts. A view shows one call,
// under the first part's ID, to which each later part is added.

// Parts returns a call as the journal has it: its parts in this attempt, or only itself.
func (c *Call) Parts() []*Call {
	if c.parts == nil {
		return []*Call{c}
	}
	return c.parts
}

// LastID is the ID of the part whose result the script got last.
func (c *Call) LastID() int {
	if c.parts == nil {
		return c.ID
	}
	return c.parts[len(c.parts)-1].ID
}

// whole returns the call that a part has been added to, or else the call itself.
func (c *Call) whole() *Call {
	if c == nil || c.agent == nil {
		return c
	}
	return c.agent
}

// Continues reports whether an event is of a part whose agent was already at work, and whether the script's check
// had refused its answer.
func (r *Run) Continues(event effect.Event) (continues, corrected bool) {
	part := r.byID[event.Call]
	if part == nil || part.agent == nil {
		return false, false
	}
	before := r.byID[part.Follows]
	if before.parts != nil {
		before = before.parts[0]
	}
	return !before.Reused, !before.paused
}

// separate takes away the parts that an earlier attempt added, since this one may go another way.
func (c *Call) separate() {
	if c.parts != nil {
		*c = *c.parts[0]
	}
}

// addPart adds a part that has just been placed to its agent.
func (r *Run) addPart(part *Call) {
	agent := r.byID[part.Follows].whole()
	if agent.parts == nil {
		first := *agent
		agent.parts = []*Call{&first}
		agent.Steps = slices.Clone(first.Steps)
		agent.delegates = slices.Clone(first.delegates)
	}
	if agent.Reused && !part.Reused {
		r.keep(agent, agent.Turns, agent.saved)
		agent.KeptSteps = len(agent.Steps) + part.KeptSteps
	}
	for _, attachment := range part.Attachments {
		attachment.Step += len(agent.Steps)
		agent.Attachments = append(slices.Clip(agent.Attachments), attachment)
	}
	part.agent = agent
	agent.parts = append(agent.parts, part)
	agent.Usage = agent.Usage.Plus(part.Usage)
	agent.saved = agent.saved.Plus(part.saved)
	agent.Turns = agent.Turns + part.Turns
	agent.Compactions = agent.Compactions + part.Compactions
	agent.Steps = append(agent.Steps, part.Steps...)
	agent.delegates = append(agent.delegates, part.delegates...)
	agent.Reads = union(agent.Reads, part.Reads)
	agent.Wrote = union(agent.Wrote, part.Wrote)
	agent.Reused = agent.Reused && part.Reused
	agent.Unchecked = part.Reused && (agent.Unchecked || part.Unchecked)
	agent.State = part.State
	agent.FinishedAt = part.FinishedAt
	agent.Failure = part.Failure
	agent.Result = part.Result
	agent.Why = cmp.Or(agent.Why, part.Why)
	agent.From = part.From
	agent.paused = part.paused
}

// takeValue unwraps the value of a call that another may follow.
func (c *Call) takeValue(value json.RawMessage) {
	c.Result = value
	if c.followable {
		c.Result = json.RawMessage(gjson.GetBytes(value, "answer").Raw)
		c.ToolCalls = json.RawMessage(gjson.GetBytes(value, "calls").Raw)
	}
}

// union returns the first list with what the second adds, and leaves both as they are.
func union(list, more []string) []string {
	known := make(map[string]bool, len(list))
	for _, item := range list {
		known[item] = true
	}
	return append(slices.Clip(list), slices.DeleteFunc(slices.Clone(more), func(item string) bool { return known[item] })...)
}
