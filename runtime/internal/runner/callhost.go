package runner

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/core"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/sched"
)

// A callHost is the run as the handler of one live call sees it.
type callHost struct {
	run  *Run
	work *work

	// announcing keeps a second write of the call from starting before the first one's event is on disk.
	announcing     sync.Mutex
	untrackedWrite atomic.Bool
	// idling guards idlers, the number of the call's goroutines that are inside idle.
	idling sync.Mutex
	idlers int
}

var (
	_ effect.RemoteHost     = (*callHost)(nil)
	_ effect.RestrictedHost = (*callHost)(nil)
	_ effect.SendingHost    = (*callHost)(nil)
)

// ask applies an input that begins something new, which a call whose context has ended may not do.
func (h *callHost) ask(input core.Input) core.Reply {
	if err := h.work.ctx.Err(); err != nil {
		return core.Reply{Err: err}
	}
	reply := h.run.apply(input)
	if reply.Err != nil {
		reply.Err = cmp.Or(h.work.ctx.Err(), reply.Err)
	}
	return reply
}

// share is that of the call's owner, so an adopted call counts against the new script's withLimits.
func (h *callHost) share() *sched.Budget {
	return query(h.run, func(s *core.State) *sched.Budget { return workOf(s.Owner(h.work.call)).share })
}

func (h *callHost) Restriction() effect.Restriction {
	return query(h.run, func(s *core.State) effect.Restriction { return s.Owner(h.work.call).Request.Restriction })
}

func (h *callHost) ID() string {
	return fmt.Sprintf("%s-%d", h.run.ID(), query(h.run, func(s *core.State) int { return s.RecordOf(h.work.call).Origin }))
}

func (h *callHost) Read(path, hash string) {
	h.run.locked(func(s *core.State) []core.Action {
		h.run.attempt.inputs.AddFile(path, hash)
		_, actions := s.Apply(time.Now(), core.Depends{Call: h.work.call, On: replay.Observations{Reads: map[string]string{path: hash}}})
		return actions
	})
}

func (h *callHost) Searched(search effect.Search) {
	h.run.locked(func(s *core.State) []core.Action {
		h.run.attempt.inputs.AddSearch(search)
		_, actions := s.Apply(time.Now(), core.Depends{Call: h.work.call, On: replay.Observations{Searches: []effect.Search{search}}})
		return actions
	})
}

func (h *callHost) Unchecked() {
	h.run.apply(core.Depends{Call: h.work.call, On: replay.Observations{Unchecked: true}})
}

func (h *callHost) Unsuccessful() { h.run.apply(core.Unsuccessful{Call: h.work.call}) }

func (h *callHost) Knows(path, hash string) effect.Knowledge {
	return h.run.knows(h.work.call, path, hash)
}

func (r *Run) knows(c *core.Call, path, hash string) effect.Knowledge {
	return query(r, func(s *core.State) effect.Knowledge { return s.Knows(c, path, hash) })
}

func (h *callHost) Sending(input effect.Usage) {
	h.run.apply(core.Sending{Call: h.work.call, Input: input})
	// No later attempt could count a request that the journal has not taken.
	if h.run.log.commit() != nil {
		h.work.cancel()
	}
}

func (h *callHost) Record(step effect.Step) { h.run.apply(core.Stepped{Call: h.work.call, Step: step}) }

func (h *callHost) Sent(request string) { h.run.apply(core.Sent{Call: h.work.call, Text: request}) }

func (h *callHost) Notice(text string) { h.run.apply(core.Noticed{Text: text}) }

func (h *callHost) Wrote(change effect.Change) {
	h.run.apply(core.Wrote{Call: h.work.call, Change: change})
}

func (h *callHost) BeginWrite(ctx context.Context, untracked bool) error {
	r, c := h.run, h.work.call
	h.announcing.Lock()
	defer h.announcing.Unlock()
	// A snapshot finds whatever is changed in a tree.
	untracked = untracked && c.Tree == ""
	reply := core.Reply{Retry: true}
	for reply.Retry {
		if err := r.awaitAdoption(ctx, c); err != nil {
			return err
		}
		reply = h.inTree(func() core.Reply { return h.ask(core.WantsWrite{Call: c, Untracked: untracked}) })
	}
	if reply.Err != nil || !reply.Proceed {
		return reply.Err
	}
	if untracked {
		h.untrackedWrite.Store(true)
		reply = r.scan((*core.State).FilesToScanBeforeWrite, func(changes []effect.Change) core.Input {
			return core.Writing{Call: c, Untracked: true, ByOthers: changes}
		})
	} else {
		reply = r.apply(core.Writing{Call: c})
	}
	return r.sync(max(reply.SyncTo, 1)) // Without an offset, this still finds the journal's error.
}

func (h *callHost) Reserve(ctx context.Context, maxUsage effect.Usage) (func(effect.Usage), error) {
	release, err := h.reserve(ctx, func() effect.Usage { return maxUsage })
	if err != nil {
		return nil, err
	}
	return func(used effect.Usage) {
		h.run.apply(core.Spent{Call: h.work.call, Usage: used})
		release(used)
	}, nil
}

// reserve waits for room under the caps. Releasing it journals nothing.
func (h *callHost) reserve(ctx context.Context, maxUsage func() effect.Usage) (func(used effect.Usage), error) {
	r, c, share := h.run, h.work.call, h.share()
	if maxUsage().Unpriced && r.meter.room(share).Cost > 0 {
		h.Notice(c.Model + " has no price, so the cost cap counts it at the dearest model's rates; add one under [prices] in baton.toml")
	}
	reply := h.ask(core.WantsToPay{Call: c})
	if reply.Err != nil {
		return nil, reply.Err
	}
	release, err := r.meter.reserve(ctx, r.poolMeter, sched.Ticket{Share: share, NewCall: reply.Proceed}, maxUsage)
	if err != nil {
		return nil, err
	}
	if err := r.apply(core.Reserved{Call: c}).Err; err != nil {
		release(effect.Usage{})
		return nil, err
	}
	return release, nil
}

func (h *callHost) Checkpoint() (effect.Usage, effect.Limits, error) {
	r := h.run
	room := r.meter.room(h.share())
	if r.poolMeter != nil {
		room = room.Lower(r.poolMeter.room(nil))
	}
	if budget := r.meter.budget.Load(); budget != nil {
		room = room.Lower(effect.Limits{Cost: budget.Room()})
	}
	return query(r, func(s *core.State) effect.Usage { return s.RecordOf(h.work.call).Spent }), room, r.sync(math.MaxInt64)
}

func (h *callHost) Allow() (effect.Limits, func()) {
	r := h.run
	// Half of the free room stays for the calls' first requests.
	allowance, release := r.meter.allow(r.poolMeter, h.share(), 2*r.latest().plan.Engine.Concurrency)
	return allowance, func() { release(effect.Usage{}) }
}

func (h *callHost) Rejoin() { h.run.apply(core.Rejoined{Call: h.work.call}) }

func (h *callHost) Account(total effect.Usage) {
	r, c := h.run, h.work.call
	r.locked(func(s *core.State) []core.Action {
		counted := s.RecordOf(c).Spent
		if total.Tokens() <= counted.Tokens() {
			return nil
		}
		used := total.Minus(counted)
		r.meter.spend(workOf(s.Owner(c)).share, used)
		if r.poolMeter != nil {
			r.poolMeter.spend(nil, used)
		}
		if budget := r.meter.budget.Load(); budget != nil {
			budget.Spend(used.Cost)
		}
		_, actions := s.Apply(time.Now(), core.Spent{Call: c, Usage: used})
		return actions
	})
}
