package sched

import (
	"context"
	"errors"

	"github.com/baton/baton/runtime/effect"
)

// ReserveShared is [Meter.Reserve] for a run that also counts against a meter shared with other runs, which
// may be nil. Every run asks its own meter first, so none holds shared room while it waits for its own.
func (m *Meter) ReserveShared(ctx context.Context, shared *Meter, share *Budget, newCall bool, most effect.Usage) (func(used effect.Usage), error) {
	settleOwn, err := m.Reserve(ctx, share, newCall, most)
	if err != nil || shared == nil {
		return settleOwn, err
	}
	settleShared, err := shared.Reserve(ctx, nil, newCall, most)
	if err == nil {
		return func(used effect.Usage) { settleOwn(used); settleShared(used) }, nil
	}
	if newCall {
		m.uncount(share)
	}
	settleOwn(effect.Usage{})
	if _, stops := errors.AsType[*effect.Stop](err); stops && ctx.Err() == nil {
		limit, flag := shared.Reached()
		err = effect.Stopf(effect.KindLimit, "the runs together reached their cap of %s; give them a higher one, such as %s", limit, flag)
	}
	return nil, err
}

func (m *Meter) uncount(share *Budget) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, budget := range m.chain(share) {
		budget.calls--
	}
}

// Reached names the cap that leaves no room for a new call, if any, and the flag that sets it.
func (m *Meter) Reached() (limit, flag string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.run.reached(m.run.spent, true)
}
