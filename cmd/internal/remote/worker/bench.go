package worker

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/cmd/internal/remote/checkout"
	"github.com/baton/baton/cmd/internal/remote/wire"
)

// idleLifetime keeps a bench between the stages of a run.
const idleLifetime = 30 * time.Second

// A bench is what the calls of one attempt on the same files share: a checkout, which none of them writes to,
// MCP servers, and what is known of a provider's rate limit. A refused key so stops one attempt, not the worker.
type bench struct {
	// ready is closed once the next three fields are set.
	ready   chan struct{}
	globals *bindings.Standard
	files   *checkout.Worktree
	err     error

	// The worker's mutex guards these. idle is nil while the bench has users.
	users int
	idle  *time.Timer
}

// takeBench returns the bench for a task, which may not be ready yet. Call leave when done with it.
func (w *worker) takeBench(ctx context.Context, task wire.Task) (b *bench, leave func()) {
	provider, _, _ := strings.Cut(task.Request.Model, "/")
	key := task.Attempt + " " + provider
	if task.Files != nil {
		key += " " + task.Files.ID()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if b = w.benches[key]; b == nil || b.idle != nil && !b.idle.Stop() {
		b = &bench{ready: make(chan struct{})}
		w.benches[key] = b
		w.clearing.Add(1)
		// Other calls wait for it too, so cancelling this one must not spoil it.
		go w.setUp(context.WithoutCancel(ctx), b, task)
	}
	b.users, b.idle = b.users+1, nil
	return b, func() { w.leaveBench(key, b) }
}

func (w *worker) setUp(ctx context.Context, b *bench, task wire.Task) {
	defer close(b.ready)
	config := w.Globals
	config.Prices = map[string]llm.Price{}
	maps.Copy(config.Prices, w.Globals.Prices)
	maps.Copy(config.Prices, task.Prices)
	if task.Files != nil {
		if w.noRepository != nil {
			b.err = fmt.Errorf("the call has file tools, but %w; start the worker in a clone of the project", w.noRepository)
			return
		}
		if b.files, b.err = w.repository.CheckOut(ctx, *task.Files, w.stateDir("checkouts")); b.err != nil {
			return
		}
		config.Workspace = b.files.Workspace
	}
	b.globals, b.err = bindings.New(config)
}

func (w *worker) leaveBench(key string, b *bench) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if b.users--; b.users > 0 {
		return
	}
	b.idle = time.AfterFunc(idleLifetime, func() {
		defer w.clearing.Done()
		w.mu.Lock()
		if w.benches[key] == b {
			delete(w.benches, key)
		}
		w.mu.Unlock()
		<-b.ready
		if b.globals != nil {
			b.globals.Close()
		}
		if b.files != nil {
			b.files.Remove(context.Background())
		}
	})
}

// clearBenches is for when every call has ended.
func (w *worker) clearBenches() {
	w.mu.Lock()
	for _, b := range w.benches {
		if b.idle != nil && b.idle.Stop() {
			b.idle.Reset(0)
		}
	}
	w.mu.Unlock()
	w.clearing.Wait()
}
