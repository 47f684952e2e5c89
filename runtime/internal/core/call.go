package core

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/reuse"
	"github.com/baton/baton/runtime/secret"
)

// A Status is how far a call has come.
type Status uint8

// The statuses of a call.
const (
	// Made has not been sent to the state yet.
	Made Status = iota
	// Checking has a recorded result, which may or may not still be valid.
	Checking
	// Pending needs a new result, and starts when no recorded result is waiting to be delivered.
	Pending
	// LookingUp was about to start, and waits to hear whether the cache has an answer.
	LookingUp
	// Asking waits for a person.
	Asking
	// Queued has its record, and waits for a slot as a ticket.
	Queued
	// Running has been given to [Start], or has adopted a call that was.
	Running
	// Detached is still running, but its attempt has been replaced, and no newer one has asked for it yet.
	Detached
	// Ready has its result, and waits for its turn to be delivered.
	Ready
	// Done has been delivered, withdrawn, cancelled or adopted.
	Done
)

var legalMoves = [Done + 1][]Status{
	Made:      {Checking, Pending, Running},
	Checking:  {Ready, Pending, Done},
	Pending:   {Queued, Running, LookingUp, Asking, Ready, Done},
	Queued:    {Running},
	LookingUp: {Checking, Done},
	Asking:    {Ready, Pending},
	Running:   {Ready, Checking, Detached, Done},
	Detached:  {Done},
	Ready:     {Done},
}

// A Call is one request of the script or of a supervisor, within one attempt.
// Its exported fields must be left alone once it has been sent to the state.
type Call struct {
	// Call is shared with others while there is a ticket.
	*reuse.Call
	// ScriptID is the script's number for the call, or 0 if the script did not make it.
	ScriptID int
	// Work is for the runner's own use.
	Work any

	// repeating is the recorded result of a call that is being checked by a [Repeat].
	repeating *reuse.Result
	// answers are the cache's, once they have come and until they are checked.
	answers *[]replay.Answer
	live    *liveCall
	ticket  *reuse.Ticket
	// within is that of the [effect.Call].
	within string
	status Status
	// consented is set on a call marked once that may run again, and consentFor on the question whether it may.
	consented  bool
	consentFor *Call

	// waited is how much of a timer's delay has passed before it starts.
	waited time.Duration

	// order ranks the result for delivery.
	order  int64
	record *replay.Record
	result effect.Result
	// err is why a delegated call has no result.
	err    error
	syncTo int64
}

// NewCall returns the call for a request. It hashes the request, so call it outside any lock.
func NewCall(made effect.Call, request effect.Request, delegated bool) *Call {
	return &Call{Call: reuse.NewCall(made, request, delegated), within: made.Within}
}

// moveTo panics on a move that the rules should never make: going on could deliver a wrong result.
func (c *Call) moveTo(next Status) {
	if !slices.Contains(legalMoves[c.status], next) {
		panic(fmt.Sprintf("core: the call %q cannot go from status %d to %d", c.Label, c.status, next))
	}
	c.status = next
}

// becomeReady gives a call a result that has just been journalled, and so must be synced before it is delivered.
func (c *Call) becomeReady(record *replay.Record, result effect.Result) {
	c.moveTo(Ready)
	c.record, c.result, c.order, c.syncTo = record, result, record.Order, record.Finished
}

// resultOf turns what a handler returned into what is stored and delivered.
func (s *State) resultOf(c *Call, value []byte, err error) effect.Result {
	if err == nil {
		return effect.Result{Value: s.attempt.Secrets.BlankJSON(value)}
	}
	failure := effect.AsFailure(err)
	failure.Label, failure.Role = c.Label, c.Role
	return effect.Result{Failure: secret.BlankStruct(s.attempt.Secrets, &failure)}
}

// noticeBlanked tells of a value that the script gets with a secret taken out. Each call has a notice of its own.
func (s *State) noticeBlanked(c *Call, id int, value, blanked []byte) {
	if blanked != nil && !bytes.Equal(value, blanked) {
		s.notice(secret.Notice(fmt.Sprintf("call %d: %s", id, cmp.Or(c.Label, "its result"))))
	}
}
