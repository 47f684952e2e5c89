package runtime_test

import (
	"runtime/debug"
	"testing"
)

// The property tests start thousands of short scripts in a small heap, and would spend much of their time collecting it.
func TestMain(m *testing.M) {
	debug.SetGCPercent(800)
	m.Run()
}
