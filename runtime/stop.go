package runtime

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/baton/baton/runtime/effect"
)

// stopFile is named after one attempt, so that a request which comes too late cannot stop the next.
func (h History) stopFile(id string, attempt int) string {
	return filepath.Join(h.dir(id), fmt.Sprint("stop-", attempt))
}

// Stop asks a run's attempt to end as interrupted, whichever process is making it. It does not wait.
func (h History) Stop(id string) error {
	summary := h.Summary(id)
	if summary.Status != effect.Running {
		return fmt.Errorf("run %s is not running; its status is %s", id, summary.Status)
	}
	return os.WriteFile(h.stopFile(id, summary.Attempts), nil, 0o600)
}

// untilStopped returns a context that [History.Stop] ends. Call release when the attempt is over.
func (r *Run) untilStopped(ctx context.Context) (_ context.Context, release func()) {
	if r.journal == nil {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	file := r.history.stopFile(r.ID(), r.Last().Number)
	go func() {
		ticks := time.NewTicker(inboxInterval)
		defer ticks.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticks.C:
				if os.Remove(file) == nil {
					cancel(errors.New("it was asked to stop"))
				}
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}
