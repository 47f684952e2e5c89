package agent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/hooks"
	"github.com/baton/baton/bindings/internal/roles"
	"github.com/baton/baton/bindings/internal/rules"
	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/runtime/effect"
)

// runRules are the rules of a run, as a request takes them to a worker.
type runRules struct {
	Rules []rules.Rule `json:"rules"`
	Place rules.Place  `json:"place"`
}

// resolveTools settles the tools that a call lists, or else those of the script, and notes the rules among them.
func (r *resolver) resolveTools(o *options) (err error) {
	listed := o.Tools
	if listed == nil {
		listed = r.defaults.Tools
	}
	if o.Tools, err = r.toolsFor(listed); err != nil {
		return err
	}
	var partial []rules.Rule
	var whole []string
	for _, text := range listed {
		rule := rules.Rule{Text: strings.TrimSuffix(text, "?")}
		if !strings.Contains(text, "(") {
			whole = append(whole, rule.Tool())
		} else if err := rule.Check(); err != nil {
			return fmt.Errorf("tools: the rule %s cannot be read: %w", text, err)
		} else if rule.IsPartial() {
			partial = append(partial, rule)
		} else {
			whole = append(whole, rule.Tool())
		}
	}
	for _, rule := range partial {
		if !slices.Contains(whole, rule.Tool()) && slices.Contains(o.Tools, rule.Tool()) {
			o.Only = append(o.Only, rule.Text)
		}
	}
	slices.Sort(o.Only)
	return nil
}

// planMode is what a role with permissionMode: plan may not use.
func planMode() []string { return append(tools.Names(tools.Builtin.ChangesFiles), roles.AllServers) }

// disallow applies a disallowedTools. A run from before such lists counted keeps its keys, and obeys them all the same.
func (r *resolver) disallow(o *options, banned []string) error {
	for _, text := range banned {
		rule := rules.Rule{Text: text}
		if err := rule.Check(); err != nil {
			return fmt.Errorf("disallowedTools: the rule %s cannot be read: %w", text, err)
		}
		known := tools.Names(func(tools.Builtin) bool { return true })
		if name := rule.Tool(); !slices.Contains(known, name) && effect.Suggest(name, known) != "" && !o.hasFunction(name) {
			r.warnings = append(r.warnings, fmt.Sprintf("agent: disallowedTools has %s, which is no tool%s", name, effect.Suggest(name, known)))
		}
	}
	if r.rules < effect.ToolRules {
		o.tuning.Disallowed = append(o.tuning.Disallowed, banned...)
	} else {
		o.takeAway(banned)
	}
	return nil
}

func (o *options) hasFunction(name string) bool {
	return slices.ContainsFunc(o.Functions, func(f function) bool { return strings.EqualFold(f.Name, name) })
}

// takeAway removes the tools that are banned whole, and keeps the rules about parts of those that are left.
func (o *options) takeAway(banned []string) {
	for _, text := range banned {
		if rule := (rules.Rule{Text: text}); !rule.IsPartial() {
			name := rule.Tool()
			o.Tools = slices.DeleteFunc(o.Tools, func(tool string) bool { return tool == name || tools.Lookup(name).Name == "" && rule.Covers(tool) })
		}
	}
	for _, text := range banned {
		rule := rules.Rule{Text: text}
		isPartOfServer := slices.ContainsFunc(o.Tools, func(tool string) bool { return strings.HasPrefix(rule.Tool(), tool+"/") })
		isBuiltinPart := rule.IsPartial() && tools.Lookup(rule.Tool()).Name != ""
		if isPartOfServer || isBuiltinPart && len(o.Tools)+len(o.Attach) > 0 || o.hasFunction(rule.Tool()) {
			o.spec.Disallowed = append(o.spec.Disallowed, text)
		}
	}
	slices.Sort(o.spec.Disallowed)
}

// hooksOn returns the hooks of an event that may be about a tool. Which tools a server has is not known before it starts.
func (s *Service) hooksOn(event, tool string) (found []hooks.Hook) {
	server, isMCP := strings.CutPrefix(tool, "mcp:")
	name := tools.Lookup(tool).Claude
	if isMCP {
		name = "mcp__" + strings.Replace(server, "/", "__", 1)
	}
	if !isMCP || strings.Contains(server, "/") {
		return s.config.Policy.HooksOf(event, name)
	}
	for _, hook := range s.config.Policy.Hooks {
		coversAll, _ := hook.Covers(name + "__")
		if hook.Event == event && (coversAll || strings.Contains(hook.Matcher, name+"__") || strings.Contains(hook.Matcher, "mcp__.")) {
			found = append(found, hook)
		}
	}
	return found
}

// CheckHooks refuses tools that can change something while a hook that guards them cannot run. It returns a notice for
// each other hook of theirs that does not run.
func (s *Service) CheckHooks(names []string) (notices []string, err error) {
	if len(s.config.Policy.Hooks) == 0 || s.config.Tools.Grants("exec") || s.config.Offline {
		return nil, nil
	}
	for _, name := range names {
		for _, hook := range slices.Concat(s.hooksOn(hooks.Before, name), s.hooksOn(hooks.After, name)) {
			if tool := tools.Lookup(name); hook.Event == hooks.Before && (tool.Changes || tool.Name == "") {
				return nil, effect.Stopf(effect.KindConfig, "the hook at %s guards the %s tool, and needs permission to run: "+
					"add --allow exec, or turn hooks off with hooks = false in baton.toml", hook.Source(), name)
			}
			notices = append(notices, fmt.Sprintf("the %s hook at %s does not run without --allow exec", hook.Event, hook.Source()))
		}
	}
	return notices, nil
}

// checkEnforceable finds, before anything is paid, what could not be held to. The run's stored results need no such
// check, so a run from before there were rules gets it only when a call is performed.
func (r *resolver) checkEnforceable(o *options) error {
	if len(o.Tools) > 0 {
		r.warnings = append(r.warnings, r.config.Policy.Notices...)
	}
	if r.rules < effect.ToolRules {
		return nil
	}
	notices, err := r.CheckHooks(o.Tools)
	r.warnings = append(r.warnings, notices...)
	return err
}

// NeedsPerson reports whether a request's agent may meet a hook or a question, which only the run's process can serve.
func (s *Service) NeedsPerson(request effect.Request) bool {
	call, _ := decodeSpec(request.Fields) // Resolve made the request.
	names := slices.Clone(call.Tools)
	for _, f := range call.Functions {
		names = append(names, f.Name)
	}
	return len(call.Verdicts) > 0 || slices.ContainsFunc(names, func(tool string) bool {
		asks := slices.ContainsFunc(s.guard.inForce, func(rule rules.Rule) bool { return rule.Kind == rules.Ask && rule.Bears(tool) })
		return asks || s.runsHooksOn(tool)
	})
}

func (s *Service) runsHooksOn(tool string) bool {
	return s.config.Tools.Grants("exec") && len(s.hooksOn(hooks.Before, tool))+len(s.hooksOn(hooks.After, tool)) > 0
}
