// Package policy gathers what a run's agents may do: its permissions, and the rules and hooks of the project's and the
// user's settings.
package policy

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/hooks"
	"github.com/baton/baton/bindings/internal/process"
	"github.com/baton/baton/bindings/internal/rules"
	"github.com/baton/baton/bindings/internal/sandbox"
	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/runtime/effect"
)

// Config holds the settings of bindings.Config that concern rules, under the same names.
type Config struct {
	Workspace, Root, Base string
	Env                   []string
	Allow                 []string
	Rules                 []rules.Rule
	NoHooks               bool
}

// A Policy is the rules and hooks of one attempt.
type Policy struct {
	// Permissions are the entries of Allow that are no rules.
	Permissions []string `json:"-"`
	// Rules are those about a tool that baton has, or that a script may define.
	Rules []rules.Rule `json:"rules"`
	// Hooks are those that run if exec is granted.
	Hooks []hooks.Hook `json:"hooks"`
	// LeftOut says what of the settings has no effect in baton. Notices is the part that every run tells.
	LeftOut []string `json:"leftOut"`
	Notices []string `json:"-"`

	Place rules.Place `json:"-"`
	// Protection keeps agents from changing the settings files and the hooks' scripts.
	Protection []rules.Rule `json:"-"`
	// unreadable are the rules that cannot be read.
	unreadable  []rules.Rule
	hooksAreOff bool
}

// A File is one of Claude Code's settings files.
type File struct{ Path, Name string }

// Files returns those that a project's runs read, the user's first.
func Files(root string, env []string) (files []File) {
	if folder, _ := process.Getenv(env, "CLAUDE_CONFIG_DIR"); folder != "" {
		files = append(files, File{filepath.Join(folder, "settings.json"), "$CLAUDE_CONFIG_DIR/settings.json"})
	} else if home := homeOf(env); home != "" && home != root {
		files = append(files, File{filepath.Join(home, ".claude", "settings.json"), "~/.claude/settings.json"})
	}
	for _, name := range []string{".claude/settings.json", ".claude/settings.local.json"} {
		files = append(files, File{filepath.Join(root, filepath.FromSlash(name)), name})
	}
	return files
}

func homeOf(env []string) string {
	home, _ := process.Getenv(env, "HOME")
	profile, _ := process.Getenv(env, "USERPROFILE")
	return cmp.Or(home, profile)
}

// Load reads the settings files. An error in one is an [effect.Problem].
func Load(config Config) (*Policy, error) {
	p := &Policy{Place: rules.Place{Workspace: Slashed(config.Workspace), Root: Slashed(config.Root), Home: Slashed(homeOf(config.Env))}}
	if config.Base != "" {
		p.Place.Root = p.Place.Workspace
	}
	var granted []rules.Rule
	var err error
	if p.Permissions, granted, err = SplitAllow(config.Allow); err != nil {
		return nil, err
	}
	for _, rule := range slices.Concat(granted, config.Rules) {
		// Beside allow, a permission's name means the tools that it grants.
		meant := tools.Names(func(tool tools.Builtin) bool { return tool.Permission == rule.Text && rule.Text != "" })
		if meant == nil {
			meant = []string{rule.Text}
		}
		for _, rule.Text = range meant {
			p.addRule(rule)
		}
	}
	for _, file := range Files(config.Root, config.Env) {
		if err := p.readFile(file, config.NoHooks); err != nil {
			return nil, err
		}
	}
	p.protect(config.Root)
	if p.hooksAreOff && len(p.Hooks) > 0 {
		p.Hooks = nil
		p.LeftOut = append(p.LeftOut, "every hook, since the settings have disableAllHooks")
	}
	return p, nil
}

func (p *Policy) protect(root string) {
	add := func(pattern string) {
		p.Protection = append(p.Protection, rules.Rule{Kind: rules.Deny, Text: "Edit(" + pattern + ")", File: "baton itself"})
	}
	realRoot, _ := filepath.EvalSymlinks(root) // Without a root there is no link in it.
	for _, name := range sandbox.SettingsPaths {
		add("**/" + name)
		add("~/" + name)
		target, err := filepath.EvalSymlinks(filepath.Join(root, name))
		if below, _ := filepath.Rel(realRoot, target); err == nil && filepath.IsLocal(below) && filepath.ToSlash(below) != name {
			add("/" + filepath.ToSlash(below))
		}
	}
}

// MayAsk reports whether a rule or a hook can put a tool call to a person.
func (p *Policy) MayAsk() bool {
	return len(p.Hooks) > 0 || slices.ContainsFunc(p.Rules, func(rule rules.Rule) bool { return rule.Kind == rules.Ask })
}

// HooksOf returns the hooks of an event whose matchers take a tool, by Claude Code's name for it.
func (p *Policy) HooksOf(event, tool string) (found []hooks.Hook) {
	for _, hook := range p.Hooks {
		if covers, _ := hook.Covers(tool); covers && hook.Event == event {
			found = append(found, hook)
		}
	}
	return found
}

