package core

import (
	"container/heap"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"time"

	"github.com/baton/baton/runtime/effect"
)

// A Task is work that may block. Do it outside the lock, and then ask for the next.
type Task interface{ isTask() }

type (
	// Observe hashes files and repeats searches for a check. Send [Observed].
	Observe struct {
		Call     *Call
		Paths    []string
		Searches []effect.Search
		// Reads has, as keys, those of the Paths that the result was made from.
		Reads map[string]string
	}
	// Repeat performs a harmless request again for a check. Send [Repeated].
	Repeat struct{ Call *Call }
	// OpenOlderRuns reads the journals of the attempt's AlsoReuse. Send [Opened].
	OpenOlderRuns struct{}
	// RedoWrites performs recorded file writes again. Send [Rewrote] for each change.
	RedoWrites struct{ Calls []*Call }
	// Deliver hands a result to the script or the supervisor, once the journal is on disk up to SyncTo.
	Deliver struct {
		Call   *Call
		Result effect.Result
		// Err is why a delegated call has no result.
		Err    error
		SyncTo int64
		// CanWait says that so many calls are waiting for a slot that a short delay leaves none idle.
		CanWait bool
		// Time is when the result first came, in Unix milliseconds; Tokens is what it used.
		Time, Tokens int64
	}
	// Wait waits for a [Wake], or for an answer to one of the Questions.
	Wait struct {
		Questions []effect.Question
		// OnlyQuestions says that nothing but an answer can give the script another result.
		OnlyQuestions bool
	}
	// End says that the script gets no further result.
	End struct{}
)

func (Observe) isTask()       {}
func (OpenOlderRuns) isTask() {}
func (Repeat) isTask()        {}
func (RedoWrites) isTask()    {}
func (Deliver) isTask()       {}
func (Wait) isTask()          {}
func (End) isTask()           {}

// delivery is the part of an attempt that decides the order of results.
type delivery struct {
	// results holds the calls that are Checking or Ready, and current the one that has been taken from it.
	results resultQueue
	current *Call
	toStart []*Call
	trigger trigger
	// undelivered counts the script's calls that have had no result.
	undelivered int
	// deliveredHash sums the requests and results that the script has been given, in any order.
	deliveredHash [2]uint64
	returned      bool
	// waits says that the last task was [Wait], and that no [Wake] has come since.
	waits bool
}

// Next says what the script's goroutine must do next.
//
// Results go to the script one at a time, in the order of the journal, and no call starts while a recorded
// result is waiting. Otherwise a race, or a list that several branches add to, could come out differently on
// resume, and every request built from it would be paid for again.
func (s *State) Next(now time.Time) (Task, []Action) {
	s.reset(now)
	for s.attempt.stop == nil {
		if task := s.advance(); task != nil {
			_, s.attempt.waits = task.(Wait)
			return task, s.actions
		}
	}
	return End{}, s.actions
}

// advance makes one move, and returns a task if the next move depends on it.
func (s *State) advance() Task {
	switch a := s.attempt; {
	case a.redoDue:
		return s.takeWritesToRedo()
	case a.returned:
		return End{}
	case a.current != nil && a.current.status == Checking:
		if a.redoDue = s.checkNeedsRedo(a.current); !a.redoDue {
			return s.checkTask(a.current)
		}
	case a.current != nil:
		c := a.current
		if a.current = nil; c.status == Pending {
			a.queueToStart(c)
		} else if c.status == Ready {
			return s.deliverToScript(c)
		}
	case len(a.results) > 0 && (a.results[0].status != Ready || len(a.toStart) == 0):
		a.current = heap.Pop(&a.results).(*Call)
	case len(a.toStart) > 0:
		if a.redoDue = s.startNeedsRedo(); !a.redoDue {
			s.startPending()
		}
	case s.takeLookUp():
	case len(a.lookups) > 0:
		return Wait{Questions: a.openQuestions()}
	default:
		s.cancelUnwanted()
		return Wait{Questions: a.openQuestions(), OnlyQuestions: a.undelivered <= len(a.questions)}
	}
	return nil
}

// NextFor is [State.Next] for a supervisor that waits for one delegated call. The call is checked on the
// supervisor's goroutine, so that a long step of the script cannot hold it up. After a [Wait], ask again when
// the call has finished.
func (s *State) NextFor(now time.Time, supervisor, c *Call) (Task, []Action) {
	s.reset(now)
	for c.status == Checking {
		if task := s.checkTask(c); task != nil {
			return task, s.actions
		}
	}
	if c.status == Pending && s.needsLookUp(c) {
		return s.lookUp(c), s.actions
	}
	if c.status == Pending {
		s.start(c, supervisor.live)
	}
	if c.status == Running {
		return Wait{}, s.actions
	}
	if c.live == nil {
		s.inherit(supervisor.live, c.record)
	}
	s.countFailure(c)
	return c.delivery(), s.actions
}

