// Package bindings has the standard globals of a workflow: agent, parallel, fs, exec and the rest.
package bindings

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/baton/baton/bindings/internal/agent"
	"github.com/baton/baton/bindings/internal/checkout"
	"github.com/baton/baton/bindings/internal/collation"
	"github.com/baton/baton/bindings/internal/command"
	"github.com/baton/baton/bindings/internal/fetch"
	"github.com/baton/baton/bindings/internal/files"
	"github.com/baton/baton/bindings/internal/final"
	"github.com/baton/baton/bindings/internal/hooks"
	"github.com/baton/baton/bindings/internal/network"
	"github.com/baton/baton/bindings/internal/policy"
	"github.com/baton/baton/bindings/internal/repeats"
	"github.com/baton/baton/bindings/internal/rows"
	"github.com/baton/baton/bindings/internal/sandbox"
	"github.com/baton/baton/bindings/internal/secrets"
	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/bindings/internal/trees"
	"github.com/baton/baton/runtime/effect"
)

// Types is baton.d.ts, which declares the globals for editors.
//
//go:embed baton.d.ts
var Types string

//go:embed prelude/*.js prelude/ondemand/*.js
var preludeFiles embed.FS

// Standard is the standard globals for one attempt. Close it when its calls have ended.
type Standard struct {
	effect.Binding
	// Secrets are all the credentials that the settings and the environment hold, for the engine to blank.
	Secrets []string

	tools   *tools.Box
	agents  *agent.Service
	sandbox *sandbox.Sandbox
	trees   *trees.Trees

	policy *policy.Policy
	allow  []string
	known  *secrets.Known
	// live is false for a run that sends no request with an effect.
	live bool
}