// Slashed returns an absolute path as a [rules.Place] holds it.
func Slashed(path string) string {
	if path == "" {
		return ""
	}
	return "/" + strings.TrimPrefix(filepath.ToSlash(filepath.Clean(path)), "/")
}

// SplitAllow tells the permissions in a list such as ["write,web", "Bash(npm test)"] from its rules.
func SplitAllow(allow []string) (permissions []string, granted []rules.Rule, err error) {
	for _, entry := range allow {
		for _, item := range rules.Split(entry) {
			rule := rules.Rule{Kind: rules.Allow, Text: item, File: "allow"}
			tool := tools.Lookup(rule.Tool())
			isRule := strings.Contains(item, "(") || strings.HasPrefix(rule.Tool(), "mcp:") || item == tool.Claude && tool.Name != tool.Permission
			if !isRule {
				permissions = append(permissions, item)
				continue
			}
			if err := rule.Check(); err != nil {
				return nil, nil, fmt.Errorf("the rule %s cannot be read: %w", item, err)
			}
			if tool.Name == "" && !strings.HasPrefix(rule.Tool(), "mcp:") {
				return nil, nil, fmt.Errorf("the rule %s allows a tool that baton lacks%s", item, effect.Suggest(rule.Tool(), toolNames()))
			}
			granted = append(granted, rule)
		}
	}
	return permissions, granted, nil
}

func toolNames() (names []string) {
	for _, name := range tools.Names(func(tool tools.Builtin) bool { return tool.Claude != "" }) {
		names = append(names, tools.Lookup(name).Claude)
	}
	return names
}

// foreignTools are Claude Code's own, which no agent of baton's has.
var foreignTools = []string{
	"Agent", "AskUserQuestion", "BashOutput", "Cd", "EnterPlanMode", "EnterWorktree", "ExitPlanMode", "KillShell", "LSP", "Monitor", "NotebookEdit",
	"NotebookRead", "PowerShell", "SlashCommand", "Task", "TodoRead", "TodoWrite", "Workflow",
}

func (p *Policy) addRule(rule rules.Rule) {
	name := rule.Tool()
	isKnown := tools.Lookup(name).Name != "" || strings.HasPrefix(name, "mcp:") || strings.Contains(name, "*") || strings.EqualFold(name, rules.SkillTool)
	switch {
	case slices.Contains(foreignTools, name):
		p.LeftOut = append(p.LeftOut, fmt.Sprintf("%s: the rule %s, about a tool that baton lacks", rule.Source(), rule.Text))
	case rule.Check() != nil:
		p.unreadable = append(p.unreadable, rule)
	case !isKnown && rule.IsPartial():
		p.notice("%s: the rule %s has no effect, since baton has no tool %s%s", rule.Source(), rule.Text, name, effect.Suggest(name, toolNames()))
	default:
		if hint := effect.Suggest(name, slices.Concat(toolNames(), tools.PermissionNames())); !isKnown && hint != "" {
			p.notice("%s: the rule %s holds only for a script's tool of that name; the built-in tools are %s", rule.Source(), rule.Text, strings.Join(toolNames(), ", "))
		}
		p.Rules = append(p.Rules, rule)
	}
}

func (p *Policy) notice(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	p.Notices = append(p.Notices, text)
	p.LeftOut = append(p.LeftOut, text)
}

// Check returns an error for a rule that cannot be read, unless it is about a built-in or MCP tool that no agent can have.
func (p *Policy) Check(mayHave func(tool string) bool) error {
	for _, rule := range p.unreadable {
		name := rule.Tool()
		isKnown := tools.Lookup(name).Name != "" || strings.HasPrefix(name, "mcp:")
		if !isKnown || mayHave(name) {
			return problem(rule.File, rule.Line, "the rule %q cannot be read: %v", rule.Text, rule.Check())
		}
		p.LeftOut = append(p.LeftOut, fmt.Sprintf("%s: the rule %s, which cannot be read, and is about a tool that this run lacks", rule.Source(), rule.Text))
	}
	return nil
}

func problem(file string, line int, format string, args ...any) error {
	return &effect.Problem{Kind: effect.KindConfig, Message: fmt.Sprintf(format, args...), Position: effect.Position{File: file, Line: line, Column: 1}}
}

// GrantedTools returns the built-in tools of which an allow rule grants a part.
func (p *Policy) GrantedTools() []string {
	return tools.Names(func(tool tools.Builtin) bool {
		return slices.ContainsFunc(p.Rules, func(rule rules.Rule) bool { return rule.Kind == rules.Allow && rule.Covers(tool.Name) })
	})
}

// InForce returns the rules less the allow rules of tools that are granted whole, which they would otherwise narrow.
func (p *Policy) InForce(grants func(permission string) bool) []rules.Rule {
	return slices.DeleteFunc(slices.Clone(p.Rules), func(rule rules.Rule) bool {
		needed := tools.Lookup(rule.Tool()).Permission
		return rule.Kind == rules.Allow && (needed == "" || grants(needed))
	})
}
