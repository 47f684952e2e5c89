// Package reuse searches for a result that a call need not pay for, or else for turns that it can keep. It looks in
// an ordered list of sources, from the call's own record to the shared cache.
//
// It does no I/O but to read lines of journals, and says what it needs: hashes of files, older runs or a cache entry.
package reuse

import (
	"cmp"
	"maps"
	"slices"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// A Call is a request, its place in the script, and what has been found for it.
type Call struct {
	effect.CallInfo
	Request effect.Request
	// Delegated says that a supervisor made the call.
	Delegated bool
	AskedAt   replay.Moment

	// Own is this run's record of the call, and Earlier that of the run being reused.
	Own, Earlier *replay.Record
	// Why says why the call is not served from a record.
	Why string
	// Kept is nil unless the call starts with entries.
	Kept *Kept

	search *search
	// vote counts the identical requests that the attempt made before this one.
	vote     int
	lookedUp bool
}

// NewCall returns the call for a request, with its key.
func NewCall(made effect.Call, request effect.Request, delegated bool) *Call {
	c := &Call{Request: request, Delegated: delegated, CallInfo: effect.CallInfo{
		Op: made.Op, Class: request.Class, Model: request.Model, Phase: made.Phase, Tree: request.Tree, OwnTree: request.OwnTree, ToolCall: made.ToolCall,
		Label: cmp.Or(made.Label, request.Label, made.Op), Role: cmp.Or(made.Role, request.Role), ByContent: request.ByContent, Fork: request.Fork, Items: request.Items,
	}}
	c.Key = c.KeyOf(request.Fields)
	return c
}

// KeyOf returns the key that the call would have with some fields.
func (c *Call) KeyOf(fields effect.Fields) string {
	if c.Delegated {
		return Key("delegated "+c.Op, fields)
	}
	return Key(c.Op, fields)
}

// Key is part of the journal's format: a change to it would make every stored run pay again.
func Key(op string, fields effect.Fields) string {
	// A request of the usual size needs no memory from the heap.
	names := slices.AppendSeq(make([]string, 0, 16), maps.Keys(fields))
	slices.Sort(names)
	text := append(make([]byte, 0, 1024), op...)
	for _, name := range names {
		text = append(append(append(text, '\n'), name...), '\n')
		text = append(text, fields[name]...)
	}
	return effect.Hash(text)
}

// EarlierID is the call's number in the run being reused, or -1, which no call there comes after.
func (c *Call) EarlierID() int {
	if c.Earlier == nil {
		return -1
	}
	return c.Earlier.ID
}

// GoesOn reports whether the call picks up where an earlier attempt's ended.
func (c *Call) GoesOn() bool { return c.Kept != nil && c.Kept.All }

// FailedUnderOtherLimits reports whether the call's own record is a setback that its present limits may prevent.
func (c *Call) FailedUnderOtherLimits() bool {
	own := c.Own
	if own == nil || !own.Usable() || own.Setback() == "" {
		return false
	}
	return own.Key != c.Key && own.FailureKind != "" || c.hasOtherLimits(own)
}

// hasOtherLimits reports whether a record's result was shaped by limits that the call does not have.
func (c *Call) hasOtherLimits(record *replay.Record) bool {
	return record.Tuning != "" && record.Tuning != effect.Hash(c.Request.Tuning)
}

// isRedone reports whether one of the call's results has been retired to get a fresh one.
func (c *Call) isRedone() bool {
	for _, record := range []*replay.Record{c.Own, c.Earlier} {
		for ; record != nil; record = record.Replaced {
			if record.Retired == replay.RedoReason {
				return true
			}
		}
	}
	return false
}

// Queued returns the event that gives a call its record.
func (c *Call) Queued(id int) effect.Event {
	deed := replay.DeedOf(c.Request)
	event := effect.Event{Type: effect.EventQueued, Call: id, CallInfo: c.CallInfo, Request: c.Request.Fields, Why: c.Why, Once: deed.Name, Hash: deed.Kind}
	if c.Kept != nil {
		event.Kept = &c.Kept.Kept
	}
	if c.Own != nil {
		event.Replaces = c.Own.ID
	}
	return event
}
