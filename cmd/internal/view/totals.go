package view

import (
	"cmp"
	"time"
)

// Elapsed is how long a call that has ended took.
func (c *Call) Elapsed() time.Duration {
	return time.Duration(max(0, c.FinishedAt-cmp.Or(c.StartedAt, c.QueuedAt))) * time.Millisecond
}

// Elapsed is the time from the start of the attempt to its latest event.
func (r *Run) Elapsed() time.Duration {
	return time.Duration(r.UpdatedAt-r.StartedAt) * time.Millisecond
}
