package runner

import "github.com/baton/baton/runtime/effect"

// A Pool holds caps and concurrency slots that several runs share.
type Pool struct {
	meter *meter
	tasks *workers
}

// NewPool returns a pool with caps on calls, tokens and cost.
func NewPool(limits effect.Limits) Pool {
	pool := Pool{new(meter), new(workers)}
	pool.meter.begin(limits, 0)
	return pool
}

// Add puts a run in the pool, before its first attempt.
func (p Pool) Add(r *Run) { r.poolMeter, r.tasks = p.meter, p.tasks }

// WithOwnSlots returns a pool that shares this one's caps, but not its slots.
func (p Pool) WithOwnSlots() Pool { return Pool{p.meter, new(workers)} }

// UsedUp reports whether a cap leaves no room for another call.
func (p Pool) UsedUp() bool {
	limit, _ := p.meter.reached()
	return limit != ""
}
