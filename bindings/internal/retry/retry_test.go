package retry_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/bindings/internal/retry"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

// These tests run on synctest's clock, so their times are exact and take none.

// call retries a request through the gate until it ends.
func call(ctx context.Context, gate *retry.Gate, request func() *llm.Error) error {
	tries := retry.Call{Gate: gate}
	for {
		if err := gate.Enter(ctx); err != nil {
			return err
		}
		if err := gate.Stopped(); err != nil {
			gate.Leave()
			return err
		}
		refusal := request()
		if refusal == nil {
			tries.Succeeded()
			return nil
		}
		wait, err := tries.Failed(refusal)
		if err != nil {
			return err
		}
		time.Sleep(wait)
	}
}

// A provider takes a second for each request, and refuses those beyond its capacity.
type provider struct {
	mu                              sync.Mutex
	capacity, active, peak, refused int
	retryAfter                      *time.Duration
}

func (p *provider) request() *llm.Error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.active >= p.capacity {
		p.refused++
		return &llm.Error{Cause: llm.Throttled, RetryAfter: p.retryAfter}
	}
	p.active++
	p.peak = max(p.peak, p.active)
	p.mu.Unlock()
	time.Sleep(time.Second)
	p.mu.Lock()
	p.active--
	return nil
}

func (p *provider) serve(t *testing.T, gate *retry.Gate, workers, callsEach int) error {
	errs := make([]error, workers)
	var group sync.WaitGroup
	for i := range workers {
		group.Go(func() {
			for range callsEach {
				errs[i] = errors.Join(errs[i], call(t.Context(), gate, p.request))
			}
		})
	}
	group.Wait()
	return errors.Join(errs...)
}

func TestConcurrencyFallsThenRecovers(t *testing.T) {
	for _, retryAfter := range []*time.Duration{nil, new(time.Duration(0)), new(2 * time.Second)} {
		for _, capacity := range []int{1, 3} {
			synctest.Test(t, func(t *testing.T) {
				var gate retry.Gate
				p := provider{capacity: capacity, retryAfter: retryAfter}
				// That is about one refusal for each request, with room for the jitter of the waits.
				if err := p.serve(t, &gate, 16, 20); err != nil || p.refused > 400 {
					t.Errorf("%d at once: %d of 320 were refused: %v", capacity, p.refused, err)
				}
				p.capacity = 16
				if err := p.serve(t, &gate, 16, 20); err != nil || p.peak != 16 {
					t.Errorf("concurrency came back to %d: %v", p.peak, err)
				}
			})
		}
	}
}

func TestRetryAfterHoldsEveryCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var gate retry.Gate
		start, first := time.Now(), retry.Call{Gate: &gate}
		_ = gate.Enter(t.Context())
		wait, _ := first.Failed(&llm.Error{Cause: llm.Throttled, RetryAfter: new(time.Minute)})

		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := gate.Enter(impatient); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a cancelled wait gave %v", err)
		}
		if err := gate.Enter(t.Context()); err != nil || wait != time.Minute || time.Since(start) != time.Minute {
			t.Errorf("told to wait %s; another call entered after %s: %v", wait, time.Since(start), err)
		}
	})
}

func TestAProviderThatLetsNothingThroughStopsTheRun(t *testing.T) {
	for _, retryAfter := range []*time.Duration{nil, new(10 * time.Second)} {
		synctest.Test(t, func(t *testing.T) {
			var gate retry.Gate
			start, p := time.Now(), provider{retryAfter: retryAfter}
			stop, ok := errors.AsType[*effect.Stop](p.serve(t, &gate, 16, 1))
			if !ok || stop.Kind != effect.KindUnavailable || time.Since(start) > 3*time.Minute {
				t.Errorf("got %v after %s", stop, time.Since(start))
			}
		})
	}
}

func TestTriesOutlastALimitForTheMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var gate retry.Gate
		start := time.Now()
		err := call(t.Context(), &gate, func() *llm.Error {
			if time.Since(start) <= time.Minute {
				return &llm.Error{Cause: llm.Throttled}
			}
			return nil
		})
		if err != nil {
			t.Errorf("it gave up after %s: %v", time.Since(start), err)
		}
	})
}
