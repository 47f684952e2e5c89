package runner

import (
	"context"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/fold"
	"github.com/baton/baton/runtime/internal/core"
	"github.com/baton/baton/runtime/internal/spending"
)

// A sharedBudget is the project's budget, as one run's meter uses it.
type sharedBudget struct {
	*spending.Budget
	// slow tells of a request that has waited long for room.
	slow func()
}

func (r *Run) record() spending.Record { return spending.Record{Runs: r.runs} }

// joinBudget puts the run under its engine's budget, if that has one and can spend.
func (r *Run) joinBudget(engine *Engine) error {
	if r.meter.budget.Load() == nil {
		if engine.Budget == (effect.Budget{}) || engine.Offline {
			return nil
		}
		var spends []fold.Spend
		var batched float64
		r.locked(func(s *core.State) []core.Action {
			spends = r.log.days.Spends()
			batched = s.Ledger().Batches.Reserved().Cost
			return nil
		})
		budget, err := r.record().Join(r.ID(), spends, batched, time.Now)
		if err != nil {
			return err
		}
		r.meter.budget.Store(&sharedBudget{budget, func() {
			r.apply(core.Noticed{Text: "calls wait, since requests in flight and open batches could use all that is left of the project's budget"})
		}})
	}
	r.meter.budget.Load().SetLimits(engine.Budget)
	return nil
}

// recordSpending is for a run that spends no more. If the record cannot be written, its next reader counts the journal.
func (r *Run) recordSpending() {
	r.locked(func(*core.State) []core.Action {
		if budget := r.meter.budget.Load(); budget != nil {
			_ = budget.Leave(&r.log.days)
		} else if r.log.journal != nil || len(r.log.days.Spends()) > 0 {
			_ = r.record().Add(r.ID(), &r.log.days)
		}
		return nil
	})
}

// reserveInBudget waits for room for a request. It returns nil for a run without a budget.
func (m *meter) reserveInBudget(ctx context.Context, maxUsage func() effect.Usage) (release func(cost float64), err error) {
	budget := m.budget.Load()
	if budget == nil {
		return nil, nil
	}
	m.waiting.Add(1)
	defer m.waiting.Add(-1)
	return budget.Reserve(ctx, func() float64 { return maxUsage().Cost }, budget.slow)
}
