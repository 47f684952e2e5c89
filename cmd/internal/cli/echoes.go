package cli

import (
	"os"
	"time"
)

// An attempt can change one of its own inputs by a route that baton cannot see, such as a pipe into tee or another
// watcher, and so set off the next without end. Such an echo looks like a person's save, so only a chain of them tells.
const (
	// echoWindow is how long after an attempt a change may be its echo, and promptEcho how long most take.
	echoWindow, promptEcho = 30 * time.Second, time.Second
	// A chain may weigh up to heaviestChain. A change weighs more the less it looks like a person's: 1, promptWeight
	// if it came at once, and logWeight if the file also grew in place.
	heaviestChain, promptWeight, logWeight = 16, 2, 6
)

// echoes follows a chain of attempts, each set off by a change soon after the one before. Passing over one change ends
// a loop, since no attempt follows to make another.
type echoes struct {
	weight int
	// inputs has those that changed along the chain, as they then were. A search has nil.
	inputs map[string]os.FileInfo
	// slowest is the longest that a change took to follow its attempt.
	slowest time.Duration
	// looping has the inputs of a chain that was too long. They set nothing off until one changes by itself.
	looping map[string]os.FileInfo
}

// reset notes an attempt that a person has asked for.
func (e *echoes) reset() {
	e.weight = 0
	e.inputs = nil
}

// admit reports whether a change to an input may set off an attempt. idle is the time since the last one ended,
// and 0 while it runs.
func (e *echoes) admit(name string, now os.FileInfo, idle time.Duration) bool {
	if _, loops := e.looping[name]; loops && idle <= promptEcho+2*e.slowest {
		return false
	} else if loops || idle > echoWindow {
		*e = echoes{}
	}
	before := e.inputs[name]
	if e.weight > 0 {
		e.slowest = max(e.slowest, idle)
	}
	switch {
	case idle > promptEcho:
		e.weight++
	case before != nil && now != nil && os.SameFile(before, now) && now.Size() > before.Size():
		e.weight += logWeight
	default:
		e.weight += promptWeight
	}
	if e.inputs == nil {
		e.inputs = map[string]os.FileInfo{}
	}
	e.inputs[name] = now
	if e.weight <= heaviestChain {
		return true
	}
	e.looping = e.inputs
	e.reset()
	return false
}
