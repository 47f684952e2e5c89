package dispatch

import (
	"testing"
	"time"
)

func TestAWorkerThatIsListedButNoLongerPollsIsAbsent(t *testing.T) {
	start := time.Now()
	// The server's clock is an hour behind.
	poll := func(second int) time.Time { return start.Add(time.Duration(second)*time.Second - time.Hour) }
	var p presence
	for _, step := range []struct {
		second int
		newest time.Time
		// absentSince is a second too, or 0 for a worker that is there.
		absentSince int
	}{
		{1, time.Time{}, 1},
		{2, time.Time{}, 1},
		{3, poll(3), 0},
		{64, poll(63), 0},
		{130, poll(63), 0},
		{140, poll(63), 140},
		{150, poll(63), 140},
		{900, time.Time{}, 900},
		{901, poll(901), 0},
	} {
		p.note(step.newest, start.Add(time.Duration(step.second)*time.Second))
		got := 0
		if !p.absentSince.IsZero() {
			got = int(p.absentSince.Sub(start) / time.Second)
		}
		if got != step.absentSince {
			t.Fatalf("at second %d the worker is absent since %d, want %d", step.second, got, step.absentSince)
		}
	}
}
