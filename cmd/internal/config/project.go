package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/cmd/internal/trace"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/workflows"
)

// A Place is where baton is at work. The paths are absolute.
type Place struct {
	Workspace, Root string
	// Base is empty unless the workspace is someone else's. It is then the project's folder in which baton was started.
	Base string
	// Remote is nil in a program that has no workers.
	Remote Remote
}

// Locate returns the place for a workspace folder, "" being the current one.
func Locate(dir string) (Place, error) {
	workspace, err := filepath.Abs(dir)
	if err != nil {
		return Place{}, err
	}
	if info, err := os.Stat(workspace); err != nil || !info.IsDir() {
		return Place{}, fmt.Errorf("%s is not a folder", cmp.Or(dir, workspace))
	}
	return Place{Workspace: workspace, Root: runtime.FindRoot(workspace)}, nil
}

// History returns the project's runs.
func (p Place) History() runtime.History { return runtime.History{Root: p.Root} }

// SettingsFiles lists the files that Load reads, and then Claude Code's, which the globals do.
func (p Place) SettingsFiles() []string {
	own := []string{filepath.Join(p.Root, FileName), filepath.Join(p.Root, ".env"), filepath.Join(p.Root, ".mcp.json")}
	return append(own, bindings.SettingsFiles(p.Root, os.Environ())...)
}

func (p Place) engineConfig() runtime.Config {
	config := runtime.Config{Workspace: p.Workspace, Root: p.Root, Base: p.Base, Bundled: workflows.FS}
	if dir, err := os.UserConfigDir(); err == nil {
		config.WorkflowDirs = append(config.WorkflowDirs, filepath.Join(dir, "baton", "workflows"))
	}
	if home, err := os.UserHomeDir(); err == nil {
		config.WorkflowDirs = append(config.WorkflowDirs, filepath.Join(home, ".claude", "workflows"))
	}
	return config
}

// Catalog returns an engine that can find and load workflows, but has no globals to run them with.
func (p Place) Catalog() (*runtime.Engine, error) { return runtime.New(p.engineConfig()) }

// A Project is a place with its settings as they were when it was loaded.
type Project struct {
	Place
	File File
	// Env is the process's environment over that of .env.
	Env []string
	// MCPJSON is the text of .mcp.json, if baton.toml says to use that.
	MCPJSON string
	// SharesProviders is as in [bindings.Config], for the engines that are made of the project.
	SharesProviders *bindings.Standard
	// CopyOf is as in [bindings.Config].
	CopyOf string
	// Rules are the ask and deny rules of File.
	Rules []bindings.Rule
	// Warnings name the lines of .env that are probably mistakes.
	Warnings []string
}

// Load reads baton.toml, .env and .mcp.json.
func (p Place) Load() (*Project, error) {
	paths := p.SettingsFiles()
	text, err := readText(paths[0])
	if err != nil {
		return nil, err
	}
	project := &Project{Place: p}
	if project.File, err = Parse(text); err != nil {
		return nil, err
	}
	if project.Rules, err = readRules(text); err != nil {
		return nil, err
	}
	if text, err = readText(paths[1]); err != nil {
		return nil, err
	}
	project.Env, project.Warnings = parseDotEnv(text, os.LookupEnv)
	project.Env = append(project.Env, os.Environ()...)
	if project.File.MCPJSON {
		if text, err = readText(paths[2]); err != nil {
			return nil, err
		}
		// A missing file is protected too, or an agent could make it.
		project.MCPJSON = cmp.Or(text, `{"mcpServers":{}}`)
	}
	return project, nil
}

