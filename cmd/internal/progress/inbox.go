package progress

import (
	"sync"

	"github.com/baton/baton/runtime/effect"
)

// An inbox holds events for one reader. Those who add to it never wait for the reading.
type inbox struct {
	mu            sync.Mutex
	events, taken []effect.Event
}

// add returns the number of events that are now waiting.
func (b *inbox) add(event *effect.Event) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.events = append(b.events, *event)
	return len(b.events)
}

// take returns the waiting events, in a slice that holds until it is called again.
func (b *inbox) take() []effect.Event {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.events, b.taken = b.taken[:0], b.events
	return b.taken
}
