package dispatch

import "context"

// A reservation holds, under the caps, what a worker's next request can use. A call that has written goes on
// past its allowance, so the caps are asked each time it reports more usage, and their refusal cancels the call.
type reservation struct {
	// refused receives the error of a cap that is used up.
	refused chan error
	used    chan struct{}
	stop    context.CancelFunc
	stopped chan struct{}
}

// holdReservation takes over a reservation, or makes one if release is nil.
func (c *call) holdReservation(ctx context.Context, release func()) *reservation {
	// The request in flight needs its room until the worker has answered a cancellation too.
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	r := &reservation{refused: make(chan error, 1), used: make(chan struct{}, 1), stop: stop, stopped: make(chan struct{})}
	go func() {
		defer close(r.stopped)
		if release == nil {
			// A refusal is no reason to waste the request that a rejoined worker has in flight.
			release, _ = c.reserve(ctx)
		}
		for {
			select {
			case <-r.used:
			case <-ctx.Done():
			}
			if release != nil {
				release()
			}
			if ctx.Err() != nil {
				return
			}
			var err error
			if release, err = c.reserve(ctx); err != nil {
				r.refused <- err
				return
			}
		}
	}()
	return r
}

// renew asks the caps again.
func (r *reservation) renew() {
	select {
	case r.used <- struct{}{}:
	default:
	}
}

func (r *reservation) release() {
	r.stop()
	<-r.stopped
}
