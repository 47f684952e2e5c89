package batch

import (
	"encoding/json"
	"time"

	"github.com/baton/baton/runtime/effect"
)

// A Journal is the run's. It is called directly, and not through an [Action], because the machine's next decision
// rests on the [Ledger].
type Journal interface {
	// Record journals an event, folds it into the ledger even if the disk is full, and returns its offset.
	Record(effect.Event) (offset int64)
	// Notice tells the user something, once in an attempt.
	Notice(text string)
}

// An Input is one fact. Each type is declared beside the rule that handles it.
type Input interface{ apply(*Machine) }

// An Action is work that follows from an input. Actions must be begun in order, before the next input.
type Action interface{ isAction() }

type (
	// Hold reserves room for a request that has been submitted, whatever the caps say.
	Hold struct{ Request *Request }
	// Release replaces the room that a request holds with what it used.
	Release struct {
		Request *Request
		Used    effect.Usage
	}
	// Resume gives a waiting call its outcome, and [Left] must follow. With neither Value nor Err, the reply is in the
	// journal, at the request's ReplyAt.
	Resume struct {
		Request *Request
		Value   json.RawMessage
		Err     error
	}
	// SetTimer asks for one [Tick].
	SetTimer struct{ After time.Duration }
	// GiveUp says why a batch is followed no further. It stays open, for a later attempt or a person.
	GiveUp struct{ Err error }
)

func (Hold) isAction()     {}
func (Release) isAction()  {}
func (Resume) isAction()   {}
func (SetTimer) isAction() {}
func (GiveUp) isAction()   {}
func (Ask) isAction()      {}

// A Machine is the batches of one run. It is not safe for concurrent use.
type Machine struct {
	ledger  *Ledger
	journal Journal
	session
	// resuming counts the requests whose calls are in that state, which can outlast a session.
	resuming int

	now     time.Time
	actions []Action
}

// A session lasts from [Began] to [Stopped]: for an attempt, or for a cancellation.
type session struct {
	Began
	gathering
	// followers holds, by number, the batches that are being followed.
	followers map[int]*follower
	// lost counts the submissions in a row that failed and never arrived.
	lost int
}

// New returns the machine of a run whose journal so far has been folded into ledger.
func New(ledger *Ledger, journal Journal) *Machine { return &Machine{ledger: ledger, journal: journal} }

// Apply takes one fact.
func (m *Machine) Apply(now time.Time, input Input) []Action {
	m.now = now
	m.actions = nil
	input.apply(m)
	return m.actions
}

func (m *Machine) do(action Action) { m.actions = append(m.actions, action) }

// record journals a batch's new state.
func (m *Machine) record(batch effect.Batch) (offset int64) {
	return m.journal.Record(effect.Event{Type: effect.EventBatch, Batch: &batch})
}

// A Purpose is what a session does with the open batches.
type Purpose int

// The purposes.
const (
	// ToCollect waits for them, and submits new ones.
	ToCollect Purpose = iota
	// ToCancel ends them early, and collects what they have finished.
	ToCancel
	// ToHold only keeps their room, for an engine that cannot reach a batch API.
	ToHold
)

// Began starts a session. The open batches hold their room again, so that no resume can spend it.
type Began struct {
	Purpose Purpose
	// Run is the run's ID. Nonce is random text, which makes the names of the session's batches unique.
	Run, Nonce string
}

func (in Began) apply(m *Machine) {
	m.session = session{Began: in, followers: map[int]*follower{}}
	m.mostOpen = map[effect.BatchTarget]int{}
	for _, batch := range m.ledger.batches {
		if !batch.Open() {
			continue
		}
		for _, request := range batch.Members {
			if request.State() == Submitted && !request.holdsRoom {
				request.holdsRoom = true
				m.do(Hold{request})
			}
		}
		if in.Purpose != ToCancel {
			// A display has seen only this attempt's events.
			m.record(batch.Batch)
		}
		if in.Purpose != ToHold {
			m.takeOver(batch)
		}
	}
}

// Stopped ends a session, once no [Ask] or [SetTimer] will be answered any more. The open batches go on at their
// providers, and keep their room.
type Stopped struct{}

func (Stopped) apply(m *Machine) {
	for _, batch := range m.ledger.batches {
		m.resumeMembers(batch)
		// A later attempt tries for itself, and does not get this one's errors.
		for _, request := range batch.Members {
			request.forgetOutcome()
		}
	}
	m.releaseEnded()
	m.session = session{}
}

// Closed says that the run makes no further attempt. The most that its open batches can use then counts as spent, so
// that the other runs of a pool neither take that room nor wait for it.
type Closed struct{}

func (Closed) apply(m *Machine) {
	for _, batch := range m.ledger.batches {
		for _, request := range batch.Members {
			m.endRoom(request, request.Reserved)
		}
	}
	m.releaseEnded()
}

// Resolved is a person's word on an open batch, between sessions: its ID at the provider, or "" to give it up.
type Resolved struct {
	Number int
	ID     string
}

func (in Resolved) apply(m *Machine) {
	batch := m.ledger.numbered(in.Number)
	changed := batch.Batch
	if in.ID != "" {
		changed.State = effect.BatchSubmitted
		changed.ID = in.ID
		m.record(changed)
		return
	}
	changed.State = effect.BatchDropped
	m.record(changed)
	for _, request := range batch.Members {
		m.endRoom(request, effect.Usage{})
	}
	m.releaseEnded()
}
