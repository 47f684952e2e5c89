package runtime

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/sched"
)

// callHost is a live call as its handler sees it.
type callHost struct{ *liveCall }

// upward changes the live call and its supervisors, under the run's mutex.
func (h *callHost) upward(change func(*liveCall)) {
	h.run.mu.Lock()
	defer h.run.mu.Unlock()
	for f := h.liveCall; f != nil; f = f.parent {
		change(f)
	}
}

func (h *callHost) ID() string { return fmt.Sprintf("%s-%d", h.run.ID(), h.record.Origin) }

func (h *callHost) Read(path, hash string) {
	h.upward(func(f *liveCall) {
		if _, seen := f.reads[path]; seen {
			return
		}
		if f.reads == nil {
			f.reads = map[string]string{}
		}
		f.reads[path] = hash
		if f == h.liveCall && f.run.ledger.HoldsLaterWork(path, hash) {
			f.run.attempt.notice("nothing is rolled back, so " + path + " is read with an earlier attempt's work in it")
		}
		f.run.noteHash(path, hash)
		f.run.inputs.AddFile(path, hash)
	})
}

func (h *callHost) Searched(search effect.Search) {
	key := replay.SearchKey(search)
	h.upward(func(f *liveCall) {
		if !slices.ContainsFunc(f.searches, func(s effect.Search) bool { return replay.SearchKey(s) == key }) {
			f.searches = append(f.searches, search)
			f.run.inputs.AddSearch(search)
		}
	})
}

func (h *callHost) Unchecked() { h.upward(func(f *liveCall) { f.unchecked = true }) }

func (h *callHost) Record(step effect.Step) {
	if step.Kind == "branch" {
		h.upward(func(f *liveCall) { f.branches = append(f.branches, step.Text) })
	}
	h.run.emitLocking(effect.Event{Type: effect.EventStep, Call: h.record.ID, Step: &step})
}

func (h *callHost) Notice(text string) {
	h.run.mu.Lock()
	defer h.run.mu.Unlock()
	h.run.attempt.notice(text)
}

func (h *callHost) Wrote(change effect.Change) {
	h.run.mu.Lock()
	defer h.run.mu.Unlock()
	if h.run.ledger.Known[change.Path] != change.After {
		h.run.noteHash(change.Path, change.Before)
	}
	h.run.noteChanges(h.record.ID, []effect.Change{change})
}

