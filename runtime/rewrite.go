package runtime

import (
	"context"
	"maps"
	"slices"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/vm"
)

// A script that writes one file several times leaves only the last version on disk. While results are
// replayed that does no harm, but live work in between must find the version that the script has reached.
// Such writes are free and exact, so they are made again when it matters.

// trackWrite follows the serving of a file operation.
func (a *attempt) trackWrite(ctx context.Context, hit *ready) {
	a.run.mu.Lock()
	path, state := a.run.ledger.Displacement(hit.record, a.hashCache.CurrentHashes)
	a.run.mu.Unlock()
	if delete(a.writesToRedo, path); state != replay.InPlace {
		a.writesToRedo[path] = hit
	}
	if state == replay.Rewound {
		a.restoreWrites(ctx)
	}
}

// mustRestore reports whether a call that is about to start could see a displaced write.
func (a *attempt) mustRestore() bool {
	return len(a.writesToRedo) > 0 && slices.ContainsFunc(a.toStart, func(c *call) bool { return c.Op != vm.TimerOp })
}

// restoreWrites makes the displaced writes again. a.run.mu must not be held.
func (a *attempt) restoreWrites(ctx context.Context) {
	for _, path := range slices.Sorted(maps.Keys(a.writesToRedo)) {
		hit := a.writesToRedo[path]
		delete(a.writesToRedo, path)
		a.hashCache = nil
		if _, err := hit.call.perform(ctx, rewriteHost{run: a.run, call: hit.record.ID}, hit.call.request); err != nil && ctx.Err() == nil {
			a.run.mu.Lock()
			a.halt(effect.Stopf(effect.KindStorage, "cannot put %s back as the script wrote it: %v", path, err))
			a.run.mu.Unlock()
		}
	}
}

// rewriteHost adds to the changes of a recorded write.
type rewriteHost struct {
	silentHost
	run  *Run
	call int
}

func (rewriteHost) BeginWrite(context.Context, bool) error { return nil }

func (h rewriteHost) Wrote(change effect.Change) {
	h.run.mu.Lock()
	defer h.run.mu.Unlock()
	h.run.noteChanges(h.call, []effect.Change{change})
}
