package runner

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/core"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/sched"
	"github.com/baton/baton/runtime/internal/store"
)

// end decides the attempt's status, winds down its calls and journals the outcome.
func (a *attempt) end(ctx context.Context) effect.Outcome {
	a.person.dismiss()
	ended := a.ending(ctx)
	a.windDown(ctx, ended.Status)
	a.run.batches.stop()
	a.leaveTrees(ctx, &ended)
	if ended.Status == effect.Done {
		a.run.batches.cancelUnwanted(ctx)
	}
	if ended.Problem != nil && ended.Problem.Kind == effect.KindLimit {
		a.explainCap(ended.Problem)
	}
	if ended.Problem != nil && !ended.Problem.RetryAt.IsZero() {
		a.spaceRetries(ended.Problem)
	}
	a.rehashSearches(ctx, func(effect.Search) bool { return false })
	a.cache.close(ctx)
	if find := a.plan.Engine.Globals.FindWaste; find != nil {
		ended.Waste = find(ctx, query(a.run, (*core.State).FanOuts))
	}
	return a.run.journalOutcome(ended)
}

// explainCap suggests a cap that is enough for what is left, now that the calls in flight have ended. If they met
// another reason to stop, it gives that instead.
func (a *attempt) explainCap(problem *effect.Problem) {
	if stop := query(a.run, (*core.State).Progress).Stop; stop != nil && stop.Kind != effect.KindLimit {
		*problem = *stop.Problem()
		return
	}
	var left sched.Remaining
	a.run.locked(func(s *core.State) []core.Action {
		left.Calls, left.Usage = s.Remaining()
		return nil
	})
	a.run.meter.use(func(rules *sched.Meter) { problem.Message = rules.Advise(problem.Message, left) })
}

// spaceRetries puts off the next attempt for longer after each that got nothing through, up to about an hour. Some
// providers state a wait of seconds for a limit that lasts all day.
func (a *attempt) spaceRetries(problem *effect.Problem) {
	const mostDoublings = 12
	last := a.run.Last()
	least := time.Second
	if query(a.run, func(s *core.State) effect.Usage { return s.Ledger().Spent }).Tokens() == last.Spent.Tokens() {
		least <<= min(last.Number-1, mostDoublings)
	}
	if earliest := time.Now().Add(least); problem.RetryAt.Before(earliest) {
		problem.RetryAt = earliest
	}
	problem.RetryAt = problem.RetryAt.UTC().Truncate(time.Millisecond)
}

func (r *Run) journalOutcome(ended core.Ended) effect.Outcome {
	ended.Run = r.StoredID()
	r.keepJournal()
	err := r.sync(max(r.apply(ended).SyncTo, 1)) // Without an offset, this still finds the journal's error.
	outcome := query(r, (*core.State).Outcome)
	if err != nil {
		outcome.Status, outcome.Error = effect.Stopped, &effect.Problem{Kind: effect.KindStorage, Message: err.Error()}
		// The journal may lack a question, which could then take no answer. A resume asks again.
		outcome.Questions = []effect.Question{}
	} else if r.log.journal != nil {
		r.runs.SaveSummary(store.SummaryOf(r.header, r.Last(), outcome))
	}
	return outcome
}

func (a *attempt) ending(ctx context.Context) core.Ended {
	progress := query(a.run, (*core.State).Progress)
	stop := progress.Stop
	if ctx.Err() != nil && stop == nil && (!a.complete() || progress.WritesToRedo) {
		cause := context.Cause(ctx)
		if errors.Is(cause, ErrReload) {
			return core.Ended{Status: effect.Interrupted, Problem: &effect.Problem{Kind: replay.KindReload, Message: cause.Error()}}
		}
		if !errors.As(cause, &stop) {
			return core.Ended{Status: effect.Interrupted, Problem: &effect.Problem{Kind: "interrupted", Message: cause.Error()}}
		}
	}
	if stop != nil {
		problem := stop.Problem()
		if a.machine.Failed() {
			// Show where a time limit caught the script computing.
			at := a.machine.Finish().Problem
			problem.Position, problem.Source = at.Position, at.Source
		}
		if stop.Kind == effect.KindConfig && !progress.Worked {
			return core.Ended{Status: effect.Invalid, Problem: problem}
		}
		return core.Ended{Status: effect.Stopped, Problem: problem}
	}
	if progress.Asking && !a.machine.Failed() && !a.complete() {
		return core.Ended{Status: effect.Waiting}
	}
	script := a.machine.Finish()
	ended := core.Ended{Status: effect.Done, Result: script.Result, Problem: script.Problem}
	if script.Problem != nil {
		ended.Status = effect.Failed
	} else if progress.Absorbed {
		ended.Status = effect.Incomplete
	}
	return ended
}

// windDown ends the live calls, or at a reload leaves them running. An interrupt or a reload can still come while
// the calls of a failed attempt are finishing.
func (a *attempt) windDown(ctx context.Context, status effect.Status) {
	r := a.run
	var cancelled core.CancelledAll
	if status == effect.Done || status == effect.Incomplete {
		for _, open := range a.open {
			if open.timer == nil {
				cancelled.Abandoned++
			}
		}
	} else {
		if ctx.Err() == nil {
			r.apply(core.Draining{})
			r.awaitState(ctx.Done(), (*core.State).Idle)
		}
		if errors.Is(context.Cause(ctx), ErrReload) {
			r.apply(core.Reloaded{})
			r.awaitState(nil, (*core.State).ReadyForReload)
			return
		}
	}
	r.apply(cancelled)
	r.awaitState(nil, (*core.State).Idle)
}
