package sched

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/baton/baton/runtime/effect"
)

// costSlack keeps ten requests of $0.10 from adding up to just under $1.
const costSlack = 1e-9

// A Budget is a set of caps and what has been counted against them: the run's, or one item's share.
type Budget struct {
	parent   *Budget
	limits   effect.Limits
	deadline time.Time

	calls int
	spent effect.Usage
	// held is the most that the requests in flight can still use.
	held     effect.Usage
	inFlight int
}

// NewShare returns a budget inside parent, which is nil for one directly inside the run's.
func NewShare(parent *Budget, limits effect.Limits) *Budget {
	share := &Budget{parent: parent, limits: limits}
	if limits.Timeout > 0 {
		share.deadline = time.Now().Add(time.Duration(limits.Timeout))
	}
	return share
}

// Bound ends a context, with a failure as its cause, when the time of a share or of one around it is up.
func (b *Budget) Bound(ctx context.Context) (context.Context, context.CancelFunc) {
	var first *Budget
	for ; b != nil; b = b.parent {
		if !b.deadline.IsZero() && (first == nil || b.deadline.Before(first.deadline)) {
			first = b
		}
	}
	if first == nil {
		return context.WithCancel(ctx)
	}
	return context.WithDeadlineCause(ctx, first.deadline, effect.Failf(effect.KindLimit, "this item's limit of %s is used up", first.limits.Timeout))
}

// reached names the cap that a usage has reached, if any, and the flag that sets it.
func (b *Budget) reached(usage effect.Usage, newCall bool) (limit, flag string) {
	switch caps := b.limits; {
	case caps.Calls < 0:
		return "0", ""
	case newCall && caps.Calls > 0 && b.calls >= caps.Calls:
		return fmt.Sprintf("%d agent calls", caps.Calls), fmt.Sprintf("--max-calls %d", 2*b.calls)
	case caps.Tokens > 0 && usage.Tokens() >= caps.Tokens:
		return fmt.Sprintf("%d tokens", caps.Tokens), fmt.Sprintf("--max-tokens %d", max(2*caps.Tokens, usage.Tokens()+caps.Tokens))
	case caps.Cost > 0 && usage.Cost >= caps.Cost-costSlack:
		return fmt.Sprintf("$%g", caps.Cost), fmt.Sprintf("--max-cost %.4g", max(2*caps.Cost, usage.Cost+caps.Cost))
	}
	return "", ""
}

// A Meter admits paid requests. It lets one start only while all that is spent, plus the most that those in
// liveCall can spend, is under every cap, so a cap is passed by one request at most.
type Meter struct {
	mu  sync.Mutex
	run Budget
	// settled is closed, and dropped, when waiting requests should look again.
	settled chan struct{}
	// underWay counts the waiting requests of calls that have already been paid for in part.
	underWay int
}

// Begin sets the run's caps for an attempt, and what already counts against them.
func (m *Meter) Begin(limits effect.Limits, calls int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.run.limits, m.run.calls = limits, calls
	m.wake()
}

// Carry counts what earlier processes spent.
func (m *Meter) Carry(spent effect.Usage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.run.spent = spent
}

// Charge counts an earlier attempt's work against a share, so that it runs out where it did the first time.
func (m *Meter) Charge(share *Budget, calls int, used effect.Usage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for ; share != nil; share = share.parent {
		share.calls += calls
		share.spent = share.spent.Plus(used)
	}
}

// HasCostCap reports whether a cost cap applies to the calls of a share.
func (m *Meter) HasCostCap(share *Budget) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, budget := range m.chain(share) {
		if budget.limits.Cost > 0 {
			return true
		}
	}
	return false
}

func (m *Meter) chain(share *Budget) (budgets []*Budget) {
	for ; share != nil; share = share.parent {
		budgets = append(budgets, share)
	}
	return append(budgets, &m.run)
}

func (m *Meter) wake() {
	if m.settled != nil {
		close(m.settled)
		m.settled = nil
	}
}

// Reserve waits for room for a request. A used-up share is an [effect.Failure]; the run's, an [effect.Stop].
// newCall says that this is its call's first request.
func (m *Meter) Reserve(ctx context.Context, share *Budget, newCall bool, most effect.Usage) (settle func(used effect.Usage), err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	budgets := m.chain(share)
	for {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		full, err := m.check(budgets, newCall)
		if err != nil {
			return nil, err
		}
		// Calls under way go first, so that a cap leaves as few of them half done as it can.
		if full == nil && (!newCall || m.underWay == 0) {
			break
		}
		m.wait(ctx, !newCall && full == &m.run)
	}
	for _, budget := range budgets {
		budget.held = budget.held.Plus(most)
		budget.inFlight++
		if newCall {
			budget.calls++
		}
	}
	return func(used effect.Usage) { m.settle(budgets, most, used) }, nil
}

// check returns a budget that has no room until a request settles, or the error of one that is used up.
func (m *Meter) check(budgets []*Budget, newCall bool) (full *Budget, err error) {
	for _, budget := range budgets {
		if limit, flag := budget.reached(budget.spent, newCall); limit != "" {
			if budget == &m.run {
				return nil, effect.Stopf(effect.KindLimit, "the run reached its cap of %s; to go on, resume it with a higher one, such as %s", limit, flag)
			}
			return nil, effect.Failf(effect.KindLimit, "this item's limit of %s is used up", limit)
		}
		if limit, _ := budget.reached(budget.spent.Plus(budget.held), false); limit != "" && full == nil {
			full = budget
		}
	}
	return full, nil
}

func (m *Meter) wait(ctx context.Context, goesFirst bool) {
	if m.settled == nil {
		m.settled = make(chan struct{})
	}
	settled := m.settled
	if goesFirst {
		m.underWay++
	}
	m.mu.Unlock()
	select {
	case <-settled:
	case <-ctx.Done():
	}
	m.mu.Lock()
	if goesFirst {
		if m.underWay--; m.underWay == 0 {
			m.wake()
		}
	}
}

func (m *Meter) settle(budgets []*Budget, most, used effect.Usage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, budget := range budgets {
		budget.spent = budget.spent.Plus(used)
		budget.held = budget.held.Plus(effect.Usage{Input: -most.Input, Output: -most.Output, Cost: -most.Cost})
		if budget.inFlight--; budget.inFlight == 0 {
			budget.held = effect.Usage{}
		}
	}
	m.wake()
}
