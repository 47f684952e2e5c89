package core

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// Delay returns how long a timer has yet to wait when it starts.
func (c *Call) Delay() time.Duration {
	var delay effect.Duration
	_ = json.Unmarshal(c.Request.Fields["delay"], &delay) // Its handler has read it.
	return time.Duration(delay) - c.waited
}

// resumeTimers lets the timers that were cut off go on from their first start, if nothing else is to run. Beside other
// work they start over, since they may be its time limit. Time moves on only as far as the first of them, so that they
// still end in order.
func (s *State) resumeTimers() {
	a := s.attempt
	wasCutOff := func(c *Call) bool {
		return c.Op == replay.TimerOp && c.status == Pending && c.Own != nil && c.Own.Finished == 0
	}
	isWork := func(c *Call) bool { return c.Op != replay.TimerOp && c.Op != replay.AskOp }
	if !slices.ContainsFunc(a.toStart, wasCutOff) || slices.ContainsFunc(a.toStart, isWork) || len(a.lookups)+s.queued > 0 {
		return
	}
	for _, l := range s.live {
		if isWork(l.owner) {
			return
		}
	}
	timers := slices.DeleteFunc(slices.Clone(a.toStart), func(c *Call) bool { return !wasCutOff(c) })
	now := s.now.UnixMilli()
	for _, c := range timers {
		now = min(now, c.Own.Time+c.Delay().Milliseconds())
	}
	for _, c := range timers {
		c.waited = time.Duration(max(0, now-c.Own.Time)) * time.Millisecond
	}
}
