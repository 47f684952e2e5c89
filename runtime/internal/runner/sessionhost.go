package runner

import (
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/core"
	"github.com/baton/baton/runtime/internal/sched"
)

var _ effect.SessionHost = (*callHost)(nil)

func (h *callHost) Room() effect.Limits {
	room := h.run.meter.room(h.share())
	if pool := h.run.poolMeter; pool != nil {
		room = room.Lower(pool.room(nil))
	}
	return room
}

func (h *callHost) Spend(used effect.Usage) error {
	r, share := h.run, h.share()
	if used != (effect.Usage{}) {
		r.apply(core.Spent{Call: h.work.call, Usage: used})
	}
	refusal := r.meter.spendAndCheck(share, used)
	if r.poolMeter != nil && r.poolMeter.spendAndCheck(nil, used) != nil && refusal == nil {
		return r.poolMeter.poolRefusal()
	}
	return refusal
}

// spendAndCheck returns the refusal that a call's next request would get.
func (m *meter) spendAndCheck(share *sched.Budget, used effect.Usage) (refusal error) {
	m.use(func(rules *sched.Meter) {
		rules.Spend(share, used)
		next := &sched.Ticket{Share: share}
		var decision sched.Decision
		decision, refusal = rules.Ask(next)
		if decision == sched.Granted {
			rules.Refund(next)
		}
		rules.Withdraw(next)
	})
	return refusal
}

// poolRefusal is the error for a request that the caps of a pool refuse.
func (m *meter) poolRefusal() error {
	limit, flag := m.reached()
	return effect.Stopf(effect.KindLimit, "the runs together reached their cap of %s; give them a higher one, such as %s", limit, flag)
}
