package provider

import (
	"errors"
	"time"

	"github.com/baton/baton/bindings/internal/retry"
	"github.com/baton/baton/runtime/effect"
)

// An Outage says that a model is unavailable, out of quota or unknown to its server, so that another may take
// over. Err is the [effect.Failure] or [effect.Stop] for a call that has no other.
type Outage struct{ Err error }

func (o *Outage) Error() string { return o.Err.Error() }

func (o *Outage) Unwrap() error { return o.Err }

func (m *Model) newTries(call Call, keyHint string) retry.Call {
	return retry.Call{Gate: &m.gate, Model: m.name, KeyHint: keyHint, HasFallback: call.HasFallback}
}

// newBatchTries has a gate of its own. The model's would let only a few requests into a batch after any rate limit.
func (m *Model) newBatchTries(call Call) retry.Call {
	tries := m.newTries(call, m.keyHint)
	tries.Gate = &retry.Gate{}
	return tries
}

// markOutage takes an error with which the gate ends a call.
func (m *Model) markOutage(err error) error {
	const skipFor = time.Minute
	failure, _ := errors.AsType[*effect.Failure](err)
	stop, _ := errors.AsType[*effect.Stop](err)
	if (failure == nil || failure.Kind != effect.KindUnavailable) && (stop == nil || stop.Kind == effect.KindAuth) {
		return err
	}
	m.update(func(s *modelState) { s.skipUntil = time.Now().Add(skipFor) })
	return &Outage{err}
}

// RecentlyOut reports whether another call has just met an [Outage] of this model.
func (m *Model) RecentlyOut() bool { return time.Now().Before(m.known().skipUntil) }
