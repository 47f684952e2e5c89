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

// A Place is where baton is at work. Both paths are absolute.
type Place struct {
	Workspace, Root string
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

// SettingsFiles lists the files that Load reads.
func (p Place) SettingsFiles() []string {
	return []string{filepath.Join(p.Root, FileName), filepath.Join(p.Root, ".env"), filepath.Join(p.Root, ".mcp.json")}
}

func (p Place) engineConfig() runtime.Config {
	config := runtime.Config{Workspace: p.Workspace, Root: p.Root, Bundled: workflows.FS}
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

// Sandbox returns nil unless the flag or baton.toml asks for one.
func (p *Project) Sandbox(flag bool) *bindings.Sandbox {
	if !flag && !p.File.Sandbox {
		return nil
	}
	return &bindings.Sandbox{Write: p.File.SandboxWrite}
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

// Settings are the flags that shape a run. They are stored with each attempt, for a resume to keep.
type Settings struct {
	Model string `json:"model,omitempty"`
	// EnvModel is the BATON_MODEL that the run last had, and KeyModel the model that its keys implied. They
	// are kept so that a resume in another environment does not pay again.
	EnvModel    string       `json:"envModel,omitempty"`
	KeyModel    string       `json:"keyModel,omitempty"`
	Offline     bool         `json:"offline,omitempty"`
	DryRun      bool         `json:"-"`
	Concurrency int          `json:"concurrency,omitempty"`
	Caps        runtime.Caps `json:"caps,omitzero"`
	Allow       []string     `json:"allow,omitempty"`
	Sandbox     bool         `json:"sandbox,omitempty"`
	Batch       bool         `json:"batch,omitempty"`
	// Cache is the flag alone. The environment and baton.toml are read afresh for each attempt.
	Cache         CachePlace `json:"cache,omitempty"`
	CacheReadOnly bool       `json:"cacheReadOnly,omitempty"`
	NoCache       bool       `json:"noCache,omitempty"`
	// Remote holds, by name, the flags that send agents to workers. It never holds a secret.
	Remote map[string]string `json:"remote,omitempty"`
	// RoleRules is the [bindings.Config.RoleRules] that the run began with, or 0 for a new run.
	RoleRules int `json:"roleRules,omitempty"`
	// Families is the [bindings.Config.Families] that the run began with, or nil for a new run.
	Families map[string]string `json:"families,omitempty"`
}

// UnmarshalJSON reads the settings of a stored run. One that names no rules for roles, or no families, had the first.
func (s *Settings) UnmarshalJSON(stored []byte) error {
	type fields Settings
	s.RoleRules, s.Families = bindings.FirstRoleRules, bindings.FirstFamilies()
	return json.Unmarshal(stored, (*fields)(s))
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
func (e *Engine) Check(meta runtime.Meta) error {
	call := effect.Call{Op: "agent", Input: json.RawMessage(`{"prompt":"check"}`), Defaults: effect.Defaults{Model: meta.Model, Tools: meta.Tools}}
	_, err := e.Globals.Handlers[call.Op].Resolve(call)
	return err
}

// Close ends what the globals started.
func (e *Engine) Close() { e.release() }

// Engine builds the engine for one attempt. adjust, if not nil, has the last word on its configuration.
func (p *Project) Engine(settings Settings, adjust func(*runtime.Config)) (*Engine, error) {
	return p.engine(settings, nil, adjust)
}

// Traced returns a listener for one engine that also sends its runs to the project's collector, if there is one.
func (p *Project) Traced(onEvent func(effect.Event)) func(effect.Event) {
	send := trace.Listener(p.Env, p.Getenv)
	if send == nil || onEvent == nil {
		return onEvent
	}
	return func(event effect.Event) { onEvent(event); send(event) }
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
	settings.RoleRules = cmp.Or(settings.RoleRules, bindings.LatestRoleRules)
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
	globals, release, err := p.globals(&settings, bindings.Config{
		Workspace: p.Workspace, Root: p.Root, Env: p.Env,
		Model: cmp.Or(settings.Model, settings.EnvModel), DefaultModel: model, KeyModel: settings.KeyModel,
		Families: settings.Families, ReplyTokens: p.File.ReplyTokens,
		Aliases: aliases, Providers: p.File.Providers, Prices: p.File.Prices, RequirePrice: costCap > 0,
		Allow: slices.Concat(p.File.Allow, settings.Allow), FetchHosts: p.File.Fetch.AllowHosts, SearchURL: p.File.Search.URL,
		MCP: p.File.MCP, MCPJSON: p.MCPJSON, Secrets: secrets, PassEnv: p.File.PassEnv, Cache: p.cachePlace(settings),
		Offline: settings.Offline, DryRun: settings.DryRun, Batch: settings.Batch, RoleRules: settings.RoleRules, Sandbox: p.Sandbox(settings.Sandbox),
	})
	if err != nil {
		return nil, err
	}
	settings.KeyModel = globals.KeyModel()

	config := p.engineConfig()
	config.Bindings, config.Secrets = []effect.Binding{globals.Binding}, globals.Secrets
	config.Concurrency, config.Limits = cmp.Or(settings.Concurrency, p.File.Concurrency), limits
	config.Offline, config.Ephemeral = settings.Offline || settings.DryRun, settings.DryRun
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
		return nil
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
