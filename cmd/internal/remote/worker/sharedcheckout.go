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
	"github.com/baton/baton/cmd/internal/remote/protocol"
)

// idleLifetime keeps a shared checkout between the stages of a run.
const idleLifetime = 30 * time.Second

// A sharedCheckout is what the calls of one attempt on the same files share: a checkout, which none of them writes to,
// MCP servers, and what is known of a provider's rate limit. A refused key so stops one attempt, not the worker.
type sharedCheckout struct {
	// ready is closed once the next three fields are set.
	ready   chan struct{}
	globals *bindings.Standard
	files   *checkout.Worktree
	err     error

	// The worker's mutex guards these. idle is nil while the shared checkout has users.
	users int
	idle  *time.Timer
}

// takeCheckout returns the shared checkout for a task, which may not be ready yet. Call leave when done with it.
func (w *worker) takeCheckout(ctx context.Context, task protocol.Task) (shared *sharedCheckout, leave func()) {
	key := task.Attempt + " " + strings.Join(bindings.Providers(task.Request), " ")
	if task.Files != nil {
		key += " " + task.Files.ID()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if shared = w.checkouts[key]; shared == nil || shared.idle != nil && !shared.idle.Stop() {
		shared = &sharedCheckout{ready: make(chan struct{})}
		w.checkouts[key] = shared
		w.clearing.Add(1)
		// Other calls wait for it too, so cancelling this one must not spoil it.
		go w.setUp(context.WithoutCancel(ctx), shared, task)
	}
	shared.users, shared.idle = shared.users+1, nil
	return shared, func() { w.leaveCheckout(key, shared) }
}

func (w *worker) setUp(ctx context.Context, shared *sharedCheckout, task protocol.Task) {
	defer close(shared.ready)
	config := w.Globals
	config.Worker = true
	// An agent that the run has a hook for stays in the run's process.
	config.NoHooks = true
	config.Prices = map[string]llm.Price{}
	maps.Copy(config.Prices, w.Globals.Prices)
	maps.Copy(config.Prices, task.Prices)
	if task.Files != nil {
		if w.noRepository != nil {
			shared.err = fmt.Errorf("the call has file tools, but %w; start the worker in a clone of the project", w.noRepository)
			return
		}
		if shared.files, shared.err = w.repository.CheckOut(ctx, *task.Files, w.stateDir("checkouts")); shared.err != nil {
			return
		}
		config.Workspace = shared.files.Workspace
	}
	shared.globals, shared.err = bindings.New(config)
}

func (w *worker) leaveCheckout(key string, shared *sharedCheckout) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if shared.users--; shared.users > 0 {
		return
	}
	shared.idle = time.AfterFunc(idleLifetime, func() {
		defer w.clearing.Done()
		w.mu.Lock()
		if w.checkouts[key] == shared {
			delete(w.checkouts, key)
		}
		w.mu.Unlock()
		<-shared.ready
		if shared.globals != nil {
			shared.globals.Close()
		}
		if shared.files != nil {
			shared.files.Remove(context.Background())
		}
	})
}

// clearCheckouts is for when every call has ended.
func (w *worker) clearCheckouts() {
	w.mu.Lock()
	for _, shared := range w.checkouts {
		if shared.idle != nil && shared.idle.Stop() {
			shared.idle.Reset(0)
		}
	}
	w.mu.Unlock()
	w.clearing.Wait()
}
