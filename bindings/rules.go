package bindings

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/agent"
	"github.com/baton/baton/bindings/internal/policy"
	"github.com/baton/baton/bindings/internal/rules"
	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/runtime/effect"
)

// A Rule says what agents may do with a tool, in Claude Code's syntax: Bash(git push *).
type Rule = rules.Rule

// The kinds of rule that [Config.Rules] takes.
const (
	Ask  = rules.Ask
	Deny = rules.Deny
)

// A Policy lists a run's rules and hooks with their sources, and what of Claude Code's settings has no effect.
type Policy = policy.Policy

// Policy returns the rules and hooks that hold. Do not change it.
func (s *Standard) Policy() Policy { return *s.policy }

// Denied returns the rule that keeps a file of the workspace from models, or "".
func (s *Standard) Denied(path string) string { return s.agents.Denied(path) }

// NeedsPerson reports whether an agent call may meet a hook or an approval, and so must run in the script's process.
func (s *Standard) NeedsPerson(request effect.Request) bool { return s.agents.NeedsPerson(request) }

// CheckHooks refuses a workflow whose meta asks for tools that can change something, if a hook that guards them cannot run.
func (s *Standard) CheckHooks(metaAllow, metaTools []string) error {
	wanted := tools.Names(func(tool tools.Builtin) bool {
		named := slices.ContainsFunc(metaTools, func(text string) bool { return Rule{Text: text}.Tool() == tool.Name })
		return s.tools.Allowed(tool.Name) && (named || metaTools == nil && slices.Contains(metaAllow, tool.Permission))
	})
	_, err := s.agents.CheckHooks(wanted)
	return err
}

// SettingsFiles returns the paths of Claude Code's settings files that a project's runs read.
func SettingsFiles(root string, env []string) (paths []string) {
	for _, file := range policy.Files(root, env) {
		paths = append(paths, file.Path)
	}
	return paths
}

// SplitAllow returns the permissions and rules of a list such as "write,Bash(npm test)".
func SplitAllow(list string) []string { return rules.Split(list) }

// CheckAllow returns why an entry of [Config.Allow] cannot be read.
func CheckAllow(entry string) error {
	permissions, _, err := policy.SplitAllow([]string{entry})
	if err == nil {
		_, err = tools.Permissions(permissions)
	}
	return err
}

// Grants reports whether a list for [Config.Allow] holds a permission or a rule, or a permission that includes it.
func Grants(allow []string, wanted string) bool {
	permissions, given, _ := policy.SplitAllow(allow) // A list that cannot be read grants nothing.
	granted, _ := tools.Permissions(permissions)
	if granted[strings.ToLower(wanted)] || slices.ContainsFunc(given, func(rule Rule) bool { return rule.Text == wanted }) {
		return true
	}
	_, asked, _ := policy.SplitAllow([]string{wanted})
	if len(asked) != 1 {
		return false
	}
	needed := tools.Lookup(asked[0].Tool()).Permission
	return needed == "" || granted[needed]
}

// AgentsMayWrite reports whether a permission or a rule gives agents any way to change files.
func (s *Standard) AgentsMayWrite() bool {
	return slices.ContainsFunc(tools.Names(tools.Builtin.ChangesFiles), s.tools.Allowed)
}

// denied serves fs.denied.
func denied(agents *agent.Service) func(json.RawMessage) (any, error) {
	return func(input json.RawMessage) (any, error) {
		var path string
		if json.Unmarshal(input, &path) != nil || path == "" {
			return nil, errors.New("fs.denied: path must be a string, such as 'src/a.js'")
		}
		return agents.Denied(path), nil
	}
}