// New checks the settings and returns the globals. It leaves nothing running.
func New(config Config) (_ *Standard, err error) {
	if config.Workspace, err = filepath.Abs(config.Workspace); err != nil {
		return nil, err
	}
	config.Root = cmp.Or(config.Root, config.Workspace)
	if config.Env == nil {
		config.Env = os.Environ()
	}
	inForce, err := policy.Load(policy.Config{
		Workspace: cmp.Or(config.CopyOf, config.Workspace), Root: config.Root, Base: config.Base,
		Env: config.Env, Allow: config.Allow, Rules: config.Rules, NoHooks: config.NoHooks,
	})
	if err != nil {
		return nil, err
	}
	allow := config.Allow
	config.Allow = inForce.Permissions
	known, servers, err := secretsAndServers(config)
	if err != nil {
		return nil, err
	}
	gitEnv := known.Env(secrets.Command)
	commandEnv := gitEnv
	if config.Sandbox != nil {
		commandEnv = known.Env(secrets.Confined)
	}

	confinement, err := newSandbox(config, gitEnv)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			confinement.Close()
		}
	}()
	workspace, err := files.New(files.Config{
		Dir: config.Workspace, StateDir: filepath.Join(config.Root, ".baton"), Offline: config.Offline, DryRun: config.DryRun, Secrets: known.Set,
		ProtectMCPJSON: config.MCPJSON != "", ReadOnly: confinement.Protected(), GitEnv: gitEnv,
	})
	if err != nil {
		return nil, err
	}
	box, err := tools.NewBox(tools.Config{
		Workspace: workspace, Root: config.Root, Allow: config.Allow, Partly: inForce.GrantedTools(), Env: commandEnv, Sandbox: confinement,
		FetchHosts: config.FetchHosts, SearchURL: config.SearchURL, MCP: servers, Secrets: known,
	})
	if err != nil {
		return nil, err
	}
	if err := inForce.Check(box.Allowed); err != nil {
		return nil, err
	}
	commands := command.Config{
		Workspace: workspace, Env: commandEnv, Secrets: known.Listed, Sandbox: confinement, Allowed: box.Grants("exec"), Offline: config.Offline, DryRun: config.DryRun,
	}
	worktrees := trees.New(trees.Config{
		Config:   checkout.Config{Workspace: config.Workspace, StateDir: filepath.Join(config.Root, ".baton"), Env: gitEnv, Secrets: known.Set},
		MayWrite: box.Grants("write"), MayExec: commands.Allowed, StandIn: config.Offline || config.DryRun, Setup: commands.Setup,
	})
	var sibling *agent.Service
	if config.SharesProviders != nil {
		sibling = config.SharesProviders.agents
	}
	agents, err := agent.New(agent.Config{
		Workspace: config.Workspace, Root: config.Root, Base: config.Base, Env: known.Env(secrets.Providers),
		Model: config.Model, DefaultModel: config.DefaultModel, KeyModel: config.KeyModel, Families: config.Families, ReplyTokens: config.ReplyTokens,
		Aliases: config.Aliases, Providers: config.Providers, Prices: config.Prices, RequirePrice: config.RequirePrice,
		Offline: config.Offline, DryRun: config.DryRun, Remote: config.Remote, Batch: config.Batch, Sibling: sibling, Tools: box, Trees: worktrees,
		Worker: config.Worker, Policy: inForce, Hooks: hooks.Runner{Root: config.Root, Env: commandEnv, Sandbox: confinement, Secrets: known.Set},
	})
	if err != nil {
		return nil, err
	}

	handlers := worktrees.FileHandlers(workspace)
	maps.Copy(handlers, worktrees.Handlers())
	handlers[agent.Op] = agents.Handler()
	handlers["exec"] = command.Handler(commands)
	handlers["fetch"] = fetch.Handler(fetch.Config{
		Guard: box.Guard(), Secrets: known, Allowed: box.Grants("web"), Offline: config.Offline, DryRun: config.DryRun,
	})
	functions := map[string]func(json.RawMessage) (any, error){
		"parseFinal": parseFinal, "formatFinal": formatFinal, "repeatedIssue": repeatedIssue, "toJSON": toJSON,
		"compare": collation.Compare, "checkSecret": known.Listed.CheckListed,
		"mayAsk": func(json.RawMessage) (any, error) { return inForce.MayAsk(), nil },
	}
	onDemand, _ := fs.Sub(preludeFiles, "prelude/ondemand") // The path is valid.
	prelude, err := readPrelude()
	binding := effect.Binding{Prelude: prelude, OnDemand: onDemand, Handlers: handlers, Functions: functions, Probes: workspace.Probes(), Batches: agents.Batches(), Trees: worktrees}
	binding.Pack = agents.Pack
	maps.Copy(functions, rows.Functions())
	binding.FindWaste = agents.FindWaste
	binding.Prepare = workspace.ClearStandIns
	maps.Copy(binding.Probes, agents.Probes())
	agents.FollowChanges(handlers)
	binding.Probes[checkout.BranchProbe] = checkout.ProbeBranch(config.Workspace, gitEnv)
	agents.AddProbes(binding.Probes)
	functions["denied"] = denied(agents)
	functions["trusted"] = func(json.RawMessage) (any, error) { return config.Base == "", nil }
	return &Standard{
		policy: inForce, allow: allow,
		Binding: binding, Secrets: known.Values, tools: box, agents: agents, sandbox: confinement, trees: worktrees,
		known: known, live: !config.Offline && !config.DryRun,
	}, err
}

func newSandbox(config Config, env []string) (*sandbox.Sandbox, error) {
	granted, err := tools.Permissions(config.Allow)
	if config.Sandbox == nil || err != nil {
		return nil, err
	}
	return sandbox.New(sandbox.Config{
		Workspace: config.Workspace, Root: config.Root, Env: env,
		Write: config.Sandbox.Write, Network: granted["web"],
	})
}

// Missing returns the permissions and rules of a list that are not granted. The error is for one that does not exist.
func (s *Standard) Missing(permissions []string) (missing []string, err error) {
	for _, permission := range permissions {
		if err := CheckAllow(permission); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(SplitAllow(permission), func(wanted string) bool { return !Grants(s.allow, wanted) }) {
			missing = append(missing, permission)
		}
	}
	return missing, nil
}

