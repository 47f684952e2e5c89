package runner

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/core"
	"github.com/baton/baton/runtime/internal/replay"
)

// Requests are submitted once the run has nothing else to do, so that all that is ready goes together. While other
// work goes on, they are submitted after longestLull without a new one, and after longestGathering in any case.
const (
	gatherTick       = 50 * time.Millisecond
	longestLull      = 5 * time.Second
	longestGathering = time.Minute
)

// gathering is the part of [batches] that decides when requests are submitted, and which go together.
type gathering struct {
	gathered []*batchRequest
	// unsettled give back the room of requests that have ended.
	unsettled []func()
	// changes rises with each of those, and ticking says that a goroutine is watching them.
	changes int
	ticking bool
	// mostOpen limits the requests in open batches, once a provider has said that it has no room for more.
	mostOpen   map[effect.BatchTarget]int
	toldOfCaps bool
}

func (b *batches) gather(request *batchRequest) {
	b.gathered = append(b.gathered, request)
	b.noteChange()
}

func (b *batches) noteChange() {
	if b.changes++; !b.ticking && b.ctx != nil && b.ctx.Err() == nil {
		b.ticking = true
		ctx := b.ctx
		b.goroutines.Go(func() { b.submitWhenReady(ctx) })
	}
}

func (b *batches) submitWhenReady(ctx context.Context) {
	// A call that the caps have just let through has no slot, so one quiet moment proves nothing.
	const enoughQuietTicks = 3
	began, changed, changes, quietTicks := time.Now(), time.Now(), 0, 0
	for ticking := true; ticking && sleep(ctx, gatherTick) == nil; {
		b.use(func(s *core.State) {
			if quietTicks++; changes != b.changes {
				changed, changes, quietTicks = time.Now(), b.changes, 0
			} else if !s.ScriptWaits() || b.collecting+b.waking > 0 || b.run.tasks.busy() || b.run.files.busy() {
				quietTicks = 0
			}
			switch {
			case ctx.Err() != nil || quietTicks < enoughQuietTicks && time.Since(changed) < longestLull && time.Since(began) < longestGathering:
			// Room comes free only now, when the next turns of the same calls are waiting for it. Earlier, new calls
			// would take it, and a cap would leave every call half done.
			case len(b.unsettled) > 0:
				b.settle()
				quietTicks = 0
			default:
				b.submitGathered(s)
				b.ticking, ticking = false, false
			}
		})
	}
}

func (b *batches) settle() {
	for _, release := range b.unsettled {
		release()
	}
	b.unsettled = nil
}

// submitGathered keeps back only the requests for which their provider has no room.
func (b *batches) submitGathered(s *core.State) {
	var targets []effect.BatchTarget
	byTarget := map[effect.BatchTarget][]*batchRequest{}
	for _, request := range b.gathered {
		if !request.awaited {
			continue
		}
		if byTarget[request.BatchTarget] == nil {
			targets = append(targets, request.BatchTarget)
		}
		byTarget[request.BatchTarget] = append(byTarget[request.BatchTarget], request)
	}
	if b.gathered = nil; len(targets) > 0 && b.reserving.Load() > 0 && !b.toldOfCaps {
		b.toldOfCaps = true
		b.run.applyLocked(s, core.Noticed{Text: "a cap makes this batch smaller, and the other requests wait for later ones. " +
			"Each reserves its whole output limit, so a lower maxTokens on the calls lets more go together"})
	}
	for _, target := range targets {
		requests, room := byTarget[target], math.MaxInt
		if most, limited := b.mostOpen[target]; limited {
			room = max(most-openRequests(s, target), 0)
		}
		room = min(room, len(requests))
		b.gathered = append(b.gathered, requests[room:]...)
		for requests = requests[:room]; len(requests) > 0; {
			count := fitting(requests)
			b.submit(s, requests[:count])
			requests = requests[count:]
		}
	}
}

func openRequests(s *core.State, target effect.BatchTarget) (count int) {
	for _, batch := range s.OpenBatches() {
		if batch.BatchTarget == target {
			count += batch.Requests
		}
	}
	return count
}

// fitting returns how many of the first requests fit in one batch. The provider judges one that does not fit alone.
func fitting(requests []*batchRequest) int {
	size := 0
	for i, request := range requests {
		if size += len(request.Body); i > 0 && (i >= request.MaxRequests || size > request.MaxBytes) {
			return i
		}
	}
	return len(requests)
}

func (b *batches) submit(s *core.State, requests []*batchRequest) {
	batch := effect.Batch{
		Number: len(s.Batches()) + 1, Name: fmt.Sprintf("baton-%s-%s", b.run.ID(), rand.Text()[:8]), BatchTarget: requests[0].BatchTarget,
		State: effect.BatchSubmitting, SubmittedAt: time.Now().UnixMilli(), Requests: len(requests),
	}
	members, bodies := make([]*replay.BatchRequest, len(requests)), make([][]byte, len(requests))
	for i, request := range requests {
		members[i], bodies[i], batch.Bytes = request.record, request.Body, batch.Bytes+len(request.Body)
	}
	b.run.applyLocked(s, core.BatchChanged{Batch: batch, Members: members})
	b.follow(s.Batches()[batch.Number-1], bodies)
}

// adjustRoom lowers the number of requests that may be open after a provider had no room for a batch, and raises
// it after a batch that went through. It reports whether a lower number may help.
func (b *batches) adjustRoom(s *core.State, batch effect.Batch, full bool) (lowered bool) {
	most, limited := b.mostOpen[batch.BatchTarget]
	others := openRequests(s, batch.BatchTarget)
	switch {
	case full && others+batch.Requests > 1:
		if b.mostOpen == nil {
			b.mostOpen = map[effect.BatchTarget]int{}
		}
		b.mostOpen[batch.BatchTarget] = max(others, batch.Requests/2)
		b.run.applyLocked(s, core.Noticed{Text: batch.Model + " has no room for so many batched requests at once, so they go in smaller batches"})
		return true
	case limited && !full:
		b.mostOpen[batch.BatchTarget] = most + most/4 + 1
	}
	return false
}

func sleep(ctx context.Context, wait time.Duration) error {
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
