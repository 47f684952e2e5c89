package provider

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/bindings/internal/models"
)

// These tests run on synctest's clock, so their times are exact and take none.

const stall = 5 * time.Minute

// oneAtATime has a server answer forty requests in turn, 30 s each, and returns how many were given up.
func oneAtATime(t *testing.T, m *Model) (failed int) {
	var mu sync.Mutex
	var group sync.WaitGroup
	for i := range 40 {
		group.Go(func() {
			ctx, alive, stop := m.watchSilence(t.Context(), stall)
			defer stop()
			select {
			case <-time.After(time.Duration(i+1) * 30 * time.Second):
				alive()
			case <-ctx.Done():
				mu.Lock()
				defer mu.Unlock()
				failed++
			}
		})
	}
	group.Wait()
	return failed
}

func TestWaitingInAServersQueueIsNotSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if failed := oneAtATime(t, &Model{shared: &shared{}}); failed != 0 {
			t.Errorf("%d requests to a local server were given up", failed)
		}
		hosted := models.Model{Provider: models.Provider{Official: true, Server: models.Server{Hosted: true}}}
		if failed := oneAtATime(t, &Model{Model: hosted, shared: &shared{}}); failed < 30 {
			t.Errorf("only %d requests to a server with no queue were given up", failed)
		}
	})
}

func TestARequestThatLaterOnesPassIsStalled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, began := &Model{shared: &shared{}}, time.Now()
		hung, _, stop := m.watchSilence(t.Context(), stall)
		defer stop()
		for hung.Err() == nil && time.Since(began) < time.Hour {
			time.Sleep(10 * time.Second)
			_, alive, stop := m.watchSilence(t.Context(), stall)
			alive()
			stop()
		}
		if waited := time.Since(began); waited > stall+10*time.Second {
			t.Errorf("it was given up after %s: %v", waited, context.Cause(hung))
		}
	})
}
