package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// mostGrowth, in percent, puts the first collection off until 32 MB, so a short run never collects.
const mostGrowth = 800

func tuneCollector() {
	// Twice the usual stack gives the script's watchdog more time to notice an endless recursion in a built-in.
	debug.SetMaxStack(1 << 30)
	if os.Getenv("GOGC") == "" {
		setGrowth(mostGrowth)
	}
}

// setGrowth says by how many percent the heap may grow before the next collection, and renews that after each.
func setGrowth(percent uint64) {
	debug.SetGCPercent(int(percent))
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(samples)
		live := max(samples[0].Value.Uint64(), 1)
		setGrowth(min(mostGrowth, 100*roomFor(live)/live))
	}, struct{}{})
}

// roomFor returns the bytes of garbage that a heap may gather. Go would let it double, which a large run cannot afford.
func roomFor(live uint64) uint64 {
	const megabyte = 1 << 20
	// A small heap gets more than Go gives. A middling one may double as far as this size, or its collections would
	// take an ever larger share of the time.
	const affordable = 304 * megabyte
	doubling := min(live, affordable-min(live, affordable))
	return max(min(48*megabyte+live, 72*megabyte), doubling, live/4)
}
