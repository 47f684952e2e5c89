package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// ballast is never touched, so it takes no memory. It only makes the collector see a larger heap.
var ballast []byte //nolint:unused // Being kept is its use.

// tuneCollector lets the heap grow by 32 MB and a third of its size between collections, where Go would let it
// double: a short run then never collects, and one of 100,000 calls takes a third less memory.
func tuneCollector() {
	// Twice the usual stack gives the script's watchdog more time to notice an endless recursion in a built-in.
	debug.SetMaxStack(1 << 30)
	if os.Getenv("GOGC") == "" {
		// Making the ballast starts a collection, so that waits for the first one, which this puts off until 32 MB.
		debug.SetGCPercent(800)
		runtime.AddCleanup(new([64]byte), func(struct{}) {
			ballast = make([]byte, 96<<20)
			debug.SetGCPercent(33)
		}, struct{}{})
	}
}
