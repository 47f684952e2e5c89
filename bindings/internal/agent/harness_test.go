package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/baton/baton/bindings/internal/agent"
	"github.com/baton/baton/bindings/internal/checkout"
	"github.com/baton/baton/bindings/internal/files"
	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/internal/secrets"
	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/bindings/internal/trees"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/runtime/effect"
)

const testKey = "test-key-0123456789"

// A rig is a service with a scripted server behind it. It stands in for the runtime, and notes what it is told.
type rig struct {
	// recurs tells each call that more like it will come.
	recurs  bool
	t       testing.TB
	server  *llmtest.Server
	config  agent.Config
	allow   []string
	handler func() effect.Handler
	// admit, if set, plays the caps.
	admit func(ctx context.Context, most effect.Usage) error

	mu                sync.Mutex
	reserved, settled []effect.Usage
	steps             []effect.Step
	notices           []string
	delegated         []effect.Call
}

type script = func(llmtest.Request) llmtest.Reply

// newRig serves the model test/m through an API. Change config and allow before the first call.
func newRig(t testing.TB, api string, reply script) *rig {
	r := &rig{t: t, server: llmtest.NewServer(reply)}
	t.Cleanup(r.server.Close)
	r.config = agent.Config{
		Workspace: t.TempDir(),
		Env:       []string{"TEST_KEY=" + testKey, "HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH")},
		Model:     "test/m",
		Providers: map[string]llm.Provider{"test": {BaseURL: r.server.URL + "/v1", API: api, KeyEnv: "TEST_KEY"}},
		Prices:    map[string]llm.Price{"test/m": {Input: new(2.0), Output: new(10.0), CacheRead: new(0.2), CacheWrite: new(2.5)}},
	}
	r.handler = sync.OnceValue(func() effect.Handler {
		known := secrets.Collect(secrets.Sources{Env: r.config.Env, ModelKeys: models.KeyNames(r.config.Providers)})
		workspace, err := files.New(files.Config{Dir: r.config.Workspace, Secrets: known.Set})
		must(t, err)
		r.config.Tools, err = tools.NewBox(tools.Config{Workspace: workspace, Allow: r.allow, Secrets: known})
		must(t, err)
		r.config.Trees = trees.New(trees.Config{Config: checkout.Config{Workspace: r.config.Workspace, StateDir: t.TempDir(), Env: r.config.Env}})
		t.Cleanup(r.config.Trees.Close)
		service, err := agent.New(r.config)
		must(t, err)
		return service.Handler()
	})
	t.Cleanup(func() {
		if len(r.reserved) != len(r.settled) {
			t.Errorf("%d reservations, but %d were settled", len(r.reserved), len(r.settled))
		}
	})
	return r
}

// onEachAPI runs a test once for each protocol.
func onEachAPI(t *testing.T, test func(t *testing.T, api string)) {
	t.Parallel()
	for _, api := range []string{llmtest.Anthropic, llmtest.Responses, llmtest.Chat} {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			test(t, api)
		})
	}
}

// inTurn gives each turn of a conversation the next reply, and then the last one again.
func inTurn(replies ...llmtest.Reply) script {
	return func(request llmtest.Request) llmtest.Reply { return replies[min(request.Turn, len(replies))-1] }
}

// inOrder does the same for each request, retries included.
func inOrder(replies ...llmtest.Reply) script {
	var mu sync.Mutex
	count := 0
	return func(llmtest.Request) llmtest.Reply {
		mu.Lock()
		defer mu.Unlock()
		count++
		return replies[min(count, len(replies))-1]
	}
}

func say(text string) llmtest.Reply { return llmtest.Reply{Text: text} }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from: %s", part, text)
		}
	}
}

func (r *rig) write(name, text string) {
	path := filepath.Join(r.config.Workspace, name)
	must(r.t, os.MkdirAll(filepath.Dir(path), 0o750))
	must(r.t, os.WriteFile(path, []byte(text), 0o600))
}

