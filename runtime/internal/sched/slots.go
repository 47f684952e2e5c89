// Package sched decides when calls may run: how many at once, and within which caps. It never blocks, locks or
// reads a clock. Its callers hold a lock around it, and do the waiting.
package sched

// Slots hand a limited number of slots to waiters, first in, first out. The zero value has no slots.
type Slots[Waiter any] struct {
	limit, taken int
	// front is a stack, and is served before the queue back.
	front, back []Waiter
}

// SetLimit changes the number of slots. Those taken beyond a lower limit are not taken back.
func (s *Slots[Waiter]) SetLimit(limit int) { s.limit = limit }

// Add puts a waiter at the back.
func (s *Slots[Waiter]) Add(waiter Waiter) { s.back = append(s.back, waiter) }

// AddFirst puts a waiter at the front. It is for work that a started call is waiting on, which would otherwise
// wait behind every call that has not started.
func (s *Slots[Waiter]) AddFirst(waiter Waiter) { s.front = append(s.front, waiter) }

// Release frees a slot.
func (s *Slots[Waiter]) Release() { s.taken-- }

// Taken counts the slots that are in use.
func (s *Slots[Waiter]) Taken() int { return s.taken }

// Next gives a free slot to the first waiter, if there are both.
func (s *Slots[Waiter]) Next() (waiter Waiter, granted bool) {
	var none Waiter
	switch last := len(s.front) - 1; {
	case s.taken >= s.limit:
		return none, false
	case last >= 0:
		waiter, s.front[last], s.front = s.front[last], none, s.front[:last]
	case len(s.back) > 0:
		waiter, s.back[0], s.back = s.back[0], none, s.back[1:]
	default:
		return none, false
	}
	s.taken++
	return waiter, true
}
