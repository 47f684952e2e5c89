// Package provider gets replies from models. It paces and retries requests, reserves and prices their usage,
// and fits each to what its server has shown that it takes.
package provider

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/semaphore"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/memo"
	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/internal/retry"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

// DefaultMaxTokens is the output limit of a call that has none, unless the settings give another.
const DefaultMaxTokens = 32_000

// A Pool holds the models of one attempt, whose calls share what it learns of each.
type Pool struct {
	// Env has the variables for proxies, certificates and clouds.
	Env []string

	models    memo.Map[string, *Model]
	providers memo.Map[string, *shared]
	// plainSchemas maps a tool's schema to its plain form.
	plainSchemas memo.Map[string, []byte]
}

// shared is what the models of one provider have in common.
type shared struct {
	// slots is nil if the provider has no concurrency of its own.
	slots *semaphore.Weighted
	queue queue
	// lacksBatches says that the server has turned out to have no batch API.
	lacksBatches atomic.Bool
}

// A Model is one model, and what this attempt has learnt of it.
type Model struct {
	models.Model
	name    string
	pool    *Pool
	shared  *shared
	gate    retry.Gate
	cache   cachePlanner
	keyHint string

	// routes are the ways to the model, in the order in which they are tried. A coding agent has none.
	routes []route
	// route is the first of them, and the only one except in a cloud.
	route
	// traits gives what is known of the model before any request.
	traits       func() models.Traits
	listedWindow func() int64

	// measured ends once the model has completed a request.
	measured     context.Context //nolint:containedctx // It is a signal that context.AfterFunc can wait on.
	markMeasured context.CancelFunc
	warnOfCut    sync.Once

	// askingStatus guards hasStatus. Replies wait at it, so that none is checked without a window that is about to be known.
	askingStatus sync.Mutex
	hasStatus    bool

	mu    sync.Mutex
	state modelState
}

// A modelState is what a server has shown. Its maps are replaced, never changed, so a copy needs no lock.
type modelState struct {
	server  models.Server
	api     llm.Model
	apiName string
	// at is the index of the route in use, and firstRefusal says why that is not the first.
	at           int
	firstRefusal *llm.Error
	// largest holds the most input, output and cost that any one request has used.
	largest effect.Usage
	// inputRatio is the server's count of the latest request's input, over the estimate of it.
	inputRatio float64
	// window is the context window that the server has stated, or 0.
	window       int64
	ignoresTools bool
	// statedEnding and itemised say that some reply has had a finish reason, and itemised usage.
	statedEnding, itemised bool
	// statedVision says that the server has told whether the model sees images.
	statedVision bool
	// skipUntil keeps calls that have another model from waiting through the same outage one after another.
	skipUntil time.Time

	// The rest is what the server has refused.
	without      map[llm.Parameter]bool
	temperatures map[float64]bool
	efforts      map[string]bool
	outputLimit  int64
}

// A Call is the part of an agent call that shapes its requests.
type Call struct {
	Host effect.Host
	// MaxTokens is the call's own limit, which is never lowered. If it is 0, DefaultTokens may be.
	MaxTokens, DefaultTokens int64
	Temperature              *float64
	Effort                   string
	Stall                    time.Duration
	// HasFallback says that another model can take over, so that this one is given up sooner.
	HasFallback bool
	// Batch asks for the requests to go in batches. WasBatched says that an earlier attempt has left one there.
	Batch, WasBatched bool
	// OneRequest says that the call asks a model only once. Its request in a batch is then found whatever text it has.
	OneRequest bool
	Foresight  Foresight
}

// Model returns the state of a model. The error is an [effect.Stop].
func (p *Pool) Model(ctx context.Context, model models.Model) (*Model, error) {
	return p.models.Get(model.String(), func() (*Model, error) {
		m := &Model{Model: model, name: model.String(), pool: p, keyHint: model.KeyHint(), state: modelState{server: model.Server}}
		m.traits = sync.OnceValue(model.Traits)
		m.listedWindow = sync.OnceValue(model.ListedWindow)
		m.measured, m.markMeasured = context.WithCancel(context.Background())
		m.shared, _ = p.providers.Get(model.Name, func() (*shared, error) {
			if model.Concurrency == 0 {
				return &shared{}, nil
			}
			return &shared{slots: semaphore.NewWeighted(int64(model.Concurrency))}, nil
		})
		if model.IsProgram() {
			return m, nil
		}
		// A cloud's library renews its credentials under this context, long after the first call has ended.
		if err := m.connect(context.WithoutCancel(ctx)); err != nil {
			return nil, effect.Stopf(effect.KindConfig, "%s: %s%s", model, err, llm.TrySetUp(m.name))
		}
		return m, nil
	})
}

func (m *Model) known() modelState {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.state
}

func (m *Model) update(change func(*modelState)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.state)
}

// hosted reports whether the model is at a provider's own address, where nothing queues or cuts a prompt.
func (m *Model) hosted() bool { return m.Official && m.Server.Hosted }

// HasGrammar reports whether [llm.Request.Format] is enforced.
func (m *Model) HasGrammar() bool {
	state := m.known()
	has := state.server.Grammar
	if m.Grammar != nil {
		has = *m.Grammar
	}
	return has && state.apiName == models.Chat && !state.without[llm.Grammar]
}

// identify learns which server this is from the names in a reply, and then asks it for its context window.
// Nothing is asked of a server that has not named itself.
func (m *Model) identify(ctx context.Context, names string, answered bool) {
	server, ok := models.Identify(names)
	if !ok || m.hosted() {
		return
	}
	m.update(func(s *modelState) { s.server = server })
	if server.AskStatus == nil || !answered {
		return
	}
	m.askingStatus.Lock()
	defer m.askingStatus.Unlock()
	if m.hasStatus {
		return
	}
	status := server.AskStatus(m.asker(ctx), m.wireID)
	m.hasStatus = !status.Unloaded
	m.update(func(s *modelState) {
		s.window = cmp.Or(status.Window, s.window)
		s.ignoresTools = status.IgnoresTools
	})
}

func (m *Model) asker(ctx context.Context) models.Ask {
	const patience = 5 * time.Second
	return func(path, id string) gjson.Result {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if strings.HasSuffix(m.endpoint.Base.Path, "/v1") {
			path = "../" + path
		}
		var question []byte
		if id != "" {
			question = wire.Raw(map[string]string{"model": id})
		}
		return gjson.ParseBytes(m.endpoint.Ask(ctx, path, question))
	}
}

// SwallowsCalls reports whether the server sends an empty reply in place of a tool call that it cannot parse.
func (m *Model) SwallowsCalls() bool { return m.known().server.SwallowsCalls }
