package child

import (
	"fmt"

	"github.com/baton/baton/runtime/effect"
)

// A Reason is the kind of a [Refusal].
type Reason string

// The reasons for a refusal.
const (
	// Unknown is a workflow or run that does not exist.
	Unknown Reason = "not_found"
	// Invalid is a request that is wrong in itself.
	Invalid Reason = "invalid"
	// Forbidden would take more than the server was started with.
	Forbidden Reason = "forbidden"
	// Conflict does not suit the state that the run is in.
	Conflict Reason = "conflict"
	// Busy may succeed later.
	Busy Reason = "busy"
)

// A Refusal says why nothing was started.
type Refusal struct {
	Reason  Reason
	Message string
	// Problem is set if a script did not load.
	Problem *effect.Problem
}

func (r *Refusal) Error() string { return r.Message }

func refuse(reason Reason, format string, args ...any) *Refusal {
	return &Refusal{Reason: reason, Message: fmt.Sprintf(format, args...)}
}
