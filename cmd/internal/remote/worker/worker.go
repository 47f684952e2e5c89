// Package worker performs the agent calls that runs on other machines put on a task queue.
package worker

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	sdk "go.temporal.io/sdk/worker"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/cmd/internal/remote/checkout"
	"github.com/baton/baton/cmd/internal/remote/protocol"
	"github.com/baton/baton/runtime/secret"
)

// Config sets up a worker.
type Config struct {
	Client    client.Client
	TaskQueue string
	// Name is the client's identity, which messages call the worker by.
	Name        string
	Concurrency int
	// Globals holds the worker's own folder, providers, keys and permissions.
	Globals bindings.Config
	// Say shows a line to whoever runs the worker.
	Say func(line string)
}

type worker struct {
	Config
	secrets *secret.Set
	// repository is nil, and noRepository says why, outside a git repository.
	repository   *checkout.Repository
	noRepository error

	// leases maps the ID of each call in progress to its lease.
	leases sync.Map

	mu        sync.Mutex
	checkouts map[string]*sharedCheckout
	// clearing counts the shared checkouts that have yet to be cleared away.
	clearing sync.WaitGroup
}

// Run performs calls until ctx ends, and then finishes those that it has begun.
func Run(ctx context.Context, config Config) error {
	w := &worker{Config: config, checkouts: map[string]*sharedCheckout{}}
	if err := w.prepare(ctx); err != nil {
		return err
	}
	defer w.clearCheckouts()

	const drainPatience, mostPollers = 30 * 24 * time.Hour, 8
	// They stop in the reverse order, so leases can be renewed while the last calls finish.
	queues := []string{protocol.WorkerQueue(w.TaskQueue, w.Name), protocol.PresenceQueue(w.TaskQueue), w.TaskQueue}
	fatal := make(chan error, len(queues))
	for _, queue := range queues {
		options := sdk.Options{
			DisableWorkflowWorker: true, MaxConcurrentActivityExecutionSize: w.Concurrency, MaxConcurrentActivityTaskPollers: 1,
			WorkerStopTimeout: drainPatience, OnFatalError: func(err error) { fatal <- err },
		}
		if queue != protocol.PresenceQueue(w.TaskQueue) {
			options.MaxConcurrentActivityTaskPollers = min(w.Concurrency, mostPollers)
		}
		poller := sdk.New(w.Client, queue, options)
		for _, name := range []string{protocol.Activity, protocol.ActivityWithoutEntries} {
			poller.RegisterActivityWithOptions(w.serve, activity.RegisterOptions{Name: name})
		}
		poller.RegisterActivityWithOptions(w.renew, activity.RegisterOptions{Name: protocol.RenewActivity})
		if err := poller.Start(); err != nil {
			return fmt.Errorf("cannot poll the task queue %q: %w", queue, err)
		}
		defer poller.Stop()
	}
	w.Say(fmt.Sprintf("worker %s takes calls from the task queue %q, %d at a time", w.Name, w.TaskQueue, w.Concurrency))
	select {
	case err := <-fatal:
		return fmt.Errorf("the worker was turned away by Temporal: %w", err)
	case <-ctx.Done():
		w.Say("finishing the calls in progress; a second signal abandons them to other workers")
		return nil
	}
}

// prepare checks the settings now, so that a mistake is told to whoever starts the worker, and not to a run.
func (w *worker) prepare(ctx context.Context) error {
	globals, err := bindings.New(w.Globals)
	if err != nil {
		return err
	}
	globals.Close()
	w.secrets = secret.NewSet(globals.Secrets)
	if err := os.MkdirAll(w.stateDir(), 0o700); err != nil {
		return err
	}
	if _, missing := os.Stat(w.stateDir(".gitignore")); missing != nil {
		if err := os.WriteFile(w.stateDir(".gitignore"), []byte("*\n"), 0o600); err != nil {
			return err
		}
	}
	if w.repository, w.noRepository = checkout.Open(ctx, w.Globals.Workspace); w.repository != nil {
		return w.repository.Sweep(ctx, w.stateDir("checkouts"))
	}
	w.Say("calls with file tools will be refused: " + w.noRepository.Error())
	return nil
}

func (w *worker) stateDir(names ...string) string {
	return filepath.Join(w.Globals.Root, ".baton", filepath.Join(names...))
}
