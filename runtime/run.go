package runtime

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/runner"
	"github.com/baton/baton/runtime/internal/script"
	"github.com/baton/baton/runtime/internal/store"
)

// ErrReload is the cause to end an attempt's context with so that its calls stay in flight for the next
// attempt to adopt. Any other cause cancels them.
var ErrReload = runner.ErrReload

// Options are the settings of one attempt.
type Options struct {
	// Args is JSON, or nil for none. They are not kept from the attempt before: see [Run.Last].
	Args json.RawMessage
	// Caps beat both the engine's limits and the workflow's.
	Caps Caps
	// Reuse is the ID of an earlier run to take still-valid answers from.
	Reuse string
	// AlsoReuse lists older runs, the newest first, to search for the answers that the run in Reuse lacks.
	// The runs that it could draw on itself are searched in any case.
	AlsoReuse []string
	// CacheVariant makes the run a separate sample: through the cache, it shares answers only with runs of the
	// same variant. Default: that of the attempt before.
	CacheVariant string
	// Redo retires the results of the calls with these labels, roles or numbers. * matches any text.
	Redo []string
	// RetryFailed retries failed calls even though the run is unfinished.
	RetryFailed bool
	// KeepFailures replays failed calls even though the run has ended.
	KeepFailures bool
	// Reload marks an attempt that follows an edit. As after a run that has ended, failures are retried
	// and read-only commands are checked.
	Reload bool
	// CallsPerAttempt makes the call cap count this attempt alone.
	CallsPerAttempt bool
	// URL is the page that shows the run, which scripts see as currentRun.url. Only the first attempt's counts.
	URL string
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
	runner *runner.Run
	// engine is that of the latest attempt.
	engine atomic.Pointer[Engine]
}

// NewRun returns a run that is stored from its first valid attempt on.
func (e *Engine) NewRun() *Run { return &Run{runner: runner.New(e.History().store(), "")} }

// NewID returns an ID for [Engine.NewRunAs].
func NewID() string { return store.NewID() }

// IsID reports whether a text has the form of a run's ID.
func IsID(text string) bool { return store.IsID(text) }

// NewRunAs is [Engine.NewRun] with an ID that was given out beforehand. Of several runs with one ID, only one begins.
func (e *Engine) NewRunAs(id string) (*Run, error) {
	if !IsID(id) {
		return nil, fmt.Errorf("%q is not the id of a run", id)
	}
	return &Run{runner: runner.New(e.History().store(), id)}, nil
}

// Open locks a stored run to continue it. reference is as for [History.Find].
func (h History) Open(reference string) (*Run, error) {
	id, err := h.Find(reference)
	if err != nil {
		return nil, err
	}
	opened, err := runner.Open(h.store(), id)
	if err != nil {
		return nil, err
	}
	return &Run{runner: opened}, nil
}

// ID returns the run's id.
func (r *Run) ID() string { return r.runner.ID() }

// Last returns what the latest attempt was started with. Its Number is 0 before the first.
func (r *Run) Last() effect.Attempt { return r.runner.Last() }

// Attempt runs a workflow from the top, serving what it can from the journal. The workflow may be a newer
// version of the script, from an engine with newer settings. Attempts must not overlap.
//
// A bundled workflow runs as the run first stored it, so that a release with better prompts costs no finished call.
func (r *Run) Attempt(ctx context.Context, workflow *Workflow, options Options) effect.Outcome {
	outcome, err := r.attempt(ctx, workflow, options)
	if err != nil {
		outcome = Refused(err)
		outcome.Run, outcome.Workflow, outcome.Offline = r.runner.StoredID(), workflow.Name, workflow.engine.config.Offline
	}
	return outcome
}

func (r *Run) attempt(ctx context.Context, workflow *Workflow, options Options) (effect.Outcome, error) {
	stored, err := r.runner.StoredSources(script.BundledPrefix)
	if err != nil {
		return effect.Outcome{}, err
	}
	engine, notice := new(*workflow.engine), ""
	engine.loader.Stored = stored
	if workflow.differsFrom(stored) {
		notice = workflow.Name + " runs as it was when this run began; a new run uses this release's version"
		if workflow, err = engine.compile(workflow.Path); err != nil {
			return effect.Outcome{}, err
		}
	}
	r.engine.Store(engine)
	return r.runner.Attempt(ctx, runner.Plan{
		Engine: &engine.forRunner, Workflow: workflow.forRunner(), Limits: engine.Limits(workflow.Meta.Limits, options.Caps), Notice: notice,
		Load: func(reference string) (runner.Workflow, error) {
			nested, err := engine.Load(reference)
			return nested.forRunner(), err
		},
		Args: options.Args, Settings: options.Settings, Reuse: options.Reuse, AlsoReuse: options.AlsoReuse, Redo: options.Redo,
		RetryFailed: options.RetryFailed, KeepFailures: options.KeepFailures, Reload: options.Reload,
		CallsPerAttempt: options.CallsPerAttempt, CacheVariant: options.CacheVariant, URL: options.URL,
	})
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
func (r *Run) Cancel() { r.runner.Cancel() }

// Batches returns all that the run has submitted, the oldest first.
func (r *Run) Batches() []effect.Batch { return r.runner.Batches() }

// CancelBatches cancels the run's open batches through an engine's bindings, waits for them to end, and journals
// the replies that they finished, which the next attempt uses. Call it between attempts.
func (r *Run) CancelBatches(ctx context.Context, engine *Engine) error {
	return r.runner.CancelBatches(ctx, &engine.forRunner)
}

// AttachBatch gives an open batch the provider's ID for it, when the run could not find that. Call it between attempts.
func (r *Run) AttachBatch(number int, id string) error {
	if id == "" {
		return errors.New("the batch's ID is empty")
	}
	return r.runner.ResolveBatch(number, id)
}

// ForgetBatch gives an open batch up, so that the next attempt sends its requests again. Call it between attempts.
func (r *Run) ForgetBatch(number int) error { return r.runner.ResolveBatch(number, "") }

// Close cancels the calls that a reload left in flight, and releases the lock.
func (r *Run) Close() error { return r.runner.Close() }

// Inputs returns what the latest attempt has read so far: the absolute paths of files, and globs, relative
// to the workspace, for what it searched. It may be called from any goroutine.
func (r *Run) Inputs() (files, scopes []string) { return r.runner.Inputs() }

// ChangedInput names one of the [Run.Inputs] that someone other than the run has changed, or returns "".
// Only those that the touched paths, which are absolute, can affect are looked at; a folder stands for all
// that it holds. While the run is writing there is no telling, so known is false: ask again later.
// It may be called from any goroutine.
func (r *Run) ChangedInput(ctx context.Context, touched []string) (name string, known bool) {
	if name, known = r.runner.ChangedInput(ctx, touched); filepath.IsAbs(name) {
		name = r.engine.Load().loader.Name(name)
	}
	return name, known
}
