// Package dispatch has a run's agent calls performed by workers. Each call is one standalone activity, named
// after the call, so that a resume finds it and no history grows with the run.
package dispatch

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/remote/protocol"
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/secret"
)

// Config sets up a [Dispatcher].
type Config struct {
	Project *config.Project
	// Globals must have been made with Remote set.
	Globals *bindings.Standard
	// Dial is called at the first live call.
	Dial               func() (client.Client, error)
	Address, TaskQueue string
	// WorkerWait is how long a call waits while there is no worker. Zero is for ever.
	WorkerWait time.Duration
	// SendUncommitted sends every uncommitted change along with the calls that have file tools.
	SendUncommitted bool
}

// A Dispatcher serves the agent calls of one attempt. Close it when they have ended.
type Dispatcher struct {
	config   Config
	local    effect.Handler
	attempt  string
	files    files
	presence presence

	dialing sync.Once
	client  client.Client
	dialErr error

	mu sync.Mutex
	// largest holds, by model, the most that any one request has used.
	largest map[string]effect.Usage
}

// Install replaces the handler of agents in the globals.
func Install(config Config) *Dispatcher {
	d := &Dispatcher{config: config, local: config.Globals.Handlers[protocol.Op], attempt: rand.Text(), largest: map[string]effect.Usage{}}
	d.files = files{place: config.Project.Place, sendAll: config.SendUncommitted, secrets: secret.NewSet(config.Globals.Secrets), own: map[string]bool{}}
	config.Globals.Handlers[protocol.Op] = effect.Handler{Resolve: d.resolve, Perform: d.perform}
	return d
}

// Close ends the connection.
func (d *Dispatcher) Close() {
	d.dialing.Do(func() { d.dialErr = context.Canceled })
	if d.dialErr == nil {
		d.client.Close()
	}
}

func (d *Dispatcher) resolve(call effect.Call) (effect.Request, error) {
	request, err := d.local.Resolve(call)
	d.files.addSources(request.Sources)
	return request, err
}

func (d *Dispatcher) perform(ctx context.Context, host effect.Host, request effect.Request) (any, error) {
	// A batch belongs to the run's journal, which no worker has.
	if batching, ok := host.(effect.BatchHost); ok && (request.Batch || batching.Batched("") != "") {
		return d.local.Perform(ctx, host, request)
	}
	if d.config.Project.Base != "" {
		host.Notice("workers have the project's files and not those of --workspace, so the agents run on this machine")
		return d.local.Perform(ctx, host, request)
	}
	encoded, err := effect.JSON(request.Fields)
	if err != nil {
		return nil, err
	}
	// The hash keeps a copy of a run, edited since, from taking the original's answers.
	id := "baton-" + host.ID() + "-" + effect.Hash(encoded)[:12]
	return (&call{Dispatcher: d, host: host.(runHost), request: request, id: id}).perform(ctx)
}

func (d *Dispatcher) learn(model string, used effect.Usage) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.largest[model] = protocol.Larger(d.largest[model], used)
}

// pricesFor leaves out the providers that a worker need not know. Coding agents are priced as their makers'.
func (d *Dispatcher) pricesFor(request effect.Request) map[string]llm.Price {
	wanted := append(bindings.Providers(request), "anthropic", "openai")
	prices := map[string]llm.Price{}
	for name, price := range d.config.Project.File.Prices {
		if provider, _, _ := strings.Cut(name, "/"); slices.Contains(wanted, provider) {
			prices[name] = price
		}
	}
	return prices
}
