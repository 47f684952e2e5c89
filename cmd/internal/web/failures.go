package web

import (
	"slices"
	"strings"

	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime/effect"
)

// addFailedCalls ties the failures of an attempt that has ended to their calls.
func (u *update) addFailedCalls(run *view.Run) {
	u.FailedCalls = callsOf(u.Failures, run.Calls)
	for _, call := range run.Calls {
		if u.Error != nil && call.Failure != nil && u.EndingCall == 0 && strings.HasSuffix(u.Error.Message, call.Failure.Message) {
			u.EndingCall = call.ID
		}
	}
	u.Printed = map[int]string{}
	for _, id := range append([]int{u.EndingCall}, u.FailedCalls...) {
		if call := run.Call(id); call != nil && call.PrintedLast() != "" {
			u.Printed[id] = call.PrintedLast()
		}
	}
}

// callsOf finds the call of each failure, or 0. An outcome lists failures without their calls, so they are matched
// by their text.
func callsOf(failures []effect.Failure, calls []*view.Call) []int {
	unmatched := slices.DeleteFunc(slices.Clone(calls), func(call *view.Call) bool { return call.Failure == nil })
	ids := make([]int, len(failures))
	for _, matches := range []func(effect.Failure, *view.Call) bool{isOwn, wasAbsorbed} {
		for i, failure := range failures {
			if ids[i] != 0 {
				continue
			}
			if at := slices.IndexFunc(unmatched, func(call *view.Call) bool { return matches(failure, call) }); at >= 0 {
				ids[i] = unmatched[at].ID
				unmatched = slices.Delete(unmatched, at, at+1)
			}
		}
	}
	return ids
}

func isOwn(failure effect.Failure, call *view.Call) bool {
	return failure.Label == call.Label && failure.Kind == call.Failure.Kind && failure.Message == call.Failure.Message
}

// wasAbsorbed matches the failure of a command or a merge that parallel or pipeline turned into null. It is listed
// under the item's label, with the place in the script before its message.
func wasAbsorbed(failure effect.Failure, call *view.Call) bool {
	return failure.Kind == call.Failure.Kind && strings.HasSuffix(failure.Message, call.Failure.Message)
}
