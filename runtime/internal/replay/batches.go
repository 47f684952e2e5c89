package replay

import (
	"slices"

	"github.com/baton/baton/runtime/effect"
)

// A Batch is what the journal says of one.
type Batch struct {
	effect.Batch
	// Members are its requests, in the order in which they were submitted.
	Members []*BatchRequest
}

// A BatchRequest is one request of a call that went into a batch, or was about to.
type BatchRequest struct {
	Record     *Record
	Key, Model string
	// Batch is nil until the request has been submitted. Index is its place there.
	Batch *Batch
	Index int
	// Reply is the offset of the event with its reply, or 0. Used is what that cost.
	Reply          int64
	Reserved, Used effect.Usage
}

// Open reports whether the provider may have a reply that the run has not collected.
func (r *BatchRequest) Open() bool { return r.Reply == 0 && r.Batch != nil && r.Batch.Open() }

// Payer is the record that a reply's cost belongs to: the latest that has taken the place of the request's own.
func (r *BatchRequest) Payer() *Record {
	record := r.Record
	for record.replacedBy != nil {
		record = record.replacedBy
	}
	return record
}

func (l *Ledger) applyBatch(event *effect.Event) {
	if event.Batch.Number == len(l.Batches)+1 {
		batch := &Batch{}
		for i, id := range event.Calls {
			if record := l.Record(id); record != nil && len(record.batched) > 0 {
				request := record.batched[len(record.batched)-1]
				request.Batch, request.Index, batch.Members = batch, i, append(batch.Members, request)
			}
		}
		l.Batches = append(l.Batches, batch)
	}
	if batch := l.Batch(event.Batch.Number); batch != nil {
		batch.Batch = *event.Batch
	}
}

func (l *Ledger) addBatchReply(offset int64, event *effect.Event) {
	if batch := l.Batch(event.Member.Batch); batch != nil && event.Member.Index >= 0 && event.Member.Index < len(batch.Members) {
		request := batch.Members[event.Member.Index]
		request.Reply, request.Used = offset, *event.Usage
	}
}

// Batch returns the batch with a number, or nil.
func (l *Ledger) Batch(number int) *Batch {
	if number < 1 || number > len(l.Batches) {
		return nil
	}
	return l.Batches[number-1]
}

// OpenBatches returns those that have not been collected.
func (l *Ledger) OpenBatches() []*Batch {
	return slices.DeleteFunc(slices.Clone(l.Batches), func(batch *Batch) bool { return !batch.Open() })
}

// LastBatched returns the latest request that a record has batched, or nil.
func (r *Record) LastBatched() *BatchRequest {
	if len(r.batched) == 0 {
		return nil
	}
	return r.batched[len(r.batched)-1]
}

// BatchedBefore visits, the latest first, the batched requests of the calls that a record takes over from. Those
// were cut off or ran out of time. A call with any other result has used its replies, so they are not given again.
func (r *Record) BatchedBefore(yield func(*BatchRequest) bool) {
	for old := r.Replaced; old != nil && old.Retired != RedoReason; old = old.Replaced {
		if old.Finished != 0 && old.FailureKind != effect.KindTimeout && old.FailureKind != effect.KindLimit {
			return
		}
		for _, request := range slices.Backward(old.batched) {
			if !yield(request) {
				return
			}
		}
	}
}