// lockAdopted takes the run's mutex once some attempt wants this live call's result.
func (h *callHost) lockAdopted(ctx context.Context) error {
	for {
		h.run.mu.Lock()
		adopted := h.liveCall.root().detached
		// A reload waits for a call that is writing, so that one cannot wait for the reload.
		if adopted == nil || h.liveCall.root().writing {
			return nil
		}
		h.run.mu.Unlock()
		select {
		case <-adopted:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (h *callHost) BeginWrite(ctx context.Context, blind bool) error {
	r := h.run
	h.announcing.Lock()
	defer h.announcing.Unlock()
	if err := h.lockAdopted(ctx); err != nil {
		return err
	}
	err := h.liveCall.refusal()
	begun := h.announced && (h.untrackedWrite || !blind)
	for f := h.liveCall; f != nil && err == nil; f = f.parent {
		f.writing = true
	}
	r.mu.Unlock()
	if err != nil || begun {
		return err
	}

	event := effect.Event{Type: effect.EventWriting, Call: h.record.ID, Blind: blind}
	var offset int64
	announce := func(byOthers []effect.Change) {
		if blind {
			r.untrackedWrites, event.Reads = append(r.untrackedWrites, h.record.ID), map[string]string{}
		}
		for _, change := range byOthers {
			event.Reads[change.Path] = change.After
		}
		h.announced, h.untrackedWrite = true, h.untrackedWrite || blind
		if !h.liveCall.retriesCommand() {
			r.attempt.invalidateEarlierWork(h.liveCall)
		}
		offset = r.emit(event)
	}
	if blind {
		r.scanFiles(true, announce)
	} else {
		r.mu.Lock()
		announce(nil)
		r.mu.Unlock()
	}
	return r.sync(offset)
}

// retriesCommand reports whether the live call is a command that failed before. If it only fails in the same way
// again, what came after it still stands, so nothing is retired until it has ended.
func (f *liveCall) retriesCommand() bool {
	return f.Class == effect.Task && f.record.Replaced != nil && f.record.Replaced.FailureKind != ""
}

// invalidateEarlierWork retires, at the first live write, what that write makes doubtful. a.run.mu must be held.
func (a *attempt) invalidateEarlierWork(writer *liveCall) {
	if old := writer.record.Replaced; old != nil && old.Wrote && old.Finished == 0 {
		a.notice(fmt.Sprintf("%q was cut off while writing and runs again; part of its work may already be there", writer.Label))
	}
	if a.invalidatedByWrite {
		return
	}
	a.invalidatedByWrite = true
	a.run.retire(a.run.ledger.InvalidatedByWrite(), "a write before it ran again")
	if files := a.run.ledger.LeftOver(); len(files) > 0 {
		a.noticeLeftOver(files)
	}
}

func (h *callHost) Reserve(ctx context.Context, most effect.Usage) (func(effect.Usage), error) {
	r, f := h.run, h.liveCall
	r.mu.Lock()
	err, newCall, budget := f.refusal(), !f.started && f.Class == effect.Agent, f.call.budget
	if most.Unpriced && r.meter.room(budget).Cost > 0 {
		r.attempt.notice(f.Model + " has no price, so the cost cap does not count it; add one under [prices] in baton.toml")
	}
	r.mu.Unlock()
	if err != nil {
		return nil, err
	}
	settle, err := r.meter.reserve(ctx, r.shared, sched.Ticket{Share: budget, NewCall: newCall, MaxUsage: most})
	if err != nil {
		return nil, err
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	// A cap that later calls ran into does not take back the room that this one was given.
	if r.attempt.halted {
		settle(effect.Usage{})
		return nil, r.attempt.stop
	}
	if newCall {
		f.start()
	}
	return func(used effect.Usage) {
		if used != (effect.Usage{}) {
			r.mu.Lock()
			f.usage = f.usage.Plus(used)
			r.emit(effect.Event{Type: effect.EventSpent, Call: f.record.ID, Usage: &used})
			r.mu.Unlock()
		}
		settle(used)
	}, nil
}

func (h *callHost) Delegate(ctx context.Context, made effect.Call) (json.RawMessage, error) {
	r, f := h.run, h.liveCall
	if err := h.lockAdopted(ctx); err != nil {
		return nil, err
	}
	a, supervisor := r.attempt, f.call
	r.mu.Unlock()
	c, err := a.resolve(made)
	if err != nil {
		return nil, err
	}
	c.Key = keyOf("delegated "+c.Op, c.request.Fields)
	c.Parent, c.Phase, c.Site, c.budget = f.record.ID, supervisor.Phase, supervisor.Site, supervisor.budget

	r.mu.Lock()
	hit := a.claim(c, &f.delegations)
	r.mu.Unlock()
	var result effect.Result
	if hit != nil && a.serve(ctx, hit, a.newHashCache()) {
		result = hit.result
		h.inherit(hit.record)
	} else if result, err = h.awaitDelegate(ctx, a, c); err != nil {
		return nil, err
	}
	if result.Failure != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		a.countFailure(c, result.Failure)
		return nil, result.Failure
	}
	return result.Value, nil
}

// inherit makes a supervisor depend on what a reused delegate observed.
func (h *callHost) inherit(delegate *replay.Record) {
	for path, hash := range delegate.Reads {
		h.Read(path, hash)
	}
	for _, search := range delegate.Searches {
		h.Searched(search)
	}
	if delegate.Unchecked {
		h.Unchecked()
	}
	h.run.mu.Lock()
	defer h.run.mu.Unlock()
	h.usage = h.usage.Plus(delegate.Usage)
}

func (h *callHost) awaitDelegate(ctx context.Context, a *attempt, c *call) (result effect.Result, err error) {
	var landed sync.WaitGroup
	landed.Add(1)
	h.run.mu.Lock()
	a.launch(ctx, c, h.liveCall).done = func(r effect.Result, e error) {
		result, err = r, e
		landed.Done()
	}
	h.run.mu.Unlock()

	h.yielding.Lock()
	if h.delegating++; h.delegating == 1 {
		h.run.tasks.yield()
	}
	h.yielding.Unlock()
	landed.Wait()
	h.yielding.Lock()
	defer h.yielding.Unlock()
	if h.delegating--; h.delegating == 0 {
		h.run.tasks.reclaim()
	}
	return result, err
}

// silentHost serves a request that is only being repeated as a check: it may look, and nothing more.
type silentHost struct{}

var errNotHarmless = errors.New("a request marked Repeat cannot write, pay or delegate")

func (silentHost) ID() string                             { return "" }
func (silentHost) Read(string, string)                    {}
func (silentHost) Searched(effect.Search)                 {}
func (silentHost) Unchecked()                             {}
func (silentHost) Wrote(effect.Change)                    {}
func (silentHost) Record(effect.Step)                     {}
func (silentHost) Notice(string)                          {}
func (silentHost) BeginWrite(context.Context, bool) error { return errNotHarmless }
func (silentHost) Reserve(context.Context, effect.Usage) (func(effect.Usage), error) {
	return nil, errNotHarmless
}
func (silentHost) Delegate(context.Context, effect.Call) (json.RawMessage, error) {
	return nil, errNotHarmless
}
