package progress

import (
	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime/effect"
)

// WhyNoRequests says why [view.ReadSent] has none for a call.
func WhyNoRequests(run *view.Run, call *view.Call) string {
	switch {
	case !call.IsAgent():
		return "It is not a call to a model."
	case run.Attempt.Offline:
		return "The run was offline, so nothing was sent."
	case call.From == effect.FromCache:
		return "The answer came from the cache, so nothing was sent."
	case call.From != "":
		return "The answer came from run " + plain.Line(call.From, 40) + ", which is deleted or has no requests."
	}
	return "No request is stored. Coding agents, workers and earlier releases of baton store none."
}
