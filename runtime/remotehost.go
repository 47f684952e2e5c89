package runtime

import (
	"math"

	"github.com/baton/baton/runtime/effect"
)

var _ effect.RemoteHost = (*callHost)(nil)

func (h *callHost) Checkpoint() (effect.Usage, effect.Limits, error) {
	r := h.run
	r.mu.Lock()
	spent, room := h.record.Spent, r.meter.room(h.call.budget)
	r.mu.Unlock()
	if r.shared != nil {
		room = room.Lower(r.shared.room(nil))
	}
	return spent, room, r.sync(math.MaxInt64)
}

func (h *callHost) Rejoin() {
	r := h.run
	r.mu.Lock()
	defer r.mu.Unlock()
	if h.started {
		return
	}
	h.started, h.usage = true, h.record.Spent
	r.attempt.outcome.Calls.Live++
	r.meter.charge(h.call.budget, 1, h.record.Spent)
	r.emit(effect.Event{Type: effect.EventStarted, Call: h.record.ID, Replaces: h.record.Origin})
}

func (h *callHost) Account(total effect.Usage) {
	r := h.run
	r.mu.Lock()
	defer r.mu.Unlock()
	counted := h.record.Spent
	if total.Tokens() <= counted.Tokens() {
		return
	}
	used := total.Plus(effect.Usage{
		Input: -counted.Input, Output: -counted.Output, CacheRead: -counted.CacheRead, CacheWrite: -counted.CacheWrite, Cost: -counted.Cost,
	})
	h.usage = h.usage.Plus(used)
	r.emit(effect.Event{Type: effect.EventSpent, Call: h.record.ID, Usage: &used})
	r.meter.spend(h.call.budget, used)
	if r.shared != nil {
		r.shared.spend(nil, used)
	}
}
