package view

import (
	"slices"

	"github.com/baton/baton/runtime/effect"
)

// An entryMark is how far a call had come at one of its entries.
type entryMark struct{ steps, turns, compactions int }

func (c *Call) addEntry(kind effect.EntryKind) {
	switch kind {
	case effect.EntryTurn:
		c.Turns = c.Turns + 1
		c.unsavedTurn = false
	case effect.EntryCompaction:
		c.Compactions = c.Compactions + 1
		c.unsavedTurn = false
	case effect.EntryPause, effect.EntryApproval, effect.EntryEnd:
		c.followable = true
		c.paused = kind != effect.EntryEnd
	default:
	}
	c.marks = append(c.marks, entryMark{len(c.Steps), c.Turns, c.Compactions})
}

// startFrom gives a call the first entries of the one that it replaces.
func (c *Call) startFrom(old *Call, entries int) {
	c.keptFrom = old
	c.marks = slices.Clone(old.Parts()[0].marks[:min(entries, len(old.Parts()[0].marks))])
	if len(c.marks) > 0 {
		last := c.marks[len(c.marks)-1]
		c.Steps = slices.Clone(old.Steps[:last.steps])
		c.Turns = last.turns
		c.Compactions = last.compactions
		c.KeptSteps = last.steps
		c.Attachments = slices.DeleteFunc(slices.Clone(old.Attachments), func(a Attachment) bool { return a.Step > last.steps })
	}
}

// keep counts turns that a live call did not pay for again.
func (r *Run) keep(call *Call, turns int, usage effect.Usage) {
	call.KeptTurns = call.KeptTurns + turns
	r.KeptTurns = r.KeptTurns + turns
	r.Kept = r.Kept.Plus(usage)
}

// discard takes back the kept entries after the first few.
func (r *Run) discard(call *Call, left effect.Kept) {
	lost := call.kept.Turns - left.Turns
	r.keep(call.whole(), -lost, left.Usage.Minus(call.kept.Usage))
	r.Saved = r.Saved.Minus(call.kept.Usage).Plus(left.Usage)
	if call.agent != nil {
		call.agent.Turns -= lost
	}
	call.Turns = call.Turns - lost
	call.kept = left
	call.marks = call.marks[:min(left.Entries, len(call.marks))]
	call.KeptSteps = 0
	if len(call.marks) > 0 {
		call.KeptSteps = call.marks[len(call.marks)-1].steps
	}
}