// MostAfter returns the greatest usage that the next request of an agent call can have on another machine, after
// entries whose values have so many bytes. largest is the most that one request to its model has been seen to use, or zero.
func (s *Standard) MostAfter(request effect.Request, entryBytes int64, largest effect.Usage) effect.Usage {
	return s.agents.Most(request, entryBytes, largest)
}

// HTTPClient returns a client that follows the proxy and certificate variables of an environment, and no redirect.
func HTTPClient(env []string) *http.Client { return network.Client(env) }

// Providers returns the names of the providers that may answer an agent call.
func Providers(request effect.Request) []string { return agent.Providers(request) }

// Confined reports whether an agent call can run commands that the sandbox must confine.
func (s *Standard) Confined(request effect.Request) bool {
	return s.sandbox != nil && agent.RunsCommands(request)
}

// KeyModel returns the model that is used when nothing names one, or "" if there is no key.
func (s *Standard) KeyModel() string { return s.agents.KeyModel() }

// Close ends the MCP servers that were started, and removes the sandbox's temporary folder.
func (s *Standard) Close() {
	s.tools.Close()
	s.trees.Close()
	s.sandbox.Close()
}

// ForgetRuns removes the checkouts and the refs under refs/baton/ that some runs of a project have left in its
// repository. Their branches stay, and so does whatever someone else has put in a checkout. With ignored, the
// git-ignored files that deleted runs have made in their checkouts go too.
func ForgetRuns(ctx context.Context, root string, runs []string, ignored bool, notice func(string)) error {
	for i := 0; i < len(runs) && ignored; i++ {
		_ = os.RemoveAll(agent.ApprovalsDir(root, runs[i])) // It holds only empty files.
	}
	from := checkout.Config{Workspace: root, StateDir: filepath.Join(root, ".baton"), Env: os.Environ(), DropIgnored: ignored}
	return trees.New(trees.Config{Config: from}).Forget(ctx, runs, notice)
}

func readPrelude() (sources []string, err error) {
	names, err := fs.Glob(preludeFiles, "prelude/*.js")
	for _, name := range names {
		source, readErr := preludeFiles.ReadFile(name)
		sources, err = append(sources, string(source)), errors.Join(err, readErr)
	}
	return sources, err
}

// ParseFinal returns the value of the FINAL line in a text, checked against a contract, which may be nil.
// mismatch says what is wrong with the text, and err what is wrong with the contract.
func ParseFinal(text string, contract json.RawMessage) (value json.RawMessage, mismatch string, err error) {
	parsed, err := final.ParseContract(contract)
	if err != nil {
		return nil, "", err
	}
	value, wrong := final.Parse(text, parsed)
	if wrong != nil {
		mismatch = wrong.Error()
	}
	return value, mismatch, nil
}

func parseFinal(input json.RawMessage) (any, error) {
	var call struct {
		Text     string
		Contract json.RawMessage
	}
	if json.Unmarshal(input, &call) != nil {
		return nil, errors.New("parseFinal: the text must be a string")
	}
	value, mismatch, err := ParseFinal(call.Text, call.Contract)
	if err != nil {
		return nil, errors.New("parseFinal: " + err.Error())
	}
	if mismatch != "" {
		return map[string]any{"ok": false, "reason": mismatch}, nil
	}
	return map[string]any{"ok": true, "value": value}, nil
}

// toJSON returns the text that the host makes of a script's value, which is empty for one that JSON cannot hold.
func toJSON(input json.RawMessage) (any, error) { return string(input), nil }

func formatFinal(input json.RawMessage) (any, error) { return final.Format(input) }

func repeatedIssue(input json.RawMessage) (any, error) {
	var call struct{ Issues, Earlier []string }
	err := json.Unmarshal(input, &call)
	if issue, found := repeats.First(call.Issues, call.Earlier); found {
		return issue, err
	}
	return nil, err
}
