package batch

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/runtime/effect"
)

// A Step is one method of [effect.Batches], and the state of a batch that waits for its answer.
type Step int

// The steps, each with the input that answers it. [Erred] can answer any.
const (
	Submit  Step = iota // [Accepted] or [Refused]
	Find                // [Found]
	Cancel              // [Cancelling]
	Check               // [Checked]
	Collect             // Any number of [Replied], and then [Collected]
)

func (s Step) String() string { return [...]string{"submit", "find", "cancel", "check", "collect"}[s] }

// An Ask is an [Action]: one step of a batch, at its provider. A batch has one at a time.
type Ask struct {
	Step  Step
	Batch effect.Batch
	// SyncTo is the offset up to which the journal must be on disk first, so that another process can take over.
	SyncTo int64
	// After is the time to wait first.
	After time.Duration
	// Bodies are for Submit, and Known is for Find.
	Bodies [][]byte
	Known  []string
}

// A follower sees one batch to its end.
type follower struct {
	*Batch
	step Step
	// recordedAt is the offset of the batch's latest event.
	recordedAt int64
	// began is when the session took the batch up, askedAt is the time of the latest try, and firstTryAt that of the
	// first since the provider last answered.
	began, askedAt, firstTryAt time.Time
	// listedBy is when the provider surely lists the batch, if it has received it.
	listedBy time.Time
	// submitErr is how the submission failed, if this session made it.
	submitErr error
	// errs holds, by index, the errors of the requests that have one of their own.
	errs map[int]error
}

func (m *Machine) follow(batch *Batch) *follower {
	m.followers[batch.Number] = &follower{Batch: batch, began: m.now, errs: map[int]error{}}
	return m.followers[batch.Number]
}

// takeOver follows a batch that an earlier session has left open.
func (m *Machine) takeOver(batch *Batch) {
	f := m.follow(batch)
	if batch.ID == "" {
		m.find(f)
	} else {
		m.await(f, batch.ID)
	}
}

// answering returns the follower of a batch that waits for the answer to one of some steps, and panics for any other.
func (m *Machine) answering(number int, steps ...Step) *follower {
	f := m.followers[number]
	if f == nil || !slices.Contains(steps, f.step) {
		panic(fmt.Sprintf("batch %d is not waiting for an answer to %v", number, steps))
	}
	return f
}

func (m *Machine) ask(f *follower, step Step, after time.Duration) {
	f.step = step
	f.firstTryAt = m.now.Add(after)
	m.askAgain(f, after)
}

func (m *Machine) askAgain(f *follower, after time.Duration) {
	f.askedAt = m.now.Add(after)
	ask := Ask{Step: f.step, Batch: f.Batch.Batch, SyncTo: f.recordedAt, After: after}
	if f.step == Find {
		for _, other := range m.ledger.batches {
			ask.Known = append(ask.Known, other.ID)
		}
	}
	m.do(ask)
}

// pauseSince makes a wait longer by a fifth at most, and never by more than a minute.
func (m *Machine) pauseSince(began time.Time) time.Duration {
	return min(max(m.now.Sub(began)/5, 250*time.Millisecond), time.Minute)
}

// Accepted is a submission that has made a batch.
type Accepted struct {
	Number int
	ID     string
}

func (in Accepted) apply(m *Machine) { m.await(m.answering(in.Number, Submit), in.ID) }

// Refused is a submission that has surely made none.
type Refused struct {
	Number int
	End    effect.BatchEnd
}

func (in Refused) apply(m *Machine) {
	m.end(m.answering(in.Number, Submit), effect.BatchDropped, in.End)
}

// find looks for a batch whose submission had no known outcome.
func (m *Machine) find(f *follower) {
	// A provider may still be reading a submission that it has received, and lists the batch only after that.
	if m.now.Sub(time.UnixMilli(f.SubmittedAt)) <= time.Hour {
		megabytes := time.Duration(f.Bytes >> 20)
		f.listedBy = m.now.Add(5*time.Second + megabytes*time.Second/2)
	}
	m.ask(f, Find, 0)
}

// Found is what [effect.Batches.Find] has returned.
type Found struct {
	Number int
	ID     string
	Sure   bool
}

