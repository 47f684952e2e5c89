package runtime

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/vm"
)

// adopt hands a call the live call that an earlier attempt started for it, if there is one. a.run.mu must be held.
func (a *attempt) adopt(c *call) bool {
	if c.claimed == nil {
		return false
	}
	f := a.run.liveCalls[c.claimed.ID]
	if f == nil || f.detached == nil || f.ctx.Err() != nil {
		return false
	}
	close(f.detached)
	f.detached, f.call, c.liveCall = nil, c, f
	a.run.emit(effect.Event{Type: effect.EventAdopted, Call: f.record.ID, CallInfo: c.CallInfo})
	return true
}

// orphanLiveCalls leaves the live calls for the next attempt to adopt.
func (r *Run) orphanLiveCalls() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, f := range r.liveCalls {
		if f.parent == nil && f.detached == nil {
			f.detached, f.inherited = make(chan struct{}), true
		}
	}
}

// sweepOrphans cancels the live calls that the attempt has not asked for, once it has got as far as it can
// without slow work. One that followed a call which is running again gets until those first live calls have
// been handled, unless it holds a slot that they need.
func (a *attempt) sweepOrphans() {
	a.run.mu.Lock()
	defer a.run.mu.Unlock()
	if a.sweptOrphans || len(a.ready) > 0 {
		return
	}
	firstLive := false
	gate := cmp.Or(a.firstLiveCallsEndID, a.run.ledger.NextID())
	for _, f := range a.run.liveCalls {
		if f.isBrief() {
			return
		}
		firstLive = firstLive || f.parent == nil && !f.inherited && f.Op != vm.TimerOp && f.record.ID < gate
	}
	a.firstLiveCallsEndID, a.sweptOrphans = gate, !firstLive || len(a.run.liveCalls) > a.engine.config.Concurrency
	for _, f := range a.run.liveCalls {
		if f.detached != nil && (a.sweptOrphans || a.run.ledger.Passed(f.record.After)) {
			f.cancel()
		}
	}
}

func (f *liveCall) isBrief() bool {
	var delay effect.Duration
	if f.Op == vm.TimerOp && json.Unmarshal(f.call.request.Fields["delay"], &delay) == nil {
		return time.Duration(delay) <= time.Second
	}
	return f.Class == effect.File
}
