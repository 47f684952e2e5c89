package replay

import (
	"iter"
	"slices"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/batch"
)

// Latest returns the last record that has taken this one's place, or this one.
func (r *Record) Latest() *Record {
	for r.replacedBy != nil {
		r = r.replacedBy
	}
	return r
}

// BatchedBefore visits, the latest first, the batched requests of the calls that a record takes over from.
func (l *Ledger) BatchedBefore(record *Record) iter.Seq[*batch.Request] {
	return l.batchedFrom(record.Replaced)
}

// batchedFrom goes back through the records that were cut off or ran out of time. A call with any other result has
// used its replies, so they are not given again.
func (l *Ledger) batchedFrom(record *Record) iter.Seq[*batch.Request] {
	return func(yield func(*batch.Request) bool) {
		for old := record; old != nil && old.Retired != RedoReason; old = old.Replaced {
			if old.Finished != 0 && old.FailureKind != effect.KindTimeout && old.FailureKind != effect.KindLimit {
				return
			}
			for _, request := range slices.Backward(l.Batches.RequestsOf(old.ID)) {
				if !yield(request) {
					return
				}
			}
		}
	}
}

// AwaitsBatch reports whether a resume would give a call with a key a batched reply that it has not had yet.
func (l *Ledger) AwaitsBatch(key string) bool {
	if l.Outcome != nil && l.Outcome.Status == effect.Done {
		return false
	}
	for _, record := range l.byKey[key] {
		if record.replacedBy != nil {
			continue
		}
		for request := range l.batchedFrom(record) {
			hasNoTurn := len(record.Entries) == 0 || record.Entries[len(record.Entries)-1].Offset < request.ReplyAt
			if request.State() == batch.Submitted || request.State() == batch.Answered && hasNoTurn {
				return true
			}
		}
	}
	return false
}
