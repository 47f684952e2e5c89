package dispatch

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"

	"github.com/baton/baton/cmd/internal/remote/protocol"
	"github.com/baton/baton/runtime/effect"
)

// pollLifetime is longer than the minute that one poll lasts. Temporal goes on listing a dead worker for five.
const pollLifetime = 75 * time.Second

// presence is what the queued calls know between them of whether there is a worker.
type presence struct {
	mu      sync.Mutex
	checked time.Time
	// lastPoll is by the server's clock, so only a change in it means anything; polled is when one was seen.
	lastPoll, polled time.Time
	// absentSince is zero while there is a worker.
	absentSince time.Time
}

// note takes the time of the newest poll that the server lists, which is zero if it lists none.
func (p *presence) note(newest, now time.Time) {
	if !newest.Equal(p.lastPoll) {
		p.lastPoll, p.polled = newest, now
	}
	// An absence that nobody has watched may have been broken.
	unwatched := now.Sub(p.checked) > pollLifetime
	if p.checked = now; !newest.IsZero() && now.Sub(p.polled) < pollLifetime {
		p.absentSince = time.Time{}
	} else if p.absentSince.IsZero() || unwatched {
		p.absentSince = now
	}
}

// checkWorkers says so if a queued call has no worker to wait for, and in time stops the run.
func (c *call) checkWorkers(ctx context.Context) error {
	p := &c.presence
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.checked) > protocol.BeatInterval/2 {
		if newest, err := c.newestPoll(ctx); err == nil {
			p.note(newest, time.Now())
		}
	}
	if p.absentSince.IsZero() {
		return nil
	}
	advice := fmt.Sprintf("no worker is polling the task queue %q at %s; start one with `baton-temporal worker` and the same --temporal, --namespace and --task-queue",
		c.config.TaskQueue, c.config.Address)
	if wait := c.config.WorkerWait; wait > 0 && time.Since(p.absentSince) >= wait {
		return effect.Stopf(effect.KindUnavailable, "%s, then resume", advice)
	}
	c.host.Notice(advice)
	return nil
}

func (c *call) newestPoll(ctx context.Context) (newest time.Time, err error) {
	ctx, cancel := context.WithTimeout(ctx, cancelPatience)
	defer cancel()
	queue, err := c.client.DescribeTaskQueue(ctx, protocol.PresenceQueue(c.config.TaskQueue), enums.TASK_QUEUE_TYPE_ACTIVITY)
	for _, poller := range queue.GetPollers() {
		if polled := poller.GetLastAccessTime().AsTime(); polled.After(newest) {
			newest = polled
		}
	}
	return newest, err
}
