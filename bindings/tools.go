package bindings

import "github.com/baton/baton/bindings/internal/tools"

// Permissions returns the names that [Config.Allow] takes.
func Permissions() []string { return tools.PermissionNames() }
