package runtime

import (
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/runner"
)

// A Pool holds caps and concurrency slots that several runs share. Together they pass a cap by one request
// at most. Each run's own limits hold as well. It is safe for concurrent use.
type Pool struct{ shared runner.Pool }

// NewPool returns a pool with caps on calls, tokens and cost. For a time limit, end the runs' context.
func NewPool(limits effect.Limits) Pool { return Pool{runner.NewPool(limits)} }

// NewRun is [Engine.NewRun] for a run in the pool. The engines of its runs must agree on Concurrency.
func (p Pool) NewRun(engine *Engine) *Run {
	run := engine.NewRun()
	p.shared.Add(run.runner)
	return run
}

// Open is [History.Open] for a run in the pool. What the run has already spent does not count against the pool's caps.
func (p Pool) Open(history History, reference string) (*Run, error) {
	run, err := history.Open(reference)
	if err == nil {
		p.shared.Add(run.runner)
	}
	return run, err
}

// WithOwnSlots returns a pool that shares this one's caps, but not its concurrency slots.
func (p Pool) WithOwnSlots() Pool { return Pool{p.shared.WithOwnSlots()} }

// UsedUp reports whether a cap leaves no room for another call.
func (p Pool) UsedUp() bool { return p.shared.UsedUp() }

// Limits returns the caps that hold for a workflow that declares some limits, run with some overrides.
func (e *Engine) Limits(declared effect.Limits, caps Caps) effect.Limits {
	return caps.over(e.config.Limits.Lower(declared))
}
