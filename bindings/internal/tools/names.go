package tools

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/effect"
)

const mcpPrefix = "mcp:"

// permissions are what --allow takes.
var permissions = []string{"exec", "shell", "web", "write"}

// needs maps each built-in tool to its permission, which is empty if it is always allowed.
var needs = map[string]string{"read": "", "glob": "", "grep": "", "write": "write", "edit": "write", "bash": "shell", "fetch": "web", Search: "web"}

// otherSpellings are Claude Code's names, in lower case, where they differ from baton's.
var otherSpellings = map[string]string{"webfetch": "fetch", "websearch": Search, "multiedit": "edit", "ls": "glob"}

func builtInNames() []string { return slices.Sorted(maps.Keys(needs)) }

// Canonical returns baton's spelling of a tool's name: read for Read, fetch for WebFetch, mcp:docs/search
// for mcp__docs__search. It returns a name that it does not know as it is.
func Canonical(name string) string {
	name = strings.TrimSpace(name)
	lower := strings.ToLower(name)
	if _, builtIn := needs[lower]; builtIn {
		return lower
	}
	if spelling, known := otherSpellings[lower]; known {
		return spelling
	}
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
			if needed := needs[Canonical(typed)]; needed != "" {
				hint = effect.Suggest(needed, permissions)
			}
			return nil, fmt.Errorf("unknown permission %q%s: --allow takes %s", typed, hint, strings.Join(permissions, ", "))
		}
		granted[permission] = true
	}
	if granted["shell"] {
		granted["exec"] = true
	}
	return granted, nil
}

// PermissionNames returns what --allow takes.
func PermissionNames() []string { return slices.Clone(permissions) }