// Getenv returns a variable of the project's environment.
func (p *Project) Getenv(name string) string {
	for _, entry := range slices.Backward(p.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// Model returns the model that the environment or baton.toml names, or "".
func (p *Project) Model() string {
	model, _, _ := p.File.models() // Engine reports the error.
	return cmp.Or(p.Getenv("BATON_MODEL"), model)
}

// An Engine is one with the standard globals. Close it when its calls have ended.
type Engine struct {
	*runtime.Engine
	// Settings are those that it was made with, and what the environment added.
	Settings Settings
	Globals  *bindings.Standard
	release  func()
	// secrets is the meta.secrets that the globals were made for, and withSecrets makes the engine again for another.
	secrets     []string
	withSecrets func([]string) (*Engine, error)
}

// Load finds a workflow, and fits the engine to its meta.secrets, which only the loaded script can tell.
func (e *Engine) Load(reference string) (*runtime.Workflow, error) {
	workflow, err := e.Engine.Load(reference)
	if err != nil || slices.Equal(workflow.Meta.Secrets, e.secrets) {
		return workflow, err
	}
	fitted, err := e.withSecrets(workflow.Meta.Secrets)
	if err != nil {
		return workflow, err
	}
	e.Close()
	*e = *fitted
	return e.Engine.Load(reference)
}

// Check returns why an agent with a workflow's model and tools could not be called. It sends nothing.
func (e *Engine) Check(defaults effect.Defaults) error {
	call := effect.Call{Op: "agent", Input: json.RawMessage(`{"prompt":"check"}`), Defaults: defaults, Rules: effect.LatestRules}
	_, err := e.Globals.Handlers[call.Op].Resolve(call)
	return err
}

// Close ends what the globals started.
func (e *Engine) Close() { e.release() }

// Engine builds the engine for one attempt. adjust, if not nil, has the last word on its configuration.
func (p *Project) Engine(settings Settings, adjust func(*runtime.Config)) (*Engine, error) {
	there := p.With(&settings)
	return there.engine(settings, nil, adjust)
}

// Traced returns a listener for one engine that also sends its runs to the project's collector, if there is one.
func (p *Project) Traced(onEvent func(effect.Event)) func(effect.Event) {
	send := trace.Listener(p.Env, p.Getenv)
	if send == nil || onEvent == nil {
		return onEvent
	}
	return func(event effect.Event) {
		onEvent(event)
		send(event)
	}
}

// MachineConfig returns the part of the globals' configuration that a worker has too: all but the choice of a model,
// and what a script adds.
func (p *Project) MachineConfig(flags Settings) bindings.Config {
	s := p.InEffect(flags)
	config := bindings.Config{
		Workspace: p.Workspace, Root: p.Root, Base: p.Base, CopyOf: p.CopyOf, Env: p.Env, PassEnv: p.File.PassEnv, Cache: string(s.Cache),
		Providers: p.File.Providers, Prices: p.File.Prices, KeyModel: s.KeyModel, Families: s.Families,
		Rules: p.Rules, NoHooks: p.File.Hooks != nil && !*p.File.Hooks,
		Allow: s.Allow, FetchHosts: p.File.Fetch.AllowHosts, SearchURL: p.File.Search.URL, MCP: p.File.MCP, MCPJSON: p.MCPJSON,
		Offline: s.Offline, DryRun: s.DryRun, Batch: s.Batch, CredentialSettings: p.File.credentials(),
	}
	if s.Sandbox {
		config.Sandbox = &bindings.Sandbox{Write: p.File.SandboxWrite}
	}
	return config
}

func (p *Project) engine(settings Settings, secrets []string, adjust func(*runtime.Config)) (*Engine, error) {
	limits, err := p.File.Limits.parse()
	if err != nil {
		return nil, err
	}
	costCap := limits.Cost
	if settings.Caps.Cost != nil {
		costCap = *settings.Caps.Cost
	}
	settings.EnvModel = cmp.Or(p.Getenv("BATON_MODEL"), settings.EnvModel)
	if settings.Families == nil {
		settings.Families = bindings.Families()
	}
	model, aliases, err := p.File.models()
	if err != nil {
		return nil, err
	}
	store, err := p.Cache(settings)
	if err != nil {
		return nil, err
	}
	forGlobals := p.MachineConfig(settings)
	forGlobals.Model = cmp.Or(settings.Model, settings.EnvModel)
	forGlobals.DefaultModel = model
	forGlobals.Aliases = aliases
	forGlobals.ReplyTokens = p.File.ReplyTokens
	forGlobals.RequirePrice = costCap > 0 || p.File.Budget != Budget{}
	forGlobals.Secrets = secrets
	forGlobals.SharesProviders = p.SharesProviders
	globals, release, err := p.globals(&settings, forGlobals)
	if err != nil {
		return nil, err
	}
	settings.KeyModel = globals.KeyModel()

	config := p.engineConfig()
	config.Bindings = []effect.Binding{globals.Binding}
	config.Secrets = globals.Secrets
	config.Concurrency = p.InEffect(settings).Concurrency
	config.Limits = limits
	config.Budget = p.File.Budget.Amounts()
	config.Offline = settings.Offline || settings.DryRun
	config.Ephemeral = settings.DryRun
	if !settings.Offline {
		config.Cache, config.CacheReadOnly = store, settings.CacheReadOnly
	}
	config.Admit = func(workflow *runtime.Workflow) error {
		missing, err := globals.Missing(workflow.Meta.Allow)
		if err != nil {
			return fmt.Errorf("meta.allow: %w", err)
		}
		if len(missing) > 0 {
			return effect.Deniedf("it needs permissions that are not granted; run it with --allow %s", strings.Join(missing, ","))
		}
		if err := globals.CheckSecrets(workflow.Meta.Secrets); err != nil {
			return fmt.Errorf("meta.secrets: %w", err)
		}
		return globals.CheckHooks(workflow.Meta.Allow, workflow.Meta.Tools)
	}
	if adjust != nil {
		adjust(&config)
	}
	if !settings.DryRun {
		config.OnEvent = p.Traced(config.OnEvent)
	}
	engine, err := runtime.New(config)
	withSecrets := func(names []string) (*Engine, error) { return p.engine(settings, names, adjust) }
	return &Engine{Engine: engine, Settings: settings, Globals: globals, release: release, secrets: secrets, withSecrets: withSecrets}, err
}
