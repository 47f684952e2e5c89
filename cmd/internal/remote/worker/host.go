package worker

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/cmd/internal/remote/protocol"
	"github.com/baton/baton/runtime/effect"
)

var errOutOfRoom = &effect.Stop{Kind: effect.KindLimit, Message: "the call has used all that the run's caps left"}

// A host stands in for the run, and notes in a report all that the run must be told.
type host struct {
	id   string
	room effect.Limits

	mu     sync.Mutex
	report protocol.Report
	// used leaves out the earlier tries, which room allows for already.
	used effect.Usage
	// recorded holds the time of each step.
	recorded []time.Time
}

func (h *host) note(change func(*protocol.Report)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change(&h.report)
}

func (h *host) ID() string { return h.id }

func (h *host) Read(path, hash string) {
	h.note(func(r *protocol.Report) {
		if _, seen := r.Reads[path]; !seen {
			r.Reads[path] = hash
		}
	})
}

func (h *host) Searched(search effect.Search) {
	h.note(func(r *protocol.Report) { r.Searches = append(r.Searches, search) })
}

func (h *host) Unchecked() { h.note(func(r *protocol.Report) { r.Unchecked = true }) }

func (h *host) BeginWrite(ctx context.Context, _ bool) error {
	h.note(func(r *protocol.Report) { r.Wrote = true })
	return context.Cause(ctx)
}

// Wrote has nothing to note, since every write is to a worktree.
func (h *host) Wrote(effect.Change) {}

func (h *host) Reserve(ctx context.Context, _ effect.Usage) (func(effect.Usage), error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if h.room.Tokens > 0 && h.used.Tokens() >= h.room.Tokens || h.room.Cost > 0 && h.used.Cost >= h.room.Cost {
		return nil, errOutOfRoom
	}
	return func(used effect.Usage) {
		h.note(func(r *protocol.Report) {
			h.used, r.Total, r.Largest = h.used.Plus(used), r.Total.Plus(used), protocol.Larger(r.Largest, used)
		})
	}, nil
}

func (h *host) Record(step effect.Step) {
	h.note(func(r *protocol.Report) {
		if step.Kind == "branch" {
			r.Branch = step.Text
		} else {
			r.Steps, h.recorded = append(r.Steps, step), append(h.recorded, time.Now())
		}
	})
}

func (h *host) Notice(text string) {
	h.note(func(r *protocol.Report) {
		if !slices.Contains(r.Notices, text) {
			r.Notices = append(r.Notices, text)
		}
	})
}

func (h *host) Delegate(context.Context, effect.Call) (json.RawMessage, error) {
	return nil, errors.New("a worker cannot delegate")
}

// progress has only the latest steps. Each heartbeat replaces the one before, so a step is in several.
func (h *host) progress() protocol.Progress {
	const repeatFor, mostBytes = 5 * protocol.BeatInterval, 256 << 10
	h.mu.Lock()
	defer h.mu.Unlock()
	progress := h.report.Progress
	first := len(progress.Steps)
	for size := 0; first > 0 && time.Since(h.recorded[first-1]) < repeatFor; first-- {
		if size += len(progress.Steps[first-1].Text); size > mostBytes {
			break
		}
	}
	progress.FirstStep, progress.Steps = first, progress.Steps[first:]
	return progress
}
