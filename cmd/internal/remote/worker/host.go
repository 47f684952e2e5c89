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
	id    string
	task  protocol.Task
	lease *lease

	mu     sync.Mutex
	report protocol.Report
	// used leaves out the earlier tries, which the task's room allows for already.
	used effect.Usage
	// inFlight counts the requests that have room and have not ended.
	inFlight           int
	entriesAtLastReply int
	// recorded holds the time of each step, and kept that of each entry.
	recorded, kept []time.Time
	// reported holds the reads that are in an entry, and searches counts those that are.
	reported map[string]bool
	searches int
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

func (h *host) Unsuccessful() { h.note(func(r *protocol.Report) { r.Unsuccessful = true }) }

// Knows is true of all in a worker's checkout, which holds nobody else's work.
func (h *host) Knows(string, string) effect.Knowledge { return effect.Known }

// Wrote has nothing to note, since every write is to a worktree.
func (h *host) Wrote(effect.Change) {}

func (h *host) Reserve(ctx context.Context, most effect.Usage) (func(effect.Usage), error) {
	// No new request is paid for while it is unknown whether the run still wants the call.
	if _, err := h.lease.current(ctx); err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if h.outOfRoom() || h.canGoBack() && !h.allows(most) {
		return nil, errOutOfRoom
	}
	h.inFlight++
	return func(used effect.Usage) {
		_ = h.Spend(used) // The next request meets the cap.
		h.note(func(r *protocol.Report) {
			h.inFlight--
			h.entriesAtLastReply = len(r.Entries)
		})
	}, nil
}

// canGoBack reports whether the call can return to the run for more room, and lose nothing by it: it has had a reply,
// and all that it has paid for is in its entries. After a write it cannot, since its checkout would be gone.
func (h *host) canGoBack() bool {
	return !h.report.Wrote && h.inFlight == 0 && h.used != (effect.Usage{}) && len(h.report.Entries) > h.entriesAtLastReply
}

func (h *host) allows(most effect.Usage) bool {
	allowance, total := h.task.Allowance, h.used.Plus(most)
	return (allowance.Tokens == 0 || total.Tokens() <= allowance.Tokens) && (allowance.Cost == 0 || total.Cost <= allowance.Cost)
}

func (h *host) outOfRoom() bool {
	room := h.task.Room
	return room.Tokens > 0 && h.used.Tokens() >= room.Tokens || room.Cost > 0 && h.used.Cost >= room.Cost
}

func (h *host) Room() effect.Limits {
	h.mu.Lock()
	defer h.mu.Unlock()
	room := h.task.Room
	if room.Tokens > 0 {
		room.Tokens = max(room.Tokens-h.used.Tokens(), 1)
	}
	if room.Cost > 0 {
		room.Cost = max(room.Cost-h.used.Cost, 1e-9)
	}
	return room
}

func (h *host) Spend(used effect.Usage) (err error) {
	h.note(func(r *protocol.Report) {
		h.used = h.used.Plus(used)
		r.Total = r.Total.Plus(used)
		r.Largest = protocol.Larger(r.Largest, used)
		if h.outOfRoom() {
			err = errOutOfRoom
		}
	})
	return err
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

// progress has only the latest steps and entries. Each heartbeat replaces the one before, so each is in several.
func (h *host) progress() protocol.Progress {
	h.mu.Lock()
	defer h.mu.Unlock()
	progress := h.report.Progress
	step := firstRecent(h.recorded, func(i int) int { return len(progress.Steps[i].Text) })
	entry := firstRecent(h.kept, func(i int) int {
		encoded, _ := effect.JSON(progress.Entries[i]) // It is made of JSON.
		return len(encoded)
	})
	progress.FirstStep, progress.Steps = step, progress.Steps[step:]
	progress.FirstEntry, progress.Entries = progress.FirstEntry+entry, progress.Entries[entry:]
	return progress
}

// firstRecent returns the index from which some items go in a heartbeat, given their times and sizes.
func firstRecent(times []time.Time, bytesOf func(int) int) int {
	const repeatFor, mostBytes = 5 * protocol.BeatInterval, 768 << 10
	first := len(times)
	for size := 0; first > 0 && time.Since(times[first-1]) < repeatFor; first-- {
		if size += bytesOf(first - 1); size > mostBytes {
			break
		}
	}
	return first
}
