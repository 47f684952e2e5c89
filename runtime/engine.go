// Package runtime runs workflows: it loads a script, performs its calls within caps, and journals them so
// that no finished call is paid for twice.
//
// An [Engine] has no globals of its own. Package bindings has the standard ones.
package runtime

import (
	"cmp"
	"context"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/observe"
	"github.com/baton/baton/runtime/internal/runner"
	"github.com/baton/baton/runtime/internal/script"
	"github.com/baton/baton/runtime/internal/vm"
	"github.com/baton/baton/runtime/secret"
)

// The defaults for a run.
const (
	DefaultConcurrency = 16
	DefaultMaxCalls    = 1000
)

// Config sets up an [Engine]. Every field has a default.
type Config struct {
	// Workspace is the folder that paths are relative to. Default: the current one.
	Workspace string
	// Root is the project root, which holds the runs in .baton. Default: [FindRoot] of Workspace.
	Root string
	// Base is the absolute path of the folder from which workflows are looked up. Default: Workspace. Set it, and Root,
	// for a workspace whose own workflows must not run.
	Base string
	// WorkflowDirs are searched after the project's folders, and Bundled after those.
	WorkflowDirs []string
	Bundled      fs.FS
	// Bindings give scripts their globals. A later one can replace what an earlier one defines.
	Bindings []effect.Binding

	// Concurrency is how many agents and commands run at once. Default: DefaultConcurrency.
	Concurrency int
	// Limits cap every run. Of these and a workflow's meta.limits, the lower holds.
	// Default: DefaultMaxCalls, and no other cap.
	Limits effect.Limits
	// Budget caps the sum of all runs under Root, in every process that has one. Offline runs do not count.
	Budget effect.Budget
	// Admit can refuse a workflow, nested ones too, before it starts. Default: all are admitted.
	Admit func(*Workflow) error
	// Secrets are blanked in every result, event and journal.
	Secrets []string
	// Offline labels runs whose answers are stand-ins.
	Offline bool
	// Ephemeral runs store nothing, and so cannot be resumed.
	Ephemeral bool
	// Cache holds answers that all runs share. Nothing is added to it if CacheReadOnly or Offline is set.
	Cache         effect.Cache
	CacheReadOnly bool

	// OnEvent receives each event, one at a time. The run waits for it, and must not be called from it.
	OnEvent func(effect.Event)
	// Ask puts a question to a person, one at a time. When it is nil or fails, the question waits for
	// [History.Answer].
	Ask func(context.Context, effect.Question) (string, error)

	// MaxStep is how long a script may compute without waiting for a call. Default: 30 seconds.
	MaxStep time.Duration
	// MaxMemory is the size of the process's heap, in bytes, at which a script is ended. Default: 2 GB.
	MaxMemory uint64
	// OnStuck is called, on another goroutine, if a script past one of those limits cannot be interrupted.
	// The attempt has been recorded as failed by then, and OnEvent has had its end. The only remedy is to
	// end the process.
	OnStuck func(*effect.Problem)
}

// An Engine loads and runs workflows. It is safe for concurrent use.
type Engine struct {
	config    Config
	loader    script.Loader
	forRunner runner.Engine
}

// New returns an engine.
func New(config Config) (*Engine, error) {
	var err error
	if config.Workspace, err = filepath.Abs(config.Workspace); err != nil {
		return nil, err
	}
	if config.Root == "" {
		config.Root = FindRoot(config.Workspace)
	}
	if config.Root, err = filepath.Abs(config.Root); err != nil {
		return nil, err
	}
	config.Concurrency = cmp.Or(max(config.Concurrency, 0), DefaultConcurrency)
	config.MaxStep = cmp.Or(config.MaxStep, 30*time.Second)
	config.MaxMemory = cmp.Or(config.MaxMemory, 2<<30)

	globals := effect.Binding{
		Handlers:  runner.BuiltInHandlers(),
		Functions: map[string]func(json.RawMessage) (any, error){},
		Probes:    map[string]func(context.Context, json.RawMessage) string{},
	}
	var onDemand []fs.FS
	var prepare []func(notice func(string)) error
	for _, binding := range config.Bindings {
		if binding.OnDemand != nil {
			onDemand = append([]fs.FS{binding.OnDemand}, onDemand...)
		}
		globals.Prelude = append(globals.Prelude, binding.Prelude...)
		maps.Copy(globals.Handlers, binding.Handlers)
		maps.Copy(globals.Functions, binding.Functions)
		maps.Copy(globals.Probes, binding.Probes)
		if binding.Prepare != nil {
			prepare = append(prepare, binding.Prepare)
		}
		if binding.Pack != nil {
			globals.Pack = binding.Pack
		}
		if binding.FindWaste != nil {
			globals.FindWaste = binding.FindWaste
		}
		globals.Trees = cmp.Or(binding.Trees, globals.Trees)
		globals.Batches = cmp.Or(binding.Batches, globals.Batches)
	}
	go vm.Precompile(globals.Prelude)
	loader := script.Loader{Workspace: cmp.Or(config.Base, config.Workspace), FilesDir: config.Workspace, Root: config.Root, UserDirs: config.WorkflowDirs, Bundled: config.Bundled}
	return &Engine{config: config, loader: loader, forRunner: runner.Engine{
		Workspace: observe.Workspace{Dir: config.Workspace, Probes: globals.Probes}, Globals: globals, OnDemand: onDemand, Prepare: prepare, Concurrency: config.Concurrency,
		Secrets: secret.NewSet(config.Secrets), Offline: config.Offline, Ephemeral: config.Ephemeral, OnEvent: config.OnEvent, Ask: config.Ask,
		Cache: config.Cache, CacheReadOnly: config.CacheReadOnly, Budget: config.Budget,
		Guard: vm.Guard{Step: config.MaxStep, Memory: config.MaxMemory, Stuck: config.OnStuck},
	}}, nil
}

// FindRoot returns the nearest folder, from an absolute one upwards, that has a baton.toml or a .git.
// If none has, it is the folder itself.
func FindRoot(dir string) string {
	for candidate := dir; ; candidate = filepath.Dir(candidate) {
		for _, marker := range []string{"baton.toml", ".git"} {
			if info, err := os.Stat(filepath.Join(candidate, marker)); err == nil && (marker == ".git" || !info.IsDir()) {
				return candidate
			}
		}
		if candidate == filepath.Dir(candidate) {
			return dir
		}
	}
}

// History returns the project's stored runs.
func (e *Engine) History() History { return History{Root: e.config.Root} }

// Run runs a workflow once, as a new run. args is any value that encoding/json can write, or nil.
// The error is for a workflow that does not load; all else is in the outcome.
func (e *Engine) Run(ctx context.Context, name string, args any) (effect.Outcome, error) {
	workflow, err := e.Load(name)
	if err != nil {
		return effect.Outcome{}, err
	}
	var options Options
	if args != nil {
		if options.Args, err = effect.JSON(args); err != nil {
			return effect.Outcome{}, err
		}
	}
	run := e.NewRun()
	outcome := run.Attempt(ctx, workflow, options)
	return outcome, run.Close()
}
