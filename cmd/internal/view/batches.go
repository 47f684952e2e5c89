package view

import (
	"slices"

	"github.com/baton/baton/runtime/effect"
)

// A Batch is one that a run has handed to a provider. Its calls have its number in [Call.Batch].
type Batch struct {
	effect.Batch
	// EndedAt is when it was collected or dropped, in Unix milliseconds.
	EndedAt int64 `json:"endedAt,omitempty"`
	// Usage is that of the replies which this attempt has collected.
	Usage effect.Usage `json:"usage"`
}

// Batch returns the one of [Run.Batches] that has a number, or nil.
func (r *Run) Batch(number int) *Batch {
	if at, found := slices.BinarySearchFunc(r.Batches, number, func(batch *Batch, number int) int { return batch.Number - number }); found {
		return r.Batches[at]
	}
	return nil
}

func (r *Run) openBatches() (open []effect.Batch) {
	for _, batch := range r.Batches {
		if batch.Open() {
			open = append(open, batch.Batch)
		}
	}
	return open
}

func (r *Run) foldBatch(event effect.Event) {
	call := r.Call(event.Call)
	switch {
	case event.Type == effect.EventBatch:
		r.updateBatch(event)
	case event.Type == effect.EventEnd:
		for _, call := range r.Calls {
			call.BatchedAt = 0
		}
	case event.Type == effect.EventSpent && event.Member != nil:
		if batch := r.Batch(event.Member.Batch); batch != nil {
			batch.Usage = batch.Usage.Plus(*event.Usage)
		}
	case call == nil:
	case event.Type == effect.EventBatched:
		call.Batch = 0
		call.BatchedAt = event.Time
		call.Tool = ""
	case event.Type == effect.EventRejoined:
		call.Batch = event.Member.Batch
		if members, at := r.batchMembers[call.Batch], event.Member.Index; at >= 0 && at < len(members) {
			part := r.byID[event.Call]
			part.batchedBy = append(part.batchedBy, members[at])
		}
		if batch := r.Batch(call.Batch); batch != nil && batch.Open() {
			call.BatchedAt = batch.SubmittedAt
		}
	case event.Type == effect.EventFinished || event.Type == effect.EventCancelled:
		call.BatchedAt = 0
	}
}

func (r *Run) updateBatch(event effect.Event) {
	batch := r.Batch(event.Batch.Number)
	if batch == nil {
		batch = &Batch{}
		r.Batches = append(r.Batches, batch)
	}
	batch.Batch = *event.Batch
	if event.Calls != nil {
		r.batchMembers[batch.Number] = event.Calls
	}
	for _, id := range event.Calls {
		if call := r.Call(id); call != nil {
			call.Batch = batch.Number
		}
	}
	if !batch.Open() {
		batch.EndedAt = event.Time
		for _, call := range r.Calls {
			if call.Batch == batch.Number {
				call.BatchedAt = 0
			}
		}
	}
	if r.Outcome != nil {
		r.Outcome = new(*r.Outcome)
		r.Outcome.Batches = r.openBatches()
	}
}