func (c *Call) delivery() Deliver {
	c.moveTo(Done)
	return Deliver{Call: c, Result: c.result, Err: c.err, SyncTo: c.syncTo, Time: c.record.Time, Tokens: c.record.Usage.Tokens()}
}

// queueToStart keeps a call that has entries in its place among those that needed no check. Behind them, it would
// stay half done while they took the slots and the room under the caps.
func (d *delivery) queueToStart(c *Call) {
	at := len(d.toStart)
	for c.kept != nil && at > 0 && d.toStart[at-1].ScriptID > c.ScriptID {
		at--
	}
	d.toStart = slices.Insert(d.toStart, at, c)
}

func (s *State) startPending() {
	a := s.attempt
	// A call whose check failed was added late. It must not be overtaken: file operations run in the order made.
	slices.SortStableFunc(a.toStart, func(x, y *Call) int { return x.ScriptID - y.ScriptID })
	for len(a.toStart) > 0 && a.stop == nil {
		c := a.toStart[0]
		a.toStart[0], a.toStart = nil, a.toStart[1:]
		switch {
		case c.status == Done:
		case s.borrowedAround(c) != nil:
			s.miss(c, s.borrowedAround(c))
		case c.Op == AskOp:
			s.ask(c)
		case c.Request.Once != "" && !c.consented && s.startedBefore(c):
			s.askToRepeat(c)
		case s.needsLookUp(c):
			a.lookups = append(a.lookups, c)
			s.do(s.lookUp(c))
		default:
			s.start(c, nil)
		}
	}
}

func (s *State) deliverToScript(c *Call) Task {
	a, task := s.attempt, c.delivery()
	if c.consentFor != nil {
		s.takeConsent(c.consentFor, c.result)
		return nil
	}
	const backlog = 64
	a.undelivered, task.CanWait = a.undelivered-1, len(s.live) > a.Concurrency+backlog
	for _, name := range s.ledger.LaterWorkSeen(c.record, c.record.Unchecked || c.Request.Repeat) {
		a.laterWorkSeen[name] = true
	}
	if s.ledger.Delivered(c.record); c.Tree != "" {
		s.deliverInTree(c)
	}
	if s.countFailure(c) {
		a.counted[c.ScriptID] = true
	}
	if id := c.record.EndID(); id != "" {
		a.byEndID[id] = c
	}
	if c.Op != TimerOp {
		a.addToDeliveredHash(c)
	}
	a.trigger = trigger{call: c.record.ID, earlier: c.earlierID()}
	return task
}

// addToDeliveredHash is part of the journal's format, since the keys of questions include the sum.
func (d *delivery) addToDeliveredHash(c *Call) {
	var kind []byte
	if c.result.Failure != nil {
		kind = []byte(c.result.Failure.Kind)
	}
	sum := sha256.Sum256(slices.Concat([]byte(c.Key), c.result.Value, kind))
	d.deliveredHash[0] += binary.BigEndian.Uint64(sum[:])
	d.deliveredHash[1] += binary.BigEndian.Uint64(sum[8:])
}

// countFailure lists a failed agent call in the outcome, and reports whether the call was one.
func (s *State) countFailure(c *Call) bool {
	failure, outcome := c.result.Failure, &s.attempt.outcome
	if failure == nil || c.Class != effect.Agent {
		return false
	}
	outcome.Calls.Failed++
	outcome.Failures = append(outcome.Failures, effect.Failure{Label: c.Label, Role: c.Role, Kind: failure.Kind, Message: failure.Message})
	return true
}

// resultQueue is a heap of calls, the lowest order first.
type resultQueue []*Call

func (q resultQueue) Len() int { return len(q) }
func (q resultQueue) Less(i, j int) bool {
	return q[i].order < q[j].order || q[i].order == q[j].order && q[i].ScriptID < q[j].ScriptID
}
func (q resultQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *resultQueue) Push(x any)   { *q = append(*q, x.(*Call)) }
func (q *resultQueue) Pop() any {
	last := len(*q) - 1
	x := (*q)[last]
	(*q)[last], *q = nil, (*q)[:last]
	return x
}
