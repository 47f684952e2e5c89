package bindings

import (
	"encoding/json"

	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/runtime/effect"
)

// Permissions returns the names that [Config.Allow] takes.
func Permissions() []string { return tools.PermissionNames() }

// A Tool describes one of the built-in tools.
type Tool = tools.Builtin

// ToolsOf returns the built-in tools of an agent call.
func ToolsOf(request effect.Request) []Tool {
	var names []string
	_ = json.Unmarshal(request.Fields["tools"], &names) // A call without tools has no such field.
	return tools.Builtins(names)
}
