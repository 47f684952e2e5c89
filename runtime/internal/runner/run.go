package runner

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/fold"
	"github.com/baton/baton/runtime/internal/core"
	"github.com/baton/baton/runtime/internal/journal"
	"github.com/baton/baton/runtime/internal/observe"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/store"
)

// A Run is a journal and the attempts that add to it. It holds the journal's file lock until it is closed.
type Run struct {
	runs   store.Runs
	header journal.Header
	// named says that the ID was given out beforehand, so that a killed process may have used it.
	named bool

	tasks *workers
	files workers
	meter meter
	// poolMeter is nil unless the run is in a pool.
	poolMeter *meter
	scanner   observe.Scanner
	// treeLocks maps the name of each tree to a mutex.
	treeLocks sync.Map
	batches   *batches

	// stateLock guards the fields below it. Only [Run.locked] takes it.
	stateLock sync.Mutex
	state     *core.State
	log       eventLog
	attempt   *attempt
	// woken is closed, and dropped, after a [core.Wake], which sets mustWake.
	woken    chan struct{}
	mustWake bool
}

func newRun(runs store.Runs, header journal.Header, ledger *replay.Ledger) *Run {
	r := &Run{runs: runs, header: header, tasks: new(workers)}
	r.state = core.New(ledger, &r.log)
	r.batches = newBatches(r, &ledger.Batches)
	r.files.setLimit(1)
	r.meter.spend(nil, ledger.Spent)
	// The next attempt journals these as spent.
	for _, lost := range ledger.InFlight {
		r.meter.spend(nil, lost)
	}
	return r
}

// New returns a run that is stored from its first valid attempt on. An empty id stands for a new one.
func New(runs store.Runs, id string) *Run {
	r := newRun(runs, journal.Header{Run: cmp.Or(id, store.NewID()), Created: time.Now().UnixMilli(), Seed: rand.Uint32()}, replay.NewLedger())
	r.named = id != ""
	return r
}

// Open locks a stored run to continue it.
func Open(runs store.Runs, id string) (*Run, error) {
	writer, err := journal.Open(runs.Dir(id))
	if err != nil {
		return nil, err
	}
	var days fold.Days
	ledger, err := readLedger(writer.Reader, &days)
	if err == nil && ledger.Attempt.Number == 0 {
		err = effect.Stopf(effect.KindConfig, "run %s ended before it recorded its workflow; start a new run", id)
	}
	if err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	r := newRun(runs, writer.Header, ledger)
	r.header.Run = id
	r.log.journal = writer
	r.log.days = days
	_ = r.record().Reopen(id) // Closing the run records it in any case.
	return r, nil
}

// readLedger also folds the journal into days, unless that is nil.
func readLedger(reader *journal.Reader, days *fold.Days) (*replay.Ledger, error) {
	ledger := replay.NewLedger()
	wanted := func(kind effect.EventType) bool { return replay.Wants(kind) || days != nil && days.Wants(kind) }
	_, err := reader.Scan(0, wanted, func(offset int64, entry *journal.Entry) error {
		if days != nil {
			days.Apply(&entry.Event)
		}
		if replay.Wants(entry.Type) {
			ledger.Apply(offset, &entry.Event)
		}
		return nil
	})
	return ledger, err
}

// ID returns the run's id.
func (r *Run) ID() string { return r.header.Run }

// StoredID returns the run's id if it has a journal on disk, and otherwise "".
func (r *Run) StoredID() string {
	if r.log.journal == nil {
		return ""
	}
	return r.ID()
}

// Last returns what the latest attempt was started with.
func (r *Run) Last() effect.Attempt {
	return query(r, func(s *core.State) effect.Attempt { return s.Ledger().Attempt })
}

// Cancel ends the live calls, writes too.
func (r *Run) Cancel() { r.apply(core.CancelledAll{}) }

// Close cancels the calls that a reload left running, and releases the file lock.
func (r *Run) Close() error {
	r.Cancel()
	r.awaitState(nil, (*core.State).Idle)
	r.recordSpending()
	r.batches.close()
	r.log.show()
	r.scanner.Close()
	if r.log.journal == nil {
		return nil
	}
	_, err := r.runs.PutBack(r.log.journal)
	return errors.Join(err, r.log.journal.Close())
}

// A followUp is what a goroutine must do once it has left the lock.
type followUp struct {
	commit, show bool
	// wake is nil unless it is to be closed.
	wake chan struct{}
}

