package runtime

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/store"
	"github.com/baton/baton/runtime/internal/vm"
)

// end decides the attempt's status, winds down its calls and records the outcome.
func (a *attempt) end(ctx context.Context) effect.Outcome {
	a.openQuestions.close()
	if ctx.Err() == nil && a.complete() {
		a.restoreWrites(ctx)
	}
	status, result, problem := a.judge(ctx)
	a.windDown(ctx, status)
	if ctx.Err() == nil {
		a.run.rehashSearches(ctx)
	}
	if a.earlier != nil {
		_ = a.earlier.journal.Close()
	}

	a.run.mu.Lock()
	if files := a.run.ledger.LeftOver(); len(files) > 0 && (status == effect.Done || status == effect.Incomplete) {
		a.noticeLeftOver(files)
	}
	if files := slices.Compact(slices.Sorted(slices.Values(a.changedDuringCommand))); len(files) > 0 {
		a.notice("what changed in " + listFiles(files) + " during a command is taken as its work; if it was yours, resume with --redo and the label of what read it")
	}
	outcome := a.outcome
	outcome.Status, outcome.Result, outcome.Error, outcome.Usage = status, result, problem, a.run.ledger.Spent.Bill()
	outcome.Questions = append(outcome.Questions, a.openQuestions.questions()...)
	outcome = *blankStruct(&outcome, a.engine.config.Secrets)
	offset := a.run.emit(effect.Event{Type: effect.EventEnd, Outcome: &outcome})
	a.run.mu.Unlock()

	if err := a.run.sync(offset); err != nil {
		outcome.Status, outcome.Error = effect.Stopped, &effect.Problem{Kind: effect.KindStorage, Message: err.Error()}
	} else if a.run.journal != nil {
		a.run.history.SaveSummary(store.SummaryOf(a.run.header, a.run.Last(), outcome))
	}
	return outcome
}

func (a *attempt) judge(ctx context.Context) (effect.Status, []byte, *effect.Problem) {
	a.run.mu.Lock()
	stop, paid := a.stop, a.outcome.Calls.Live > 0 || a.invalidatedByWrite
	a.run.mu.Unlock()
	if ctx.Err() != nil && stop == nil && !a.complete() {
		cause := context.Cause(ctx)
		if errors.Is(cause, ErrReload) {
			return effect.Interrupted, nil, &effect.Problem{Kind: replay.KindReload, Message: cause.Error()}
		}
		if !errors.As(cause, &stop) {
			return effect.Interrupted, nil, &effect.Problem{Kind: "interrupted", Message: cause.Error()}
		}
	}
	if stop != nil {
		problem := &effect.Problem{Kind: stop.Kind, Message: stop.Message}
		if a.machine.Failed() {
			// Show where a time limit caught the script computing.
			at := a.machine.Finish().Problem
			problem.Position, problem.Source = at.Position, at.Source
		}
		if stop.Kind == effect.KindConfig && !paid {
			return effect.Invalid, nil, problem
		}
		return effect.Stopped, nil, problem
	}
	if len(a.openQuestions.waiting) > 0 && !a.machine.Failed() && !a.complete() {
		return effect.Waiting, nil, nil
	}
	a.openQuestions.waiting = nil
	switch ending := a.machine.Finish(); {
	case ending.Problem != nil:
		return effect.Failed, ending.Result, ending.Problem
	case a.absorbed:
		return effect.Incomplete, ending.Result, nil
	default:
		return effect.Done, ending.Result, nil
	}
}

// windDown ends the calls in flight. After a failure or a stop, those already being paid for may finish,
// so that a resume finds them; at a reload they stay in flight.
func (a *attempt) windDown(ctx context.Context, status effect.Status) {
	all := func(*liveCall) bool { return true }
	worthKeeping := func(f *liveCall) bool { return f.root().writing || f.root().started && f.Class == effect.Agent }
	succeeded := status == effect.Done || status == effect.Incomplete

	if !succeeded && ctx.Err() == nil {
		a.run.cancelLiveCalls(func(f *liveCall) bool { return !worthKeeping(f) })
		a.noticeLiveCalls(worthKeeping, "waiting for %s in flight; a resume reuses what finishes")
		a.run.awaitLiveCalls(ctx.Done(), all)
	}
	if errors.Is(context.Cause(ctx), ErrReload) && !succeeded {
		a.run.cancelLiveCalls(func(f *liveCall) bool { return !worthKeeping(f) })
		a.run.orphanLiveCalls()
		a.noticeLiveCalls(func(f *liveCall) bool { return f.writing }, "waiting for %s to finish writing")
		a.run.awaitLiveCalls(nil, func(f *liveCall) bool { return f.writing || f.ctx.Err() != nil })
		return
	}
	if succeeded {
		a.noticeAbandoned()
	}
	a.run.cancelLiveCalls(all)
	a.run.awaitLiveCalls(nil, all)
}

func (a *attempt) noticeLiveCalls(matches func(*liveCall) bool, format string) {
	a.run.mu.Lock()
	defer a.run.mu.Unlock()
	count := 0
	for _, f := range a.run.liveCalls {
		if f.parent == nil && matches(f) {
			count++
		}
	}
	a.noticeCount(format, count)
}

func (a *attempt) noticeAbandoned() {
	count := 0
	for _, open := range a.open {
		if open.Op != vm.TimerOp {
			count++
		}
	}
	a.run.mu.Lock()
	defer a.run.mu.Unlock()
	a.noticeCount("the script returned without waiting for %s, now cancelled", count)
}

func (a *attempt) noticeCount(format string, count int) {
	if count == 1 {
		a.notice(fmt.Sprintf(format, "1 call"))
	} else if count > 1 {
		a.notice(fmt.Sprintf(format, fmt.Sprint(count, " calls")))
	}
}

func (a *attempt) noticeLeftOver(files []string) {
	a.notice("nothing is rolled back, so an earlier attempt's work is already in " + listFiles(files))
}

func listFiles(files []string) string {
	const shown = 8
	list := strings.Join(files[:min(shown, len(files))], ", ")
	if len(files) > shown {
		list += fmt.Sprintf(" and %d more", len(files)-shown)
	}
	return list
}
