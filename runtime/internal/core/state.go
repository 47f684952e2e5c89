// Package core holds the rules of a run as a state machine: which result the script gets next, which recorded
// results may be reused, when a call starts or is cancelled, and what a reload keeps.
//
// It never blocks, locks, starts a goroutine or reads a clock. Package runner tells it what has happened, with
// [State.Apply], asks what to do, with [State.Next], and does that.
package core

import (
	"errors"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/fold"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/reuse"
	"github.com/baton/baton/runtime/internal/tree"
)

// Log is the run's journal. It is called directly, and not through an [Action], because results are ordered by
// the offsets that it returns. Offsets must be positive and rise.
type Log interface {
	replay.Reader
	Append(effect.Event) (offset int64, err error)
}

// An Input is one fact about the run. Each type is declared beside the rule that handles it.
type Input interface{ apply(*State) Reply }

// A Reply answers an [Input]. Each input says which fields it sets.
type Reply struct {
	// Err refuses what was asked for.
	Err error
	// Retry says that nothing was done: send the input again once Tree is done or, without that, after the next [Wake].
	Retry bool
	// Tree is what the sender must do to the call's tree. Hold that tree's lock from the input until it is done.
	Tree tree.Task
	// Proceed says that the step which the input asked about is needed.
	Proceed bool
	// SyncTo, if not 0, is the offset up to which the journal must be on disk before the sender goes on.
	SyncTo int64
}

// An Action is work that follows from an input. None blocks, and they must be done in order, before the next input.
type Action interface{ isAction() }

type (
	// Start queues a call for a slot. Once it has one, send [Starting], perform it, and send [Finished].
	Start struct{ Call *Call }
	// Queue does so for a ticket, which has no context yet. Once it has a slot, send [Admitted].
	Queue struct{ Call *Call }
	// Cancel ends the context of a call that was given to [Start]. [Finished] must still follow.
	Cancel struct{ Call *Call }
	// Charge counts work that is not done again against the call's share of the caps.
	Charge struct {
		Call  *Call
		Calls int
		Usage effect.Usage
	}
	// Wake tells all who wait, after a [Wait], a [Reply.Retry] or a query, to ask again.
	Wake struct{}
)

func (Start) isAction()  {}
func (Queue) isAction()  {}
func (Cancel) isAction() {}
func (Charge) isAction() {}
func (Wake) isAction()   {}

// State is one run. It is not safe for concurrent use.
type State struct {
	ledger *replay.Ledger
	totals fold.Totals
	log    Log
	// attempt is the latest one, or nil before the first.
	attempt *attempt
	// live holds the calls that have been started and have not finished, by the IDs of their records. They
	// belong to the run, so that they can outlast an attempt.
	live map[int]*liveCall
	// untrackedWrites holds the IDs of the calls that are in the middle of one.
	untrackedWrites []int
	// queued counts the calls that wait for a slot as tickets. Those with IDs below firstValid have been cancelled.
	queued, firstValid int
	sharer             reuse.Sharer
	trees              *tree.Set

	now     time.Time
	actions []Action
}

// An attempt is one execution of the script from the top.
type attempt struct {
	Settings
	// continuing says that the attempt picks up an unfinished run.
	continuing bool
	delivery
	writes
	adoption
	finder *reuse.Finder
	// lookups holds the script's calls that are LookingUp, in order.
	lookups   []*Call
	questions []*openQuestion
	// notRepeated holds the labels of the read-only commands that were reused without being run again.
	notRepeated []string

	// stop ends the attempt. Unless halted is set too, it is a cap, and calls that have begun may go on.
	stop   *effect.Stop
	halted bool
	// leavesBatches says that the attempt is ending, and waits for no batch.
	leavesBatches bool

	noticed map[string]bool
	// failedAgents holds the script's numbers for the calls whose failures are listed without being absorbed.
	failedAgents map[int]bool
	absorbed     bool
	outcome      effect.Outcome
}

// New returns the state of a run whose journal so far has been folded into ledger.
func New(ledger *replay.Ledger, log Log) *State {
	return &State{ledger: ledger, log: log, live: map[int]*liveCall{}, trees: tree.NewSet(ledger)}
}

// Apply takes one fact. The actions are valid until the next call of any method.
func (s *State) Apply(now time.Time, input Input) (Reply, []Action) {
	s.reset(now)
	return input.apply(s), s.actions
}

func (s *State) reset(now time.Time) {
	clear(s.actions)
	s.now, s.actions = now, s.actions[:0]
}

func (s *State) do(action Action) {
	if _, wakes := action.(Wake); wakes {
		s.attempt.waits = false
	}
	s.actions = append(s.actions, action)
}

// Ledger returns the journal so far, folded. Only the state may add to it.
func (s *State) Ledger() *replay.Ledger { return s.ledger }

// Finder returns the latest attempt's, for the search for packs. That comes before their calls, and changes no record.
func (s *State) Finder() *reuse.Finder { return s.attempt.finder }

// emit journals an event, folds it into the ledger and returns its offset. If the journal cannot take it, the
// attempt stops and the offset is 0. The event is still folded, so that the attempt can wind down.
func (s *State) emit(event effect.Event) int64 {
	event.Time = s.now.UnixMilli()
	s.attempt.Secrets.BlankEvent(&event)
	offset, err := s.log.Append(event)
	if err != nil {
		s.halt(err)
	}
	s.ledger.Apply(offset, &event)
	s.totals.Apply(&event)
	return offset
}

// Stopped ends the attempt with an error that the script cannot catch.
type Stopped struct{ Err error }

func (in Stopped) apply(s *State) Reply {
	s.halt(in.Err)
	return Reply{}
}

// halt keeps the first reason to stop, except that any other reason replaces a cap: a person who only raised
// the cap would run into that reason next.
func (s *State) halt(err error) {
	a := s.attempt
	stop, ok := errors.AsType[*effect.Stop](err)
	if !ok {
		stop = effect.Stopf(effect.KindConfig, "%v", err)
	}
	if a.stop == nil || !a.halted && stop.Kind != effect.KindLimit {
		a.stop = stop
	}
	a.halted = a.halted || stop.Kind != effect.KindLimit
	// An attempt that a cap has stopped waits for its batches, which may now never be collected.
	if a.halted && a.draining {
		s.leaveBatches()
	}
	s.do(Wake{})
}

// Logged journals an event that no rule has to hear of, such as a line of the script's log.
type Logged struct{ Event effect.Event }

func (in Logged) apply(s *State) Reply {
	s.emit(in.Event)
	return Reply{}
}
