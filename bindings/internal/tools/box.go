package tools

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/bindings/internal/checkout"
	"github.com/baton/baton/bindings/internal/files"
	"github.com/baton/baton/bindings/internal/mcp"
	"github.com/baton/baton/bindings/internal/network"
	"github.com/baton/baton/bindings/internal/sandbox"
	"github.com/baton/baton/bindings/internal/secrets"
	"github.com/baton/baton/runtime/effect"
)

// Config sets up a [Box].
type Config struct {
	Workspace *files.Workspace
	// Root is the folder of baton.toml, in which MCP servers run. Default: the workspace.
	Root string
	// Allow grants permissions: write, exec, shell, web.
	Allow []string
	// Partly names further tools, of which rules grant a part.
	Partly []string
	// Env is the whole environment of bash. It must hold no provider keys.
	Env []string
	// Sandbox is nil unless bash is confined.
	Sandbox *sandbox.Sandbox
	// FetchHosts are the private hosts, each with or without a port, that fetch may reach.
	FetchHosts []string
	// SearchURL is the address of a SearXNG server, or empty.
	SearchURL string
	MCP       map[string]mcp.Server
	// Secrets are blanked in all that a tool returns. Default: those that Env shows.
	Secrets *secrets.Known
}

// A Box holds the tools of one run. It is safe for concurrent use.
type Box struct {
	config  Config
	granted map[string]bool
	// usual are the tools of an agent that names none.
	usual []string
	guard network.Guard
	// web is made on first use, since reading certificates takes as long as a short run.
	web     func() *http.Client
	webUsed atomic.Bool
	engine  *url.URL
	servers *mcp.Pool
}

// NewBox checks the settings and starts nothing.
func NewBox(config Config) (*Box, error) {
	granted, err := Permissions(config.Allow)
	if err != nil {
		return nil, err
	}
	guard, err := network.NewGuard(config.FetchHosts, config.Env)
	if err != nil {
		return nil, err
	}
	engine, err := parseSearchURL(config.SearchURL)
	if err != nil {
		return nil, err
	}
	if config.Secrets == nil {
		config.Secrets = secrets.Collect(secrets.Sources{Env: config.Env})
	}
	servers, err := mcp.NewPool(config.MCP, cmp.Or(config.Root, config.Workspace.Dir()), config.Secrets)
	if err != nil {
		return nil, err
	}
	box := &Box{config: config, granted: granted, guard: guard, engine: engine, servers: servers}
	box.usual = Names(func(tool Builtin) bool { return box.Allowed(tool.Name) && !tool.OnlyByName })
	box.web = sync.OnceValue(func() *http.Client {
		box.webUsed.Store(true)
		return &http.Client{Transport: guard.Transport(), Timeout: fetchTimeout, CheckRedirect: checkRedirect}
	})
	return box, nil
}

// Guard returns the rules for the addresses that fetch may reach.
func (b *Box) Guard() network.Guard { return b.guard }

// Secrets returns all that the run knows to be secret.
func (b *Box) Secrets() *secrets.Known { return b.config.Secrets }

// Grants reports whether the run has a permission, such as "exec".
func (b *Box) Grants(permission string) bool { return b.granted[strings.ToLower(permission)] }

// Sandboxed reports whether commands must be confined.
func (b *Box) Sandboxed() bool { return b.config.Sandbox != nil }

// Servers returns a name for all the tools of each MCP server.
func (b *Box) Servers() (names []string) {
	for _, server := range b.servers.Names() {
		names = append(names, mcpPrefix+server)
	}
	return names
}

// Allowed reports whether a tool, in any spelling, exists and may be used.
func (b *Box) Allowed(name string) bool {
	_, err := b.resolve(name)
	return err == nil
}

