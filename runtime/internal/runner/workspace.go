package runner

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/core"
	"github.com/baton/baton/runtime/internal/observe"
	"github.com/baton/baton/runtime/internal/replay"
)

// A fileList is [core.State.KnownFiles] or a method like it.
type fileList func(*core.State) (news map[string]string, wanted bool)

// scan compares some files with the workspace, and applies the input made from the differences.
func (r *Run) scan(files fileList, input func([]effect.Change) core.Input) (reply core.Reply) {
	r.findChanges(files, func(changes []effect.Change) { reply = r.apply(input(changes)) })
	return reply
}

func (r *Run) findChanges(files fileList, record func([]effect.Change)) {
	r.scanner.Scan(r.latest().plan.Engine.Workspace, func() (news map[string]string, wanted bool) {
		r.locked(func(s *core.State) []core.Action {
			news, wanted = files(s)
			return nil
		})
		return news, wanted
	}, record)
}

func (r *Run) latest() *attempt { return query(r, func(*core.State) *attempt { return r.attempt }) }

// recoverFromCrash does the bookkeeping that the attempt before had no time for, if it was killed or interrupted.
// What has changed since that attempt's process died is not its work, and must make results stale.
func (a *attempt) recoverFromCrash(ctx context.Context) {
	// The process was marked alive at every poll, and its commands ended with it. The margin allows for a late poll.
	const margin = 5 * pollInterval / 2
	r, workspace := a.run, a.plan.Engine.Workspace
	lastAlive, err := observe.ChangeTime(r.runs.AliveFile(r.ID()))
	// The first release left no such mark. Its runs must not pay again, so every change counts as their work.
	died, marked := lastAlive.Add(margin), err == nil
	if ended := query(r, func(s *core.State) int64 { return replay.AllWritesEnded(s.CutOffWrites()) }); ended != 0 {
		died = time.UnixMilli(ended + 1)
	}
	if len(query(r, (*core.State).CutOffWrites)) > 0 {
		r.scan((*core.State).KnownFiles, func(changes []effect.Change) core.Input {
			return core.Recovered{Changes: slices.DeleteFunc(changes, func(c effect.Change) bool { return marked && workspace.ChangedAfter(c.Path, died) })}
		})
	}
	// The known files that still differ have been changed by others. This also finds those that are gone.
	byOthers := sync.OnceValue(func() (changes []effect.Change) {
		r.findChanges((*core.State).KnownFiles, func(found []effect.Change) { changes = found })
		return changes
	})
	a.rehashSearches(ctx, func(search effect.Search) bool {
		return slices.ContainsFunc(byOthers(), func(c effect.Change) bool { return replay.InScope(search, c.Path) }) ||
			marked && workspace.ScopeChangedAfter(search, died)
	})
}

func (r *Run) searchesToRehash() (searches []effect.Search, needed bool) {
	r.locked(func(s *core.State) []core.Action {
		searches, needed = s.Ledger().SearchesToRehash()
		return nil
	})
	return searches, needed
}

// rehashSearches journals what the searches that the run's writes may have changed find now. One that
// someone else has changed too gets a hash that nothing matches, so that no difference in it is excused.
func (a *attempt) rehashSearches(ctx context.Context, changedByOthers func(effect.Search) bool) {
	if ctx.Err() != nil {
		return
	}
	searches, needed := a.run.searchesToRehash()
	for i, search := range searches {
		searches[i].Hash = a.plan.Engine.Workspace.Probe(ctx, search)
		if searches[i].Hash != search.Hash && changedByOthers(search) {
			searches[i].Hash = "changed by others"
		}
	}
	if needed && ctx.Err() == nil {
		a.run.apply(core.Logged{Event: effect.Event{Type: effect.EventSettled, Searches: searches}})
	}
}

// Inputs returns the absolute paths of the files that the latest attempt has read, and the scopes of its searches.
func (r *Run) Inputs() (files, scopes []string) {
	if a := r.latest(); a != nil {
		return a.inputs.List()
	}
	return nil, nil
}

// ChangedInput is [observe.Inputs.Changed] for the latest attempt. known is also false if the run wrote
// meanwhile, since the difference may then be its own.
func (r *Run) ChangedInput(ctx context.Context, touched []string) (name string, known bool) {
	a := r.latest()
	if a == nil {
		return "", true
	}
	before := query(r, func(s *core.State) int64 { return s.Ledger().LastWrite() })
	notRehashed, _ := r.searchesToRehash()
	name, known = a.inputs.Changed(ctx, touched, notRehashed)
	if name != "" && query(r, func(s *core.State) bool {
		return r.attempt != a || s.Ledger().LastWrite() != before || len(s.Ledger().CutOff()) > 0
	}) {
		return "", false
	}
	return name, known
}
