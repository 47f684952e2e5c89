package vm

import (
	"context"
	"fmt"
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"github.com/dlclark/regexp2/v2"

	"github.com/baton/baton/runtime/effect"
)

// regexpTimeout bounds one match, which an interrupt cannot reach.
const regexpTimeout = 5 * time.Second

func init() { regexp2.DefaultMatchTimeout = regexpTimeout }

// Go ends the process when one stack needs over 512 MB. A script is given up on well before that, when all
// stacks together take more than maxStack, plus usualStack for each goroutine.
const (
	maxStack   = 100 << 20
	usualStack = 64 << 10
)

// Guard holds the limits on a runaway script.
type Guard struct {
	// Step is how long the script may compute without waiting for a call.
	Step time.Duration
	// Memory bounds the process's heap, in bytes.
	Memory uint64
	// Stuck, if set, is called from another goroutine when the engine ignores an interrupt.
	Stuck func(*effect.Problem)
}

type watchdog struct {
	// stepStart is in Unix nanoseconds, and 0 between steps.
	stepStart atomic.Int64
	// interrupted says that the script has been told to end.
	interrupted atomic.Bool
	stop        context.CancelFunc
	// collected receives the size of the heap after a collection. It is nil unless one is under way.
	collected chan uint64
}

func (w *watchdog) enter() { w.stepStart.Store(time.Now().UnixNano()) }
func (w *watchdog) leave() { w.stepStart.Store(0) }

func startWatchdog(ctx context.Context, guard Guard, interrupt func(any)) *watchdog {
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	w := &watchdog{stop: stop}
	go func() {
		ticks := time.NewTicker(50 * time.Millisecond)
		defer ticks.Stop()
		var reason string
		var giveUpAt time.Time
		for {
			select {
			case <-life.Done():
				return
			case <-ticks.C:
			}
			// One native operation, such as a huge join, never looks at the interrupt.
			found, grace := w.inspect(ctx, guard)
			if deadline := time.Now().Add(grace); found != "" && (reason == "" || deadline.Before(giveUpAt)) {
				reason, giveUpAt = found, deadline
				interrupt(reason)
				w.interrupted.Store(true)
			}
			if reason != "" && guard.Stuck != nil && w.stepStart.Load() != 0 && !time.Now().Before(giveUpAt) {
				guard.Stuck(&effect.Problem{Kind: effect.KindScript, Message: reason})
				return
			}
		}
	}()
	return w
}

// inspect returns why the script must be ended, if it must, and how long it may take to obey an interrupt.
func (w *watchdog) inspect(ctx context.Context, guard Guard) (reason string, grace time.Duration) {
	started := w.stepStart.Load()
	heap, stacks := memoryInUse()
	if started != 0 && stacks > maxStack+usualStack*uint64(runtime.NumGoroutine()) {
		return "a built-in function recursed too deep; does a value contain itself, or nest millions deep?", 0
	}
	switch {
	case w.overMemory(heap, guard.Memory):
		if heap <= 2*guard.Memory {
			grace = time.Second
		}
		return fmt.Sprintf("the script uses over %d MB of memory; does a loop keep adding to a string or a list?", guard.Memory>>20), grace
	case started == 0:
	case ctx.Err() != nil:
		return context.Cause(ctx).Error(), 2 * regexpTimeout
	case time.Since(time.Unix(0, started)) > guard.Step:
		return fmt.Sprintf("the script computed for %s without waiting for anything; is there an endless loop?", guard.Step), 2 * regexpTimeout
	}
	return "", 0
}

// overMemory reports whether the heap is too large even without its garbage, which may be an earlier script's.
// It does not wait for the collection: that takes seconds, in which a stack could overflow unseen.
func (w *watchdog) overMemory(heap, limit uint64) bool {
	select {
	case kept := <-w.collected:
		w.collected = nil
		return kept > limit
	default:
	}
	if heap > limit && w.collected == nil {
		w.collected = make(chan uint64, 1)
		go func(collected chan<- uint64) {
			runtime.GC()
			kept, _ := memoryInUse()
			collected <- kept
		}(w.collected)
	}
	return false
}

func memoryInUse() (heap, stacks uint64) {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64(), samples[1].Value.Uint64()
}
