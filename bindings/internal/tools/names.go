package tools

import (
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/effect"
)

const mcpPrefix = "mcp:"

// permissions are what --allow takes.
var permissions = []string{"exec", "shell", "web", "write"}

// PermissionNames returns what --allow takes.
func PermissionNames() []string { return slices.Clone(permissions) }

// meant returns the built-in tool for which a word is a common mistake, or else the word.
func meant(word string) string {
	for _, tool := range builtins {
		if slices.Contains(tool.Mistakes, strings.ToLower(word)) {
			return tool.Name
		}
	}
	return word
}

// Canonical returns baton's spelling of a tool's name: read for Read, fetch for WebFetch, mcp:docs/search
// for mcp__docs__search. It returns a name that it does not know as it is.
func Canonical(name string) string {
	name = strings.TrimSpace(name)
	isName := func(spelling string) bool { return spelling != "" && strings.EqualFold(spelling, name) }
	for i := range builtins {
		if tool := &builtins[i]; isName(tool.Name) || isName(tool.Claude) || slices.ContainsFunc(tool.Aliases, isName) {
			return tool.Name
		}
	}
	lower := strings.ToLower(name)
	var server, tool string
	switch {
	case strings.HasPrefix(lower, mcpPrefix):
		server, tool, _ = strings.Cut(name[len(mcpPrefix):], "/")
	case strings.HasPrefix(lower, "mcp__"):
		server, tool, _ = strings.Cut(name[len("mcp__"):], "__")
	default:
		return name
	}
	if tool == "" || tool == "*" {
		return mcpPrefix + server
	}
	return mcpPrefix + server + "/" + tool
}

// splitMCP takes a canonical name. The tool is empty for all of a server's.
func splitMCP(name string) (server, tool string, isMCP bool) {
	rest, isMCP := strings.CutPrefix(name, mcpPrefix)
	server, tool, _ = strings.Cut(rest, "/")
	return server, tool, isMCP
}

// Permissions returns the set that a list such as ["write,shell", "web"] grants. Shell implies exec.
func Permissions(allow []string) (map[string]bool, error) {
	granted := map[string]bool{}
	for typed := range strings.FieldsFuncSeq(strings.Join(allow, ","), func(r rune) bool { return r == ',' || r == ' ' }) {
		permission := strings.ToLower(typed)
		if !slices.Contains(permissions, permission) {
			hint := effect.Suggest(typed, permissions)
			if needed := Lookup(Canonical(typed)).Permission; needed != "" {
				hint = effect.Suggest(needed, permissions)
			}
			return nil, fmt.Errorf("unknown permission %q%s: --allow takes %s, and rules such as 'Bash(npm test)'", typed, hint, strings.Join(permissions, ", "))
		}
		granted[permission] = true
	}
	if granted["shell"] {
		granted["exec"] = true
	}
	return granted, nil
}
