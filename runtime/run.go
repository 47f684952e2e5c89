package runtime

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/journal"
	"github.com/baton/baton/runtime/internal/observe"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/store"
)

// ErrReload is the cause to end an attempt's context with so that its calls stay in flight for the next
// attempt to adopt. Any other cause cancels them.
var ErrReload = errors.New("a newer attempt takes over")

// Options are the settings of one attempt.
type Options struct {
	// Args is JSON, or nil for none. They are not kept from the attempt before: see [Run.Last].
	Args json.RawMessage
	// Caps beat both the engine's limits and the workflow's.
	Caps Caps
	// Reuse is the ID of an earlier run to take still-valid answers from.
	Reuse string
	// Redo retires the results of the calls with these labels, roles or numbers. * matches any text.
	Redo []string
	// RetryFailed retries failed calls even though the run is unfinished.
	RetryFailed bool
	// Reload marks an attempt that follows an edit. As after a run that has ended, failures are retried
	// and read-only commands are checked.
	Reload bool
	// CallsPerAttempt makes the call cap count this attempt alone.
	CallsPerAttempt bool
	// Settings are stored with the attempt for the caller's own use.
	Settings json.RawMessage
}

// Caps override limits. Nil leaves one as it is, and zero lifts it.
type Caps struct {
	Calls   *int             `json:"calls,omitempty"`
	Tokens  *int64           `json:"tokens,omitempty"`
	Cost    *float64         `json:"cost,omitempty"`
	Timeout *effect.Duration `json:"timeout,omitempty"`
}

func (c Caps) over(limits effect.Limits) effect.Limits {
	if limits.Calls == 0 {
		limits.Calls = DefaultMaxCalls
	}
	return effect.Limits{Calls: or(c.Calls, limits.Calls), Tokens: or(c.Tokens, limits.Tokens), Cost: or(c.Cost, limits.Cost), Timeout: or(c.Timeout, limits.Timeout)}
}

func or[T any](given *T, otherwise T) T {
	if given != nil {
		return *given
	}
	return otherwise
}

// A Run is a journal and the attempts that add to it. It holds the run's lock until it is closed.
type Run struct {
	history store.Runs
	header  journal.Header

	tasks *workers
	files workers
	meter meter
	// shared is the meter of the run's pool, if it has one.
	shared *meter
	// wake tells the attempt's goroutine to look again.
	wake    chan struct{}
	scanner observe.Scanner

	// mu guards what follows, and the parts of the attempt and its live calls that say so.
	mu sync.Mutex
	// journal is nil before the first attempt, and for an ephemeral run, whose offsets count events.
	journal   *journal.Writer
	events    int64
	ledger    *replay.Ledger
	attempt   *attempt
	liveCalls map[int]*liveCall
	inputs    *observe.Inputs
	// untrackedWrites holds the calls that are in the middle of one.
	untrackedWrites []int
}

func newRun(history History, header journal.Header) *Run {
	run := &Run{
		history: history.store(), header: header, ledger: replay.NewLedger(), tasks: new(workers),
		wake: make(chan struct{}, 1), liveCalls: map[int]*liveCall{},
	}
	run.files.setLimit(1)
	return run
}

// NewRun returns a run that is stored from its first valid attempt on.
func (e *Engine) NewRun() *Run {
	return newRun(e.History(), journal.Header{Run: store.NewID(), Created: time.Now().UnixMilli(), Seed: rand.Uint32()})
}

// Open locks a stored run to continue it. reference is as for [History.Find].
func (h History) Open(reference string) (*Run, error) {
	id, err := h.Find(reference)
	if err != nil {
		return nil, err
	}
	writer, err := journal.Open(h.store().Dir(id))
	if err != nil {
		return nil, err
	}
	run := newRun(h, writer.Header)
	run.header.Run, run.journal = id, writer
	if run.ledger, err = readLedger(writer.Reader); err == nil && run.ledger.Attempt.Number == 0 {
		err = effect.Stopf(effect.KindConfig, "run %s ended before it recorded its workflow; start a new run", id)
	}
	if err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	run.meter.spend(nil, run.ledger.Spent)
	return run, nil
}

func readLedger(reader *journal.Reader) (*replay.Ledger, error) {
	ledger := replay.NewLedger()
	_, err := reader.Scan(0, replay.Wants, func(offset int64, entry *journal.Entry) error {
		ledger.Apply(offset, &entry.Event)
		return nil
	})
	return ledger, err
}

// ID returns the run's id.
func (r *Run) ID() string { return r.header.Run }

// Last returns what the latest attempt was started with. Its Number is 0 before the first.
func (r *Run) Last() effect.Attempt {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ledger.Attempt
}

// Attempt runs a workflow from the top, serving what it can from the journal. The workflow may be a newer
// version of the script, from an engine with newer settings. Attempts must not overlap.
func (r *Run) Attempt(ctx context.Context, workflow *Workflow, options Options) effect.Outcome {
	attempt, err := r.begin(ctx, workflow, options)
	if err != nil {
		outcome := Refused(err)
		outcome.Workflow, outcome.Offline = workflow.Name, workflow.engine.config.Offline
		if r.journal != nil {
			outcome.Run = r.ID()
		}
		return outcome
	}
	ctx, release := r.untilStopped(ctx)
	defer release()
	return attempt.execute(ctx)
}

// Refused returns the outcome of an attempt that an error kept from starting.
func Refused(err error) effect.Outcome {
	outcome := effect.Outcome{Status: effect.Invalid, Usage: effect.Usage{}.Bill(), Failures: []effect.Failure{}, Questions: []effect.Question{}}
	outcome.Error = &effect.Problem{Kind: effect.KindConfig, Message: err.Error()}
	if problem, ok := errors.AsType[*effect.Problem](err); ok {
		outcome.Error = problem
	}
	if stop, ok := errors.AsType[*effect.Stop](err); ok && stop.Kind != effect.KindConfig {
		outcome.Status, outcome.Error.Kind = effect.Stopped, stop.Kind
	}
	return outcome
}

// Cancel ends the calls in flight, writes too. Use it to interrupt an attempt that is winding down for a
// reload. It may be called from any goroutine.
func (r *Run) Cancel() { r.cancelLiveCalls(func(*liveCall) bool { return true }) }

// Close cancels the calls that a reload left in flight, and releases the lock.
func (r *Run) Close() error {
	r.Cancel()
	r.awaitLiveCalls(nil, func(*liveCall) bool { return true })
	if r.journal == nil {
		return nil
	}
	return r.journal.Close()
}

func (r *Run) signal() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// emit journals an event, folds it into the ledger, shows it and returns its offset. r.mu must be held.
// If the journal cannot take it, the attempt stops and the offset is 0; the event is still folded and
// shown, so that the attempt can wind down.
func (r *Run) emit(event effect.Event) int64 {
	config := &r.attempt.engine.config
	event.Time = time.Now().UnixMilli()
	blankSecrets(&event, config.Secrets)
	r.events++
	offset := r.events
	if r.journal != nil {
		var err error
		if offset, err = r.journal.Append(event); err != nil {
			r.attempt.halt(err)
		}
	}
	r.ledger.Apply(offset, &event)
	if config.OnEvent != nil {
		config.OnEvent(event)
	}
	return offset
}

func (r *Run) emitLocking(event effect.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.emit(event)
}

// sync returns once the event at an offset is on disk. If it cannot be, the attempt stops.
// r.mu must not be held.
func (r *Run) sync(offset int64) error {
	if r.journal == nil {
		return nil
	}
	err := r.journal.Sync(offset)
	if err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.attempt.halt(err)
	}
	return err
}
