package runtime

import (
	"context"
	"maps"
	"slices"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/observe"
	"github.com/baton/baton/runtime/internal/replay"
)

type hashCache struct {
	workspace observe.Workspace
	replay.CurrentHashes
}

func (a *attempt) newHashCache() *hashCache { return &hashCache{workspace: a.engine.workspace} }

func (c *hashCache) of(ctx context.Context, record *replay.Record) replay.CurrentHashes {
	c.CurrentHashes = c.workspace.Hash(ctx, c.CurrentHashes, record.Paths(), record.Searches)
	return c.CurrentHashes
}

// scanFiles passes to record, under the run's mutex, how the known files differ from what the run last saw.
func (r *Run) scanFiles(before bool, record func([]effect.Change)) {
	r.mu.Lock()
	workspace := r.attempt.engine.workspace
	r.mu.Unlock()
	r.scanner.Scan(workspace, func() map[string]string {
		r.mu.Lock()
		defer r.mu.Unlock()
		if before && len(r.untrackedWrites) > 0 {
			return nil
		}
		return maps.Clone(r.ledger.Known)
	}, func(changes []effect.Change) {
		r.mu.Lock()
		defer r.mu.Unlock()
		record(changes)
	})
}

// scanAfterUntrackedWrite records every difference in the known files as the work of a call.
func (r *Run) scanAfterUntrackedWrite(call int) {
	r.scanFiles(false, func(changes []effect.Change) {
		r.untrackedWrites = slices.DeleteFunc(r.untrackedWrites, func(id int) bool { return id == call })
		changes = slices.DeleteFunc(changes, func(c effect.Change) bool { return r.ledger.Known[c.Path] != c.Before })
		r.noteChanges(call, changes)
		for _, change := range changes {
			// An agent that can run commands is expected to change what it reads.
			if r.ledger.Record(call).Class == effect.Task {
				r.attempt.changedDuringCommand = append(r.attempt.changedDuringCommand, change.Path)
			}
		}
	})
}

// noteHash takes in a hash that a call found. While blind writes are going on, a new one is a state that they
// passed through, which the look at their end would miss. r.mu must be held.
func (r *Run) noteHash(path, hash string) {
	r.ledger.NoteHash(path, hash)
	if known := r.ledger.Known[path]; known != hash && len(r.untrackedWrites) > 0 {
		r.noteChanges(r.untrackedWrites[0], []effect.Change{{Path: path, Before: known, After: hash}})
	}
}

// noteChanges records the run's own changes. r.mu must be held.
func (r *Run) noteChanges(call int, changes []effect.Change) {
	if len(changes) == 0 {
		return
	}
	r.emit(effect.Event{Type: effect.EventChanged, Call: call, Changes: changes})
	r.inputs.FollowOwnWrites(changes, nil)
}

// closeCutOffWrites ends the writes that a crash left open, as their live calls would have.
func (r *Run) closeCutOffWrites() {
	r.mu.Lock()
	writers := slices.DeleteFunc(r.ledger.CutOff(), func(w *replay.Record) bool { return r.liveCalls[w.ID] != nil })
	r.mu.Unlock()
	for _, writer := range writers {
		// An fs.write may have replaced its file just before the crash, and not have said so.
		if writer.UntrackedWrite || writer.Class == effect.File {
			r.scanAfterUntrackedWrite(writer.ID)
		}
		r.emitLocking(effect.Event{Type: effect.EventCancelled, Call: writer.ID})
	}
}

// rehashSearches records what the searches that the run's writes may have changed find now. A later
// difference from that is someone else's doing.
func (r *Run) rehashSearches(ctx context.Context) {
	r.mu.Lock()
	searches, needed := r.ledger.SearchesToRehash()
	engine := r.attempt.engine
	r.mu.Unlock()
	for i := range searches {
		searches[i].Hash = engine.workspace.Probe(ctx, searches[i])
	}
	if !needed || ctx.Err() != nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.emit(effect.Event{Type: effect.EventSettled, Searches: searches})
	r.inputs.FollowOwnWrites(nil, searches)
}
