package runtime

import (
	"context"
	"errors"
	"time"
)

// untilStopped returns a context that [History.Stop] ends. Call release when the attempt is over.
func (r *Run) untilStopped(ctx context.Context) (_ context.Context, release func()) {
	if r.journal == nil {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	attempt := r.Last().Number
	go func() {
		ticks := time.NewTicker(inboxInterval)
		defer ticks.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticks.C:
				if r.history.TakeStop(r.ID(), attempt) {
					cancel(errors.New("it was asked to stop"))
				}
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}
