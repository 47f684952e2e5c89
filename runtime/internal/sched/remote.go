package sched

import "github.com/baton/baton/runtime/effect"

// Spend counts usage that has already happened elsewhere, whatever the caps say.
func (m *Meter) Spend(share *Budget, used effect.Usage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, budget := range m.chain(share) {
		budget.spent = budget.spent.Plus(used)
	}
	m.wake()
}

// Room returns the tokens and cost that a share's calls can still use. A cap that is used up leaves the
// least that there is, since zero means no cap.
func (m *Meter) Room(share *Budget) (room effect.Limits) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, budget := range m.chain(share) {
		if caps := budget.limits; caps.Tokens > 0 {
			room = room.Lower(effect.Limits{Tokens: max(caps.Tokens-budget.spent.Tokens(), 1)})
		}
		if caps := budget.limits; caps.Cost > 0 {
			room = room.Lower(effect.Limits{Cost: max(caps.Cost-budget.spent.Cost-costSlack, costSlack)})
		}
	}
	return room
}