func (in Found) apply(m *Machine) {
	f := m.answering(in.Number, Find)
	switch {
	case in.Sure && in.ID != "":
		m.await(f, in.ID)
	case in.Sure && f.askedAt.After(f.listedBy):
		m.end(f, effect.BatchDropped, effect.BatchEnd{Err: m.neverArrived(f)})
	case in.Sure:
		m.ask(f, Find, m.pauseSince(f.began))
	case m.Purpose == ToCancel:
		m.giveUp(f, m.unknownOutcome(f, "a batch of that size is going, but may be someone else's"))
	default:
		m.journal.Notice(fmt.Sprintf("the submission of batch %d was cut off. %s has a batch of that size, "+
			"whose results will show whether it is this one; nothing is sent again until then", f.Number, f.Model))
		m.ask(f, Find, m.pauseSince(f.began))
	}
}

// await waits for a batch that the provider has. A cancellation is journalled first, so that a later session repeats
// it, and does not take it for someone else's.
func (m *Machine) await(f *follower, id string) {
	changed := f.Batch.Batch
	changed.ID = id
	changed.State = effect.BatchSubmitted
	changed.Cancelled = changed.Cancelled || m.Purpose == ToCancel
	if changed != f.Batch.Batch || m.Purpose == ToCancel {
		f.recordedAt = m.record(changed)
	}
	if changed.Cancelled {
		m.ask(f, Cancel, 0)
	} else {
		m.ask(f, Check, 0)
	}
}

// Cancelling is a batch that its provider has agreed to end early.
type Cancelling struct{ Number int }

func (in Cancelling) apply(m *Machine) { m.ask(m.answering(in.Number, Cancel), Check, 0) }

// Checked is what [effect.Batches.Check] has returned.
type Checked struct {
	Number, Done int
	Ended        bool
}

func (in Checked) apply(m *Machine) {
	f := m.answering(in.Number, Check)
	if in.Ended {
		m.ask(f, Collect, 0)
		return
	}
	if in.Done != f.Done {
		changed := f.Batch.Batch
		changed.Done = in.Done
		f.recordedAt = m.record(changed)
	}
	m.ask(f, Check, m.pauseSince(f.began))
}

func (m *Machine) isCollecting() bool {
	for _, f := range m.followers {
		if f.step == Collect {
			return true
		}
	}
	return false
}

// Replied is one result of a batch that is being collected. A download that broke off gives its first ones again.
type Replied struct {
	Number int
	Reply  effect.BatchReply
}

func (in Replied) apply(m *Machine) {
	f := m.answering(in.Number, Collect)
	request := f.Members[in.Reply.Index]
	if in.Reply.Err != nil {
		f.errs[request.Index] = in.Reply.Err
		return
	}
	if request.State() == Answered {
		return
	}
	// One event holds the reply and its cost, so that a kill can neither lose the cost nor have it counted twice.
	m.journal.Record(effect.Event{
		Type: effect.EventSpent, Call: request.Call, Member: request.Member(), Usage: &in.Reply.Usage, Result: effect.Result{Value: in.Reply.Value},
	})
	request.value = in.Reply.Value
	m.endRoom(request, in.Reply.Usage)
}

// Collected is a batch whose results have all been read.
type Collected struct {
	Number int
	End    effect.BatchEnd
}

func (in Collected) apply(m *Machine) {
	m.lost = 0
	m.end(m.answering(in.Number, Collect), effect.BatchCollected, in.End)
}

// end closes a batch, and wakes all its calls together, so that their next turns go in one batch too.
func (m *Machine) end(f *follower, state effect.BatchState, end effect.BatchEnd) {
	delete(m.followers, f.Number)
	unanswered := slices.DeleteFunc(slices.Clone(f.Members), func(request *Request) bool { return request.State() == Answered })
	closed := f.Batch.Batch
	closed.State = state
	closed.Done = len(f.Members) - len(unanswered)
	m.record(closed)
	if !end.Full {
		m.grow(closed.BatchTarget)
	} else if m.shrink(closed) {
		end.Err = effect.ErrNotSent
	}
	for _, request := range unanswered {
		request.err = cmp.Or(f.errs[request.Index], end.Err, effect.ErrNotSent)
		m.endRoom(request, effect.Usage{})
	}
	m.resumeMembers(f.Batch)
	m.noteChange()
}