// Resolve returns the canonical names of some tools, sorted. Nil stands for every allowed built-in tool
// that need not be named. The result is never nil.
func (b *Box) Resolve(names []string) ([]string, error) {
	if names == nil {
		return slices.Clone(b.usual), nil
	}
	resolved := make([]string, len(names))
	for i, name := range names {
		var err error
		if resolved[i], err = b.resolve(name); err != nil {
			return nil, err
		}
	}
	slices.Sort(resolved)
	return slices.Compact(resolved), nil
}

// AreUsual reports whether resolved names are the tools of an agent that names none.
func (b *Box) AreUsual(names []string) bool { return slices.Equal(names, b.usual) }

func (b *Box) resolve(typed string) (string, error) {
	// A rule stands for its tool.
	name, _, _ := strings.Cut(typed, "(")
	name = Canonical(name)
	if tool := Lookup(name); tool.Name != "" {
		if tool.Permission != "" && !b.granted[tool.Permission] && !slices.Contains(b.config.Partly, name) {
			return "", effect.Deniedf("the %s tool needs permission: add --allow %s", name, tool.Permission)
		}
		return name, nil
	}
	servers := b.servers.Names()
	if server, _, isMCP := splitMCP(name); isMCP {
		found, ok := findName(servers, server)
		if !ok {
			return "", fmt.Errorf("the tool %s needs a server: add [mcp.%s] to baton.toml%s, or set mcp_json = true if .mcp.json has it", typed, server, effect.Suggest(server, servers))
		}
		return mcpPrefix + found + name[len(mcpPrefix+server):], nil
	}
	known := append(Names(func(Builtin) bool { return true }), b.Servers()...)
	return "", fmt.Errorf("unknown tool %q%s: the tools are %s", typed, effect.Suggest(meant(name), known), strings.Join(known, ", "))
}

// findName prefers a name in the same letter case.
func findName(names []string, typed string) (string, bool) {
	if slices.Contains(names, typed) {
		return typed, true
	}
	if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, typed) }); i >= 0 {
		return names[i], true
	}
	return "", false
}

// Open returns the tools for one agent, which remember what that agent has read. It takes names as
// [Box.Resolve] does, and starts the MCP servers among them. The file tools and bash work in dir, a
// worktree, or in the workspace if that is empty.
// They add to the files that the agent has seen.
func (b *Box) Open(ctx context.Context, names []string, dir string, hashes *Seen) ([]Tool, error) {
	names, err := b.Resolve(names)
	if err != nil {
		return nil, err
	}
	workspace, err := b.WorkspaceFor(ctx, dir)
	if err != nil {
		return nil, err
	}
	env := b.config.Env
	if dir != "" {
		env = checkout.Env(env, dir)
	}
	agentKit := &kit{box: b, workspace: workspace, env: env, seen: &seenFiles{workspace: workspace, hashes: hashes}}
	opened := make([]Tool, 0, len(names))
	for _, tool := range Builtins(names) {
		opened = append(opened, tool.toolWith(agentKit))
	}
	remote, err := b.openMCP(ctx, names, workspace)
	if err != nil {
		return nil, err
	}
	return append(opened, remote...), nil
}

// Workspace returns the run's own files.
func (b *Box) Workspace() *files.Workspace { return b.config.Workspace }

// WorkspaceFor returns the files that a call sees.
func (b *Box) WorkspaceFor(ctx context.Context, dir string) (*files.Workspace, error) {
	workspace, revision := b.config.Workspace, effect.RevisionOf(ctx)
	switch {
	case revision.Commit != "":
		return workspace.At(revision.Commit)
	case dir == "":
		return workspace, nil
	case dir != checkout.DirOf(ctx):
		return workspace.Worktree(dir)
	case revision.Version != "":
		return workspace.TreeAt(dir, revision)
	}
	return workspace.Tree(dir)
}

// Close ends the MCP servers and the open connections.
func (b *Box) Close() {
	b.servers.Close()
	if b.webUsed.Load() {
		b.web().CloseIdleConnections()
	}
}
