package runner

import (
	"sync"
	"time"

	"github.com/baton/baton/runtime/effect"
)

// A census counts an attempt's calls by their [effect.Request.Prefixes]. A call that waits for a slot is packed away, so
// this is all that a running call can learn of it.
type census struct {
	mu     sync.Mutex
	counts map[uint64]prefixCount
	sites  map[effect.Position]*site
	// files counts the script's file operations whose results it has yet to handle.
	files int
	// changed is closed when a site gets its second call, or files comes to 0. It is nil while nobody waits for that.
	changed chan struct{}
}

type prefixCount struct{ waiting, all int32 }

// A site counts the members from one place in the script.
type site struct{ made, waiting, performed int }

// A member is a call in a census. The nil member has no prefixes.
type member struct {
	census   *census
	prefixes []uint64
	// site is nil for a delegated call.
	site              *site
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
		c.sites = map[effect.Position]*site{}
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

// countFile takes 1 when the script asks for a file operation, and -1 when it has handled the result.
func (c *census) countFile(change int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.files += change
	if c.files == 0 {
		c.announce()
	}
}

func (c *census) announce() {
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
}

// madeAt gives a member its place in the script.
func (m *member) madeAt(at effect.Position) {
	if m == nil {
		return
	}
	c := m.census
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sites[at] == nil {
		c.sites[at] = &site{}
		// While a fan-out is part done, a new place is probably the next stage of a pipeline, which the other items reach too.
		for _, other := range c.sites {
			m.recurs = m.recurs || other.waiting > 0 && other.performed > 0
		}
	}
	m.site = c.sites[at]
	m.site.made++
	m.site.waiting++
	if m.site.made == 2 {
		c.announce()
	}
}

// awaitCompany holds a call that is alone at its site while the script is reading files. Where each item reads a file before
// it asks an agent, the first call would otherwise start before the others have been made.
func (m *member) awaitCompany() {
	const longest = 250 * time.Millisecond
	var deadline <-chan time.Time
	for changed := m.whileAlone(); changed != nil; changed = m.whileAlone() {
		if deadline == nil {
			deadline = time.After(longest)
		}
		select {
		case <-changed:
		case <-deadline:
			return
		}
	}
}

// whileAlone returns nil if there is no company to wait for.
func (m *member) whileAlone() <-chan struct{} {
	c := m.census
	c.mu.Lock()
	defer c.mu.Unlock()
	if m.site == nil || m.site.made > 1 || c.files == 0 {
		return nil
	}
	if c.changed == nil {
		c.changed = make(chan struct{})
	}
	return c.changed
}

// inform gives the counts to a request that is about to be performed.
func (m *member) inform(request *effect.Request) {
	if m == nil {
		return
	}
	m.awaitCompany()
	m.census.mu.Lock()
	defer m.census.mu.Unlock()
	m.performed = true
	// Others from the same place show what is shared, so that there is no need to guess.
	request.Recurs = m.recurs && (m.site == nil || m.site.made == 1)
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
	if m.site != nil {
		m.site.waiting--
		if m.performed {
			m.site.performed++
		}
		m.site = nil
	}
}
