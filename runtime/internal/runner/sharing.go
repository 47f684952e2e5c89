package runner

import (
	"sync"

	"github.com/baton/baton/runtime/effect"
)

// A census counts an attempt's calls by their [effect.Request.Prefixes]. A call that waits for a slot is packed away, so
// this is all that a running call can learn of it.
type census struct {
	mu     sync.Mutex
	counts map[uint64]prefixCount
}

type prefixCount struct{ waiting, all int32 }

// A member is a call in a census. The nil member has no prefixes.
type member struct {
	census            *census
	prefixes          []uint64
	recurs, performed bool
}

func (c *census) join(prefixes []uint64, recurs bool) *member {
	if len(prefixes) == 0 {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.counts == nil {
		c.counts = map[uint64]prefixCount{}
	}
	c.add(prefixes, prefixCount{1, 1})
	return &member{census: c, prefixes: prefixes, recurs: recurs}
}

func (c *census) add(prefixes []uint64, change prefixCount) {
	for _, key := range prefixes {
		count := c.counts[key]
		count.waiting += change.waiting
		count.all += change.all
		if count.all == 0 {
			delete(c.counts, key)
		} else {
			c.counts[key] = count
		}
	}
}

// inform gives the counts to a request that is about to be performed.
func (m *member) inform(request *effect.Request) {
	if m == nil {
		return
	}
	m.census.mu.Lock()
	defer m.census.mu.Unlock()
	m.performed = true
	request.Recurs = m.recurs
	request.Sharers = make([]effect.Sharers, len(m.prefixes))
	for i, key := range m.prefixes {
		count := m.census.counts[key]
		request.Sharers[i] = effect.Sharers{Waiting: int(count.waiting) - 1, All: int(count.all) - 1}
	}
}

// leave may be called again. A call that leaves without having been performed is forgotten.
func (m *member) leave() {
	if m == nil {
		return
	}
	m.census.mu.Lock()
	defer m.census.mu.Unlock()
	change := prefixCount{waiting: -1}
	if !m.performed {
		change.all = -1
	}
	m.census.add(m.prefixes, change)
	m.prefixes = nil
}
