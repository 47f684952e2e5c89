package agent

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/roles"
	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/runtime/effect"
)

// applyType fills in what the call leaves open from its agent type.
func (r *resolver) applyType(o *options) error {
	if o.agentType == "" {
		return nil
	}
	role, err := r.roles(r.rules).Find(o.agentType)
	if role.Path != "" {
		r.sources = append(r.sources, role.Path)
	}
	if err != nil {
		return err
	}
	o.guidance.role = role
	o.System = joinSections(role.System, o.System)
	o.description = cmp.Or(o.description, role.Description)
	o.foreignModel = o.Model == "" && strings.Contains(filepath.ToSlash(role.Path), "/.claude/agents/")
	o.Model = cmp.Or(o.Model, role.Model)
	o.MaxTurns = cmp.Or(o.MaxTurns, int64(role.MaxTurns))
	o.Effort = cmp.Or(o.Effort, r.known(role, "effort", strings.ToLower(role.Effort), efforts))
	if o.Pack == nil {
		o.Isolation = cmp.Or(o.Isolation, r.known(role, "isolation", role.Isolation, []string{isolationWorktree}))
	}

	if o.Tools == nil && role.Tools != nil {
		if o.Tools, err = r.available(role); err != nil {
			return err
		}
	}
	if err := r.resolveTools(o); err != nil {
		return err
	}
	o.takeAway(role.DisallowedTools)
	if role.OnlyReads {
		return r.disallow(o, planMode())
	}
	return nil
}

// known returns a setting of a role file if baton has it. Those files are written for other programs too.
func (r *resolver) known(role roles.Role, key, value string, allowed []string) string {
	if value != "" && !slices.Contains(allowed, value) {
		r.warnings = append(r.warnings, fmt.Sprintf("agent type %q: %s %q is ignored; use %s", role.Name, key, value, strings.Join(allowed, ", ")))
		return ""
	}
	return value
}

// available returns the role's tools that this run has, which may be none but is never nil.
func (r *resolver) available(role roles.Role) ([]string, error) {
	kept := []string{}
	var missing, partial []string
	for _, tool := range role.Tools {
		switch {
		case tool == roles.AllTools:
			all, err := r.toolsFor(nil)
			if err != nil {
				return nil, err
			}
			kept = append(kept, all...)
		case strings.EqualFold(tool, skillTool):
		case tool == roles.AllServers:
			kept = append(kept, r.config.Tools.Servers()...)
		case strings.Contains(tool, "(") && r.rules < effect.ToolRules:
			partial = append(partial, tool)
		case r.config.Tools.Allowed(tool) && (tool != tools.Search || r.rules >= effect.RoleSearch):
			kept = append(kept, tool)
		default:
			missing = append(missing, tool)
		}
	}
	warn := func(names []string, why string) {
		if len(names) > 0 && role.Path != "" {
			r.warnings = append(r.warnings, fmt.Sprintf("agent type %q runs without %s, %s", role.Name, strings.Join(names, ", "), why))
		}
	}
	warn(missing, "which baton lacks or this run does not allow (see --allow)")
	warn(partial, "since this run began before baton could grant part of a tool")
	return kept, nil
}