func (r *rig) resolve(input string) (effect.Request, error) {
	return r.handler().Resolve(effect.Call{Op: agent.Op, Input: json.RawMessage(input)})
}

func (r *rig) request(input string) effect.Request {
	r.t.Helper()
	request, err := r.resolve(input)
	must(r.t, err)
	return request
}

func (r *rig) perform(ctx context.Context, call effect.Call) (json.RawMessage, error) {
	request, err := r.handler().Resolve(call)
	if err != nil {
		return nil, err
	}
	for _, warning := range request.Warnings {
		r.Notice(warning)
	}
	// As for a worker, only the request's JSON gets through.
	encoded, err := effect.JSON(request)
	var received effect.Request
	if err := errors.Join(err, json.Unmarshal(encoded, &received)); err != nil {
		return nil, err
	}
	received.Recurs = r.recurs
	value, err := r.handler().Perform(ctx, r, received)
	if err != nil {
		return nil, err
	}
	return effect.JSON(value)
}

func (r *rig) call(input string) (string, error) {
	value, err := r.perform(r.t.Context(), effect.Call{Op: agent.Op, Input: json.RawMessage(input)})
	return string(value), err
}

// answer returns the JSON of a call that must succeed.
func (r *rig) answer(input string) string {
	r.t.Helper()
	value, err := r.call(input)
	must(r.t, err)
	return value
}

func (r *rig) failure(input, kind string) effect.Failure {
	r.t.Helper()
	value, err := r.call(input)
	failure, ok := errors.AsType[*effect.Failure](err)
	if !ok || failure.Kind != kind {
		r.t.Fatalf("want a failure of kind %s, got %s and %#v", kind, value, err)
	}
	return *failure
}

func (r *rig) stop(input, kind string) string {
	r.t.Helper()
	value, err := r.call(input)
	stop, ok := errors.AsType[*effect.Stop](err)
	if !ok || stop.Kind != kind {
		r.t.Fatalf("want a stop of kind %s, got %s and %#v", kind, value, err)
	}
	return stop.Message
}

// fanOut makes calls from so many goroutines at once, and returns their errors.
func (r *rig) fanOut(calls, atOnce int, input func(i int) string) []error {
	r.handler()
	errs, slots := make([]error, calls), make(chan struct{}, atOnce)
	var group sync.WaitGroup
	for i := range calls {
		slots <- struct{}{}
		group.Go(func() {
			_, errs[i] = r.call(input(i))
			<-slots
		})
	}
	group.Wait()
	return errs
}

func (r *rig) spent() (total effect.Usage) {
	for _, used := range r.settled {
		total = total.Plus(used)
	}
	return total
}

func (r *rig) stepKinds() string {
	var kinds []string
	for _, step := range r.steps {
		kinds = append(kinds, step.Kind)
	}
	return strings.Join(kinds, " ")
}

func (r *rig) locked(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *rig) ID() string                             { return "call" }
func (r *rig) Read(string, string)                    {}
func (r *rig) Searched(effect.Search)                 {}
func (r *rig) Unchecked()                             {}
func (r *rig) BeginWrite(context.Context, bool) error { return nil }
func (r *rig) Wrote(effect.Change)                    {}
func (r *rig) Record(step effect.Step)                { r.locked(func() { r.steps = append(r.steps, step) }) }

func (r *rig) Notice(text string) {
	r.locked(func() {
		if !slices.Contains(r.notices, text) {
			r.notices = append(r.notices, text)
		}
	})
}

func (r *rig) Reserve(ctx context.Context, most effect.Usage) (func(effect.Usage), error) {
	if r.admit != nil {
		if err := r.admit(ctx, most); err != nil {
			return nil, err
		}
	}
	r.locked(func() { r.reserved = append(r.reserved, most) })
	return func(used effect.Usage) { r.locked(func() { r.settled = append(r.settled, used) }) }, nil
}

func (r *rig) Delegate(ctx context.Context, call effect.Call) (json.RawMessage, error) {
	r.locked(func() { r.delegated = append(r.delegated, call) })
	return r.perform(ctx, call)
}
