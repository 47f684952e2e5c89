package view

import "github.com/baton/baton/runtime/effect"

// succeed notes whose place a call takes. An edit is only a guess, which the earlier call disproves by coming back.
func (r *Run) succeed(call *Call, event effect.Event) {
	for _, old := range []*Call{call, r.byID[event.Replaces]} {
		if old != nil && old.successor != nil {
			if old.successor.Attempt == r.Attempt.Number && old.successor.editOf == old.ID {
				old.successor.Why = effect.WhyNew
			}
			old.successor = nil
		}
	}
	call.editOf = event.EditOf
	for _, id := range []int{event.EditOf, event.Replaces} {
		if old := r.byID[id]; old != nil {
			old.successor = call
		}
	}
}

// Successor returns the call of the latest attempt that has taken an earlier one's place, or nil.
func (r *Run) Successor(call *Call) *Call {
	for call != nil && call.Attempt != r.Attempt.Number {
		call = call.successor.whole()
	}
	return call
}
