package worker

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/baton/baton/cmd/internal/remote/protocol"
)

// renewalPatience is how long a call whose activity is gone is kept, with all that it has cost, for the run to ask for.
const renewalPatience = 6 * protocol.BeatTimeout

var errLapsed = errors.New("its activity is gone, and the run has not asked for the call again")

// A lease is the activity through which a call reports. An overloaded server times out the activities of living
// workers too. The lease has then lapsed, until the run sends a [protocol.RenewActivity] to take its place.
type lease struct {
	// cancelCall is called if a lapse lasts too long.
	cancelCall func()

	mu sync.Mutex
	// token is nil once the lease has lapsed.
	token []byte
	// settled is closed when a lapse ends, by a renewal or by running out of time. It is nil outside a lapse.
	settled chan struct{}
}

// current returns the activity's token. During a lapse, it waits for the end of that.
func (l *lease) current(ctx context.Context) ([]byte, error) {
	for {
		l.mu.Lock()
		token, settled := l.token, l.settled
		l.mu.Unlock()
		if token != nil {
			return token, nil
		} else if settled == nil {
			return nil, errLapsed
		}
		select {
		case <-settled:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// lapse notes that the server does not know a token. It does nothing if the lease has been renewed since.
func (l *lease) lapse(token []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !bytes.Equal(token, l.token) {
		return
	}
	settled := make(chan struct{})
	l.token, l.settled = nil, settled
	time.AfterFunc(renewalPatience, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.settled == settled {
			l.cancelCall()
			l.settled = nil
			close(settled)
		}
	})
}

// renew reports false if it comes too late.
func (l *lease) renew(token []byte) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.settled != nil {
		close(l.settled)
	} else if l.token == nil {
		return false
	}
	l.token, l.settled = token, nil
	return true
}

// renew is the [protocol.RenewActivity]. The call that has its ID completes it.
func (w *worker) renew(ctx context.Context) error {
	info := activity.GetInfo(ctx)
	if held, ok := w.leases.Load(info.ActivityID); ok && held.(*lease).renew(info.TaskToken) {
		return activity.ErrResultPending
	}
	return errors.New("this worker does not have the call")
}
