package runtime_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// A rig is a project with the standard globals, whose agents are a Go function.
type rig struct {
	t      testing.TB
	dir    string
	agent  func(ctx context.Context, host effect.Host, prompt string) (any, error)
	adjust func(*runtime.Config)

	mu      sync.Mutex
	events  []effect.Event
	onEvent func(effect.Event)
}

func newRig(t testing.TB) *rig {
	return &rig{t: t, dir: t.TempDir(), agent: func(ctx context.Context, host effect.Host, prompt string) (any, error) {
		return "re: " + prompt, pay(ctx, host, effect.Usage{Input: 1})
	}}
}

func pay(ctx context.Context, host effect.Host, usage effect.Usage) error {
	settle, err := host.Reserve(ctx, usage)
	if err == nil {
		settle(usage)
	}
	return err
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r *rig) write(name, text string) {
	path := filepath.Join(r.dir, name)
	must(0, os.MkdirAll(filepath.Dir(path), 0o700))
	must(0, os.WriteFile(path, []byte(text), 0o600))
}

func (r *rig) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(r.dir, name))
	return string(content)
}

func (r *rig) engine() *runtime.Engine {
	globals := must(bindings.New(bindings.Config{Workspace: r.dir, Env: []string{"PATH=" + os.Getenv("PATH")}, Allow: []string{"exec"}}))
	r.t.Cleanup(globals.Close)
	globals.Handlers["agent"] = effect.Handler{
		Resolve: func(call effect.Call) (effect.Request, error) {
			var fields effect.Fields
			err := json.Unmarshal(call.Input, &fields)
			return effect.Request{Fields: fields, Class: effect.Agent}, err
		},
		Perform: func(ctx context.Context, host effect.Host, request effect.Request) (any, error) {
			var prompt string
			must(0, json.Unmarshal(request.Fields["prompt"], &prompt))
			return r.agent(ctx, host, prompt)
		},
	}
	config := runtime.Config{Workspace: r.dir, Root: r.dir, Bindings: []effect.Binding{globals.Binding}, OnEvent: func(event effect.Event) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if event.Type == effect.EventAttempt {
			r.events = nil
		}
		r.events = append(r.events, event)
		if r.onEvent != nil {
			r.onEvent(event)
		}
	}}
	if r.adjust != nil {
		r.adjust(&config)
	}
	return must(runtime.New(config))
}

// attempt runs main.js, as a new run if id is empty.
func (r *rig) attempt(ctx context.Context, id string, options runtime.Options) effect.Outcome {
	engine := r.engine()
	workflow, err := engine.Load("main.js")
	if err != nil {
		return runtime.Refused(err)
	}
	run := engine.NewRun()
	if id != "" {
		if run, err = engine.History().Open(id); err != nil {
			return runtime.Refused(err)
		}
	}
	defer run.Close()
	return run.Attempt(ctx, workflow, options)
}

func (r *rig) run(source string) effect.Outcome {
	r.write("main.js", source)
	return r.attempt(r.t.Context(), "", runtime.Options{})
}

func (r *rig) resume(id string) effect.Outcome {
	return r.attempt(r.t.Context(), id, runtime.Options{})
}

func (r *rig) journal(id string) string { return filepath.Join(".baton", "runs", id, "journal.jsonl") }

func (r *rig) done(outcome effect.Outcome) effect.Outcome {
	r.t.Helper()
	if outcome.Status != effect.Done {
		r.t.Fatalf("status %s: %v\n%s", outcome.Status, outcome.Error, r.read("main.js"))
	}
	return outcome
}
