package batch

import "github.com/baton/baton/runtime/effect"

// A waiterState says what the call of a request is doing.
type waiterState int

const (
	// absent is no call: it has left, or belongs to an earlier attempt.
	absent waiterState = iota
	waiting
	// resuming has been given its outcome, and has yet to get its slot back.
	resuming
)

// Joined is a request that has been journalled and holds room under the caps. Its call waits for [Resume].
type Joined struct {
	Request *Request
	Wanted  effect.BatchRequest
}

func (in Joined) apply(m *Machine) {
	in.Request.waiter = waiting
	in.Request.holdsRoom = true
	m.gathered = append(m.gathered, in)
	m.noteChange()
}

// Rejoined is a call that waits for [Resume] with the outcome of an earlier attempt's request.
type Rejoined struct{ Request *Request }

func (in Rejoined) apply(m *Machine) {
	in.Request.waiter = waiting
	m.resume(in.Request)
}

// Left is a call that waits no longer. A request that has not been submitted goes with it. Any other stays, so that a
// later call can rejoin it.
type Left struct {
	Request     *Request
	WithOutcome bool
}

func (in Left) apply(m *Machine) {
	request := in.Request
	if request.waiter == resuming {
		m.resuming--
	}
	request.waiter = absent
	if request.State() == Gathered {
		request.holdsRoom = false
		m.do(Release{Request: request})
	}
	if in.WithOutcome {
		request.forgetOutcome()
	}
}

// resume wakes the call that waits for a request, if the request has an outcome.
func (m *Machine) resume(request *Request) {
	if request.waiter != waiting || request.State() == Submitted {
		return
	}
	request.waiter = resuming
	m.resuming++
	m.do(Resume{Request: request, Value: request.value, Err: request.err})
}

func (m *Machine) resumeMembers(batch *Batch) {
	for _, request := range batch.Members {
		m.resume(request)
	}
}

func (r *Request) forgetOutcome() {
	r.value = nil
	r.err = nil
}
