package batch

import (
	"encoding/json"
	"slices"

	"github.com/baton/baton/runtime/effect"
)

// A Ledger is a journal's events about batches, folded. The zero value is that of an empty journal.
type Ledger struct {
	// batches are in the order of their numbers.
	batches []*Batch
	byCall  map[int][]*Request
}

// A Batch is what the journal says of one.
type Batch struct {
	effect.Batch
	// Members are its requests, in the order in which they were submitted.
	Members []*Request
}

// A Request is one request of a call that went into a batch, or was about to.
type Request struct {
	// Call is the ID of the call that made it.
	Call       int
	Key, Model string
	// Batch is nil until the request has been submitted. Index is its place there.
	Batch *Batch
	Index int
	// ReplyAt is the offset of the event with its reply. It is 0 if there is none, or if the journal could not take it.
	ReplyAt        int64
	Reserved, Used effect.Usage

	replied bool

	// The rest is the [Machine]'s, and is not journalled.
	waiter    waiterState
	holdsRoom bool
	// value and err are the outcome, until a call has taken it or the attempt has ended.
	value json.RawMessage
	err   error
}

// A RequestState is how far a [Request] has come.
type RequestState int

// A request is gathered, then submitted, and then in one of the other states.
const (
	// Gathered has not been submitted. It never is, once its call has left.
	Gathered RequestState = iota
	// Submitted is in an open batch, so the provider may have a reply that the run has not collected.
	Submitted
	// Answered has a reply, which has been paid for.
	Answered
	// Failed has an error that no call has taken yet.
	Failed
	// Unanswered has nothing to give to a call, which must send the request again.
	Unanswered
)

// State follows from the request's events, so that no journal can describe an illegal move.
func (r *Request) State() RequestState {
	switch {
	case r.replied:
		return Answered
	case r.err != nil:
		return Failed
	case r.Batch == nil:
		return Gathered
	case r.Batch.Open():
		return Submitted
	default:
		return Unanswered
	}
}

// CanBeRejoined reports whether a later call can have the request's outcome without sending it again.
func (r *Request) CanBeRejoined() bool { return r.State() != Gathered && r.State() != Unanswered }

// Member names a request that has been submitted.
func (r *Request) Member() *effect.BatchMember {
	return &effect.BatchMember{Batch: r.Batch.Number, Index: r.Index}
}

// Apply folds in the event at an offset, if it is about batches.
func (l *Ledger) Apply(offset int64, event *effect.Event) {
	switch {
	case event.Type == effect.EventBatched:
		if l.byCall == nil {
			l.byCall = map[int][]*Request{}
		}
		request := &Request{Call: event.Call, Key: event.Hash, Model: event.Model, Reserved: *event.Usage}
		l.byCall[event.Call] = append(l.byCall[event.Call], request)
	case event.Type == effect.EventBatch:
		l.applyBatch(event)
	case event.Type == effect.EventSpent && event.Member != nil:
		l.applyReply(offset, event)
	}
}

func (l *Ledger) applyBatch(event *effect.Event) {
	if event.Batch.Number == len(l.batches)+1 {
		batch := &Batch{}
		for index, call := range event.Calls {
			if request := l.LatestOf(call); request != nil {
				request.Batch = batch
				request.Index = index
				batch.Members = append(batch.Members, request)
			}
		}
		l.batches = append(l.batches, batch)
	}
	if batch := l.numbered(event.Batch.Number); batch != nil {
		batch.Batch = *event.Batch
	}
}

func (l *Ledger) applyReply(offset int64, event *effect.Event) {
	batch := l.numbered(event.Member.Batch)
	if batch == nil || event.Member.Index < 0 || event.Member.Index >= len(batch.Members) {
		return
	}
	request := batch.Members[event.Member.Index]
	request.replied = true
	request.ReplyAt = offset
	request.Used = *event.Usage
}

func (l *Ledger) numbered(number int) *Batch {
	if number < 1 || number > len(l.batches) {
		return nil
	}
	return l.batches[number-1]
}

// RequestsOf returns those that a call has made, the oldest first.
func (l *Ledger) RequestsOf(call int) []*Request { return l.byCall[call] }

// LatestOf returns the last request that a call has made, or nil.
func (l *Ledger) LatestOf(call int) *Request {
	requests := l.byCall[call]
	if len(requests) == 0 {
		return nil
	}
	return requests[len(requests)-1]
}

// All returns every batch that the run has submitted, the oldest first.
func (l *Ledger) All() (all []effect.Batch) {
	for _, batch := range l.batches {
		all = append(all, batch.Batch)
	}
	return all
}

// Open returns the batches that have been neither collected nor dropped.
func (l *Ledger) Open() []effect.Batch {
	return slices.DeleteFunc(l.All(), func(batch effect.Batch) bool { return !batch.Open() })
}

// Reserved returns the most that the requests of the open batches can use.
func (l *Ledger) Reserved() (most effect.Usage) {
	for _, batch := range l.batches {
		for _, request := range batch.Members {
			if request.State() == Submitted {
				most = most.Plus(request.Reserved)
			}
		}
	}
	return most
}
