// Package retry paces the requests that a run sends to one model, and decides when to give up.
package retry

import (
	"container/list"
	"context"
	"sync"
	"time"
)

// A Gate admits requests to one model. It has no limit until the provider pushes back. Then it lets
// through only as many as were getting through, and more again once things have been quiet.
// The zero value is ready to use.
type Gate struct {
	mu     sync.Mutex
	active int
	// limit is 0 while there is none.
	limit   int
	waiting list.List // of chan struct{}
	// Nothing is admitted before pausedUntil, and the limit does not rise before quietUntil.
	pausedUntil, quietUntil time.Time
	// successes counts the requests that got a reply, and sinceRise those since the limit last changed.
	successes, sinceRise int
	// pauses and exhausted count pauses, and calls that ran out of retries, since the last success.
	pauses, exhausted int
	stop              error
}

// Enter waits for a turn. After it succeeds, call one of [Gate.Leave], [Call.Succeeded] and [Call.Failed].
func (g *Gate) Enter(ctx context.Context) error {
	g.mu.Lock()
	if g.waiting.Len() == 0 && g.hasRoom() {
		g.active++
		g.mu.Unlock()
		return nil
	}
	admitted := make(chan struct{})
	place := g.waiting.PushBack(admitted)
	g.mu.Unlock()

	select {
	case <-admitted:
		return nil
	case <-ctx.Done():
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	select {
	case <-admitted:
		g.release()
	default:
		g.waiting.Remove(place)
	}
	return context.Cause(ctx)
}

// Leave gives up a turn whose request says nothing about the provider's health.
func (g *Gate) Leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.release()
}

// Stopped returns the reason why nothing more may be sent, or nil. Check it just before sending.
func (g *Gate) Stopped() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.stop
}

// hasRoom is also true once stopped, so that every waiter goes on to learn of the stop.
func (g *Gate) hasRoom() bool {
	return g.stop != nil || (g.limit == 0 || g.active < g.limit) && !time.Now().Before(g.pausedUntil)
}

func (g *Gate) release() {
	g.active--
	g.admit()
}

func (g *Gate) admit() {
	for g.waiting.Len() > 0 && g.hasRoom() {
		g.active++
		close(g.waiting.Remove(g.waiting.Front()).(chan struct{}))
	}
}

// recover notes a success, and raises the limit by about a quarter for each full round of them.
func (g *Gate) recover() {
	g.successes++
	g.pauses, g.exhausted = 0, 0
	if g.limit == 0 || time.Now().Before(g.quietUntil) {
		return
	}
	if g.sinceRise++; g.sinceRise >= min(g.limit, 4) {
		g.limit, g.sinceRise = g.limit+1, 0
	}
}

// throttle lowers the limit below the load at which a request was refused, and pauses for as long as the
// provider asked.
func (g *Gate) throttle(pause time.Duration) {
	if g.limit == 0 || g.limit >= g.active {
		g.limit = max(1, g.active-1)
	}
	now := time.Now()
	// Each probe for more room may cost a pause, so a few pauses' worth of work comes first.
	g.quietUntil, g.sinceRise = now.Add(max(time.Second, 4*pause)), 0
	if until := now.Add(pause); pause > 0 && until.After(g.pausedUntil) {
		if !now.Before(g.pausedUntil) {
			g.pauses++
		}
		g.pausedUntil = until
		time.AfterFunc(pause, func() {
			g.mu.Lock()
			defer g.mu.Unlock()
			g.admit()
		})
	}
}