// locked calls f with the state, and does the actions that f returns. It then writes and shows the events that f
// caused, outside the lock, so that a slow disk or listener holds up only the goroutines that wait for it.
func (r *Run) locked(f func(*core.State) []core.Action) {
	due := r.underLock(f)
	var err error
	if due.commit {
		err = r.log.commit()
	}
	// A goroutine that was woken before the write would only wait for it.
	if due.wake != nil {
		close(due.wake)
	}
	if err != nil {
		r.apply(core.Stopped{Err: err})
	}
	if due.show {
		r.log.show()
	}
}

func (r *Run) underLock(f func(*core.State) []core.Action) (due followUp) {
	r.stateLock.Lock()         //nolint:forbidigo // This is the one place.
	defer r.stateLock.Unlock() //nolint:forbidigo // As above.
	appended, enqueued := r.log.appended, r.log.enqueued
	for _, action := range f(r.state) {
		r.act(action)
	}
	due.commit = r.log.appended != appended
	due.show = r.log.enqueued != enqueued
	if r.mustWake {
		due.wake = r.woken
		r.woken = nil
		r.mustWake = false
	}
	return due
}

func (r *Run) act(action core.Action) {
	switch action := action.(type) {
	case core.Start:
		r.start(workOf(action.Call))
	case core.Queue:
		r.queue(workOf(action.Call))
	case core.Cancel:
		workOf(action.Call).cancel()
	case core.Charge:
		r.meter.charge(workOf(action.Call).share, action.Calls, action.Usage)
	case core.LookUp:
		r.attempt.cache.lookUp(action)
	case core.Share:
		r.attempt.cache.share(action)
	case core.Wake:
		r.mustWake = true
	}
}

// nextWake returns a channel that the next [core.Wake] closes. Call it inside [Run.locked], together with the
// question whose answer is to wait: a wake between the two would be missed.
func (r *Run) nextWake() <-chan struct{} {
	if r.woken == nil {
		r.woken = make(chan struct{})
	}
	return r.woken
}

func query[T any](r *Run, ask func(*core.State) T) (answer T) {
	r.locked(func(s *core.State) []core.Action {
		answer = ask(s)
		return nil
	})
	return answer
}

func (r *Run) apply(input core.Input) (reply core.Reply) {
	r.locked(func(s *core.State) (actions []core.Action) {
		reply, actions = s.Apply(time.Now(), input)
		return actions
	})
	return reply
}

// applyLocked is [Run.apply] inside [Run.locked].
func (r *Run) applyLocked(s *core.State, input core.Input) core.Reply {
	reply, actions := s.Apply(time.Now(), input)
	for _, action := range actions {
		r.act(action)
	}
	return reply
}

// awaitState waits until something holds, and reports false if giveUp was closed first.
func (r *Run) awaitState(giveUp <-chan struct{}, holds func(*core.State) bool) bool {
	for {
		woken := query(r, func(s *core.State) <-chan struct{} {
			if holds(s) {
				return nil
			}
			return r.nextWake()
		})
		if woken == nil {
			return true
		}
		select {
		case <-woken:
		case <-giveUp:
			return false
		}
	}
}

// awaitAdoption waits until a call may write or delegate.
func (r *Run) awaitAdoption(ctx context.Context, c *core.Call) error {
	if !r.awaitState(ctx.Done(), func(s *core.State) bool { return !s.AwaitsAdoption(c) }) {
		return ctx.Err()
	}
	return nil
}

// sync returns once the event at an offset is on disk. If it cannot be, the attempt stops.
func (r *Run) sync(offset int64) error {
	if r.log.journal == nil || offset == 0 {
		return nil
	}
	err := r.log.journal.Sync(offset)
	if err != nil {
		r.apply(core.Stopped{Err: err})
	}
	return err
}

// keepJournal puts the run's folder back if it has been deleted. If it cannot, the attempt stops.
// A poll does this, and so does whatever follows a command, since that may be a `git clean`.
func (r *Run) keepJournal() {
	if r.log.journal == nil {
		return
	}
	if wasDeleted, err := r.runs.PutBack(r.log.journal); err != nil {
		r.apply(core.Stopped{Err: err})
	} else if wasDeleted {
		r.apply(core.Noticed{Text: "the run's journal was deleted, and has been put back. `git clean -x` deletes all runs unless it is given `-e " + store.Folder + "`"})
	}
}
