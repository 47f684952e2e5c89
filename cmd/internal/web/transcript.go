package web

import (
	"slices"

	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime/effect"
)

// A passage is a step of a transcript. That of a tool call holds its result too.
type passage struct {
	effect.Step
	Result      *effect.Step      `json:"result,omitempty"`
	Delegate    *callLink         `json:"delegate,omitempty"`
	Attachments []view.Attachment `json:"attachments,omitempty"`
	// Kept says that an earlier attempt paid for it.
	Kept bool `json:"kept,omitempty"`
}

// transcriptOf returns a call's passages, and the delegates that none of them links to.
func transcriptOf(run *view.Run, call *view.Call) (_ []passage, unlinked []callLink) {
	passages := passagesOf(call)
	// An ID can come again after a compaction, so the last delegate goes to the last passage.
	for _, delegate := range slices.Backward(run.Delegates(call)) {
		at := lastIndex(passages, func(p passage) bool { return p.ID != "" && p.ID == delegate.ToolCall && p.Delegate == nil })
		if at >= 0 {
			passages[at].Delegate = linkTo(run, delegate)
		} else {
			unlinked = append(unlinked, *linkTo(run, delegate))
		}
	}
	slices.Reverse(unlinked)
	return passages, unlinked
}

func passagesOf(call *view.Call) []passage {
	passages := []passage{}
	// calls holds, by ID, the passages of the tool calls since the last compaction. unnamed holds those without an
	// ID or a result, by tool.
	calls, unnamed := map[string]int{}, map[string][]int{}
	for i, step := range call.Steps {
		at, known := calls[step.ID]
		if open := unnamed[step.Tool]; step.ID == "" && step.Kind == "tool_result" && len(open) > 0 {
			// With several open, nothing says whose result this is, and each stays a passage of its own.
			at, known = open[0], len(open) == 1 && open[0] >= 0
			unnamed[step.Tool] = slices.Repeat([]int{-1}, len(open)-1)
		}
		switch {
		case known && step.Kind == "tool_result":
			passages[at].Result = &step
		case known && step.Kind == "tool_call":
			// A resume records the delegations of a kept turn again.
		default:
			at, passages = len(passages), append(passages, passage{Step: step, Kept: call.KeptTurns > 0 && i < call.KeptSteps})
		}
		switch {
		case step.Kind == "compaction":
			clear(calls)
		case step.Kind == "tool_call" && step.ID != "":
			calls[step.ID] = at
		case step.Kind == "tool_call":
			unnamed[step.Tool] = append(unnamed[step.Tool], at)
		}
		for _, attachment := range call.Attachments {
			if attachment.Step == i+1 {
				passages[at].Attachments = append(passages[at].Attachments, attachment)
			}
		}
	}
	return passages
}

func lastIndex[T any](items []T, matches func(T) bool) int {
	for i, item := range slices.Backward(items) {
		if matches(item) {
			return i
		}
	}
	return -1
}
