package runner

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/sched"
)

// A meter is a [sched.Meter] with a lock, for which requests can wait.
type meter struct {
	mu    sync.Mutex
	rules sched.Meter
	// changed is closed, and dropped, when waiting requests should ask again.
	changed chan struct{}
	// waiting counts those requests.
	waiting atomic.Int64
	// budget is nil for a pool, and for a run of a project that has none.
	budget atomic.Pointer[sharedBudget]
}

// use calls f with the lock held, and then wakes the waiting requests.
func (m *meter) use(f func(*sched.Meter)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f(&m.rules)
	m.wake()
}

func (m *meter) wake() {
	if m.changed != nil {
		close(m.changed)
		m.changed = nil
	}
}

// await returns once a ticket is granted or refused, or ctx ends. The ticket is for what maxUsage says by then.
func (m *meter) await(ctx context.Context, ticket *sched.Ticket, maxUsage func() effect.Usage) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for waited := false; ctx.Err() == nil; waited = true {
		ticket.MaxUsage = maxUsage()
		if decision, err := m.rules.Ask(ticket); decision != sched.Waiting {
			// New calls may have been waiting only to let this ticket go first.
			if waited && !ticket.NewCall {
				m.wake()
			}
			return err
		}
		if m.changed == nil {
			m.changed = make(chan struct{})
		}
		changed := m.changed
		m.mu.Unlock()
		m.waiting.Add(1)
		select {
		case <-changed:
		case <-ctx.Done():
		}
		m.waiting.Add(-1)
		m.mu.Lock()
	}
	m.rules.Withdraw(ticket)
	m.wake()
	return context.Cause(ctx)
}

// reserve waits for room under the run's caps, under those of its pool, which may be nil, and in the project's
// budget. In that order, no run holds shared room while it waits for its own.
func (m *meter) reserve(ctx context.Context, pool *meter, ticket sched.Ticket, maxUsage func() effect.Usage) (release func(used effect.Usage), err error) {
	own, shared := &ticket, &sched.Ticket{NewCall: ticket.NewCall}
	if err := m.await(ctx, own, maxUsage); err != nil {
		return nil, err
	}
	if pool != nil {
		if err := pool.await(ctx, shared, maxUsage); err != nil {
			m.use(func(rules *sched.Meter) { rules.Refund(own) })
			if ctx.Err() == nil {
				err = pool.poolRefusal()
			}
			return nil, err
		}
	}
	inBudget, err := m.reserveInBudget(ctx, maxUsage)
	if err != nil {
		m.use(func(rules *sched.Meter) { rules.Refund(own) })
		if pool != nil {
			pool.use(func(rules *sched.Meter) { rules.Refund(shared) })
		}
		return nil, err
	}
	return m.releaser(own, pool, shared, inBudget), nil
}

// hold is [meter.reserve] for a request that has been sent already, which no cap can hold back.
func (m *meter) hold(pool *meter, share *sched.Budget, maxUsage effect.Usage) (release func(used effect.Usage)) {
	own, shared := &sched.Ticket{Share: share, MaxUsage: maxUsage}, &sched.Ticket{MaxUsage: maxUsage}
	if m.use(func(rules *sched.Meter) { rules.Hold(own) }); pool != nil {
		pool.use(func(rules *sched.Meter) { rules.Hold(shared) })
	}
	var inBudget func(cost float64)
	if budget := m.budget.Load(); budget != nil {
		inBudget = budget.Hold(maxUsage.Cost)
	}
	return m.releaser(own, pool, shared, inBudget)
}

// allow holds one of some equal parts of the room that is free, under the run's caps, those of its pool and the project's
// budget. All their locks are held meanwhile, so that no request is granted the same room.
func (m *meter) allow(pool *meter, share *sched.Budget, parts int) (allowance effect.Limits, release func(used effect.Usage)) {
	own, shared := &sched.Ticket{Share: share}, &sched.Ticket{}
	var inBudget func(cost float64)
	divide := func(free effect.Limits) effect.Usage {
		allowance = effect.Limits{Tokens: (free.Tokens + int64(parts) - 1) / int64(parts), Cost: free.Cost / float64(parts)}
		if budget := m.budget.Load(); budget != nil {
			inBudget = budget.Allow(func(dollars float64) float64 {
				allowance = allowance.Lower(effect.Limits{Cost: dollars / float64(parts)})
				return allowance.Cost
			})
		}
		return effect.Usage{Input: allowance.Tokens, Cost: allowance.Cost}
	}
	m.use(func(rules *sched.Meter) {
		free := rules.Free(share)
		if pool == nil {
			own.MaxUsage = divide(free)
		} else {
			pool.use(func(poolRules *sched.Meter) {
				own.MaxUsage = divide(free.Lower(poolRules.Free(nil)))
				shared.MaxUsage = own.MaxUsage
				poolRules.Hold(shared)
			})
		}
		rules.Hold(own)
	})
	return allowance, m.releaser(own, pool, shared, inBudget)
}

// releaser takes a nil pool and a nil inBudget for a run that has neither.
func (m *meter) releaser(own *sched.Ticket, pool *meter, shared *sched.Ticket, inBudget func(cost float64)) func(used effect.Usage) {
	return func(used effect.Usage) {
		if inBudget != nil {
			inBudget(used.Cost)
		}
		m.use(func(rules *sched.Meter) { rules.Release(own, used) })
		if pool != nil {
			pool.use(func(rules *sched.Meter) { rules.Release(shared, used) })
		}
	}
}

func (m *meter) reached() (limit, flag string) {
	m.use(func(rules *sched.Meter) { limit, flag = rules.Reached() })
	return limit, flag
}

func (m *meter) room(share *sched.Budget) (room effect.Limits) {
	m.use(func(rules *sched.Meter) { room = rules.Room(share) })
	return room
}

func (m *meter) begin(limits effect.Limits, calls int) {
	m.use(func(rules *sched.Meter) { rules.Begin(limits, calls) })
}

func (m *meter) spend(share *sched.Budget, used effect.Usage) {
	m.use(func(rules *sched.Meter) { rules.Spend(share, used) })
}

func (m *meter) charge(share *sched.Budget, calls int, used effect.Usage) {
	m.use(func(rules *sched.Meter) { rules.Charge(share, calls, used) })
}
