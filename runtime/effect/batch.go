package effect

import (
	"context"
	"encoding/json"
	"errors"
)

// A BatchHost is a [Host] that can send a paid request in a batch, which outlasts the process. The Host of every
// live call is one.
type BatchHost interface {
	Host
	// Batched returns the model of the latest request that an earlier attempt of this call has in a batch, or has
	// collected from one. It returns "" if there is none. A key other than "" looks only for that request.
	Batched(key string) (model string)
	// Batch takes the place of [Host.Reserve] and of the request itself, and frees the call's slot meanwhile. It
	// returns the Value or the Err of the [BatchReply]. A request that Batched finds is not sent again.
	Batch(ctx context.Context, request BatchRequest) (json.RawMessage, error)
}

// ErrNotSent is from [BatchHost.Batch], for a request that no model saw through no fault of its own. Send it again.
var ErrNotSent = errors.New("the request was not sent")

// KindBatch is the [Stop] for a batch that needs a person: it was cancelled elsewhere, or cannot be found.
const KindBatch = "batch"

// A BatchRequest is one request for a batch.
type BatchRequest struct {
	// Key tells the request from the others of its call, and is the same in every attempt.
	Key  string
	Body []byte
	// MaxUsage returns the most that the request can use. It is called again while the request waits for the caps.
	MaxUsage func() Usage
	// Joined, unless nil, is called once the caps have let the request into a batch, and not for one that
	// [BatchHost.Batched] finds.
	Joined func()
	// Requests with the same BatchTarget go together, up to MaxRequests of them with bodies of MaxBytes in all.
	BatchTarget
	MaxRequests, MaxBytes int
}

// A BatchTarget says where a batch goes.
type BatchTarget struct {
	Model string `json:"model,omitempty"`
	// Server and API mean something only to the [Batches] that submit it.
	Server string `json:"server,omitempty"`
	API    string `json:"api,omitempty"`
}

// BatchState is how far a [Batch] has come.
type BatchState string

// The states of a batch.
const (
	// BatchSubmitting is on disk before the provider is asked, so the provider may or may not have the batch.
	BatchSubmitting BatchState = "submitting"
	// BatchSubmitted has an ID.
	BatchSubmitted BatchState = "submitted"
	// BatchCollected has ended, and the journal holds its replies.
	BatchCollected BatchState = "collected"
	// BatchDropped was refused, never reached the provider, or has been given up by a person.
	BatchDropped BatchState = "dropped"
)

// A Batch is requests that were handed to a provider together.
type Batch struct {
	// Number counts the run's batches from 1. Name is unique among all runs, and ID is the provider's.
	Number int    `json:"number"`
	Name   string `json:"name,omitempty"`
	ID     string `json:"id,omitempty"`
	BatchTarget
	State BatchState `json:"state,omitempty"`
	// SubmittedAt is when the submission began, in Unix milliseconds.
	SubmittedAt int64 `json:"submittedAt,omitempty"`
	// Done counts those of the Requests that the provider says it has finished. Bytes is the size of all.
	Requests int `json:"requests,omitempty"`
	Done     int `json:"done,omitempty"`
	Bytes    int `json:"bytes,omitempty"`
	// Cancelled says that this run has cancelled it.
	Cancelled bool `json:"cancelled,omitempty"`
}

// Open reports whether the provider may have replies that the run has not collected.
func (b Batch) Open() bool { return b.State == BatchSubmitting || b.State == BatchSubmitted }

// A BatchMember names one request by the number of its batch, and its place there from 0.
type BatchMember struct {
	Batch int `json:"batch"`
	Index int `json:"index"`
}

// Batches reach the providers' batch APIs. Except where a method says otherwise, a [Stop] ends the attempt, and
// after any other error the method is called again.
type Batches interface {
	// Submit creates a batch. If it surely has not, refused says why. After an error, it may have.
	Submit(ctx context.Context, batch Batch, bodies [][]byte) (id string, refused *BatchEnd, err error)
	// Find looks for a batch that Submit may have created, among those whose IDs are not known. If it is not
	// sure yet, it is called again. If it is, an empty id means that there is none.
	Find(ctx context.Context, batch Batch, known []string) (id string, sure bool, err error)
	// Check says how many requests are done, and whether the batch has ended.
	Check(ctx context.Context, batch Batch) (done int, ended bool, err error)
	// Collect visits the replies of a batch that has ended.
	Collect(ctx context.Context, batch Batch, visit func(BatchReply)) (BatchEnd, error)
	// Cancel asks for a batch to end early. One that is ending or has ended is no error.
	Cancel(ctx context.Context, batch Batch) error
}

// A BatchReply is what became of one request: a Value, which is journalled with its Usage, or an Err that cost nothing.
type BatchReply struct {
	// Index is the request's place among the bodies that were submitted.
	Index int
	Value json.RawMessage
	Usage Usage
	Err   error
}

// A BatchEnd is what became of the requests of a batch that have no reply of their own.
type BatchEnd struct {
	Err error
	// Full says that the provider has no room for so many requests. Unless there was only one, they go again in
	// smaller batches, one after another.
	Full bool
}
