package view

import (
	"testing"

	"github.com/baton/baton/runtime/effect"
)

func TestABriefHasRowsOnlyForCallsAtWork(t *testing.T) {
	const calls = 1000
	var brief Brief
	var whole Run
	apply := func(kind effect.EventType, id int, usage *effect.Usage) {
		event := effect.Event{Type: kind, Call: id, Usage: usage, Attempt: &effect.Attempt{Number: whole.Attempt.Number + 1}}
		if kind == effect.EventQueued || kind == effect.EventReused {
			event.CallInfo = effect.CallInfo{Class: effect.Agent, Label: "item"}
		}
		brief.Apply(event)
		whole.Apply(event)
		if rows := len(brief.byID) + len(brief.Calls); rows > 1 {
			t.Fatalf("%d rows after %s %d", rows, kind, id)
		}
	}
	used := &effect.Usage{Input: 3}
	apply(effect.EventAttempt, 0, nil)
	for id := 1; id <= calls; id++ {
		apply(effect.EventQueued, id, nil)
	}
	for id := 1; id <= calls; id++ {
		apply(effect.EventStarted, id, nil)
		apply(effect.EventSpent, id, used)
		apply(effect.EventFinished, id, nil)
		if call := brief.Call(id); call.Label != "item" || call.Usage != *used || call.State != Done {
			t.Fatalf("the row to print is %+v", call)
		}
	}
	apply(effect.EventAttempt, 0, nil)
	for id := 1; id <= calls; id++ {
		apply(effect.EventReused, id, used)
	}
	if brief.Counts() != whole.Counts() || brief.Saved != whole.Saved || brief.Counts().Reused != calls || len(brief.waiting) > 0 {
		t.Errorf("the brief has %+v and %+v, and the whole view %+v and %+v", brief.Counts(), brief.Saved, whole.Counts(), whole.Saved)
	}
}
