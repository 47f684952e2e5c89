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
	stop      context.CancelFunc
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
		var interrupted time.Time
		for {
			select {
			case <-life.Done():
				return
			case <-ticks.C:
			}
			started, heap := w.stepStart.Load(), heapBytes()
			if reason == "" && heap > guard.Memory {
				// It may be garbage, even that of an earlier script.
				runtime.GC()
				heap = heapBytes()
			}
			switch {
			case reason != "":
				// One native operation, such as a huge join, never looks at the interrupt.
				if started != 0 && guard.Stuck != nil && (time.Since(interrupted) > 2*regexpTimeout || heap > 2*guard.Memory) {
					guard.Stuck(&effect.Problem{Kind: effect.KindScript, Message: reason})
					return
				}
				continue
			case started == 0 && heap <= guard.Memory:
				continue
			case heap > guard.Memory:
				reason = fmt.Sprintf("the script uses over %d MB of memory; does a loop keep adding to a string or a list?", guard.Memory>>20)
			case ctx.Err() != nil:
				reason = context.Cause(ctx).Error()
			case time.Since(time.Unix(0, started)) > guard.Step:
				reason = fmt.Sprintf("the script computed for %s without waiting for anything; is there an endless loop?", guard.Step)
			default:
				continue
			}
			interrupted = time.Now()
			interrupt(reason)
		}
	}()
	return w
}

func heapBytes() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
