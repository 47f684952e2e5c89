package core

import (
	"container/heap"
	"slices"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// delivery is the part of an attempt that decides the order of results.
type delivery struct {
	// results holds the calls that are Checking or Ready, and current the one that has been taken from it.
	results resultQueue
	current *Call
	toStart []*Call
	trigger trigger
	// undelivered counts the script's calls that have had no result.
	undelivered int
	delivered   replay.ResultSum
	returned    bool
	// sorted says that toStart is in the order of the calls.
	sorted bool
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
		return s.checkTask(a.current)
	case a.current != nil:
		c := a.current
		a.current = nil
		if c.status == Ready {
			return s.deliverToScript(c)
		}
		if c.status == Pending {
			s.awaitStart(c)
		}
	case len(a.results) > 0 && (a.results[0].status != Ready || len(a.toStart) == 0):
		a.current = heap.Pop(&a.results).(*Call)
	case len(a.toStart) > 0:
		a.redoDue = s.startNeedsRedo()
		if !a.redoDue {
			return s.startPending()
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
	if c.status == Pending && s.attempt.finder.NeedsLookUp(c.Call) {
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
	return c.delivery(), s.actions
}

// takeFirst removes the first call of a queue, and lets go of it.
func takeFirst(queue *[]*Call) *Call {
	first := (*queue)[0]
	(*queue)[0] = nil
	*queue = (*queue)[1:]
	return first
}

func (s *State) awaitStart(c *Call) {
	s.pack(c)
	s.attempt.toStart = append(s.attempt.toStart, c)
	s.attempt.sorted = false
}

// startPending starts a few calls. All at once, their events would wait in memory, and no call would get the lock.
func (s *State) startPending() Task {
	const most = 256
	a := s.attempt
	// A call whose check failed was added late. It must not be overtaken: file operations run in the order made, and
	// a call with kept turns would stay half done while later ones took the room under the caps.
	if !a.sorted {
		slices.SortStableFunc(a.toStart, func(x, y *Call) int { return x.ScriptID - y.ScriptID })
		a.sorted = true
		s.resumeTimers()
	}
	for started := 0; len(a.toStart) > 0 && a.stop == nil; started++ {
		if started == most {
			return Continue{}
		}
		s.dispatch(takeFirst(&a.toStart))
	}
	return nil
}

func (s *State) dispatch(c *Call) {
	a := s.attempt
	c.peek()
	switch borrowed := a.finder.BorrowedAround(c.Call); {
	case c.status == Done:
	case borrowed != nil:
		result, retire := a.finder.Miss(c.Call, borrowed)
		s.retire(retire, replay.RedoReason)
		s.giveResult(c, result)
	case c.Op == replay.AskOp:
		s.ask(c)
	case s.needsConsent(c):
		s.askToRepeat(c)
	case a.finder.NeedsLookUp(c.Call):
		a.lookups = append(a.lookups, c)
		s.do(s.lookUp(c))
		s.pack(c)
	default:
		s.start(c, nil)
	}
}

// giveResult journals a result that no handler gave, and ranks it for delivery.
func (s *State) giveResult(c *Call, result effect.Result) {
	c.becomeReady(s.store(c, effect.Event{Result: result}), result)
	heap.Push(&s.attempt.results, c)
}

func (s *State) deliverToScript(c *Call) Task {
	a, task := s.attempt, c.delivery()
	if c.consentFor != nil {
		s.takeConsent(c.consentFor, c.result)
		return nil
	}
	const backlog = 64
	a.undelivered--
	task.CanWait = len(s.live)+s.queued > a.Concurrency+backlog
	s.ledger.Delivered(c.record, c.Request.Repeat)
	s.trees.Delivered(c.Call, c.record)
	if c.result.Failure != nil && c.Class == effect.Agent {
		a.failedAgents[c.ScriptID] = true
	}
	if c.Request.ReadInParts {
		a.delivered.Add(c.record, nil)
	} else if c.Op != replay.TimerOp && !c.result.Failure.IsSplit() {
		// A later attempt skips a pack that was split, and must still find the answers that people gave after it.
		a.delivered.Add(c.record, c.result.Value)
	}
	a.trigger = trigger{call: c.record.ID, earlier: c.EarlierID()}
	return task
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
