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

// setGrowth says by how many percent the heap may grow before the next collection. After each, that is 32 MB and a fifth
// of what is left. Go would let it double, which a run of 100,000 calls cannot afford.
func setGrowth(percent uint64) {
	debug.SetGCPercent(int(percent))
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		setGrowth(min(mostGrowth, 20+100*(32<<20)/(live[0].Value.Uint64()+1)))
	}, struct{}{})
}
