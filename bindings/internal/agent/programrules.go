package agent

import (
	"context"
	"encoding/json"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/backend/coding"
	"github.com/baton/baton/bindings/internal/hooks"
	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/internal/rules"
	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/runtime/effect"
)

// Claude Code asks the gate before and after each of its tool calls. Codex cannot, so it takes only the rules that its
// sandbox can hold. Files are hidden from both by a list of their paths.

// checkProgramRules refuses a coding agent with some tools if a rule or a hook applies that it cannot obey.
func (s *Service) checkProgramRules(model models.Model, names []string, all []rules.Rule) error {
	refuse := func(what, why string) error {
		return effect.Stopf(effect.KindConfig, "%s cannot obey %s, since it %s; take that tool from the agent, or use a model that is reached through an API", model, what, why)
	}
	if model.API == models.Codex && coding.MayWrite(names) {
		// It does all its work through a shell, with which it can both run and write anything.
		names = slices.Concat(names, tools.Names(tools.Builtin.ChangesFiles))
	}
	for _, tool := range tools.Builtins(names) {
		for _, rule := range all {
			if why := whyNotObeyed(model.API, tool, rule); why != "" && rule.Bears(tool.Name) {
				return refuse("the rule "+rule.Text+" of "+rule.Source()+", which is about "+tool.Name, why)
			}
		}
		if model.API == models.Codex && s.runsHooksOn(tool.Name) {
			hook := slices.Concat(s.hooksOn(hooks.Before, tool.Name), s.hooksOn(hooks.After, tool.Name))[0]
			return refuse("the hook at "+hook.Source()+", which is about "+tool.Name, "has other tools than Claude Code")
		}
	}
	return nil
}

func whyNotObeyed(api string, tool tools.Builtin, rule rules.Rule) string {
	aboutReading := tools.Lookup(rule.Tool()).OnlyReads()
	switch {
	case rule.Kind == rules.Ask:
		return "cannot wait for a person"
	case aboutReading && rule.Kind == rules.Allow && (api == models.Codex || tool.Searches()):
		return "cannot be kept from searching the other files"
	case api == models.Codex && (!aboutReading || !rule.IsPartial()):
		return "does not let baton see its calls before they run"
	}
	return ""
}

// applyRules gives a coding agent's task the gate, and the files that it must not see.
func (c *conversation) applyRules(ctx context.Context, task *coding.Task) error {
	if len(task.Tools) == 0 {
		return nil
	}
	workspace, err := c.service.config.Tools.Workspace().Worktree(task.Dir)
	if err != nil {
		return err
	}
	g := c.newGate(workspace)
	all := slices.Concat(g.run.Rules(), g.machine.Rules(), g.own.Rules())
	if err := c.service.checkProgramRules(c.model.Model, task.Tools, all); err != nil {
		return err
	}
	if len(all) > 0 || slices.ContainsFunc(task.Tools, c.service.runsHooksOn) {
		task.Judge = func(event gjson.Result) (any, error) { return g.judge(ctx, event) }
	}
	task.Hidden, err = g.hiddenFiles(ctx, task.Tools)
	return err
}

// hiddenFiles lists the absolute paths that the deny rules keep from an agent with some tools.
func (g *gate) hiddenFiles(ctx context.Context, names []string) (hidden []string, err error) {
	var denials []rules.Rule
	for _, tool := range slices.Concat([]string{"read"}, names) {
		denials = append(denials, slices.DeleteFunc(g.about(tool), func(rule rules.Rule) bool {
			return rule.Kind != rules.Deny || !rule.IsPartial() || !tools.Lookup(tool).OnlyReads()
		})...)
	}
	if len(denials) == 0 {
		return nil, nil
	}
	set := rules.NewSet(g.place, denials)
	top, err := filepath.EvalSymlinks(g.workspace.Dir())
	if err != nil {
		return nil, err
	}
	err = filepath.WalkDir(top, func(path string, entry fs.DirEntry, unreadable error) error {
		if unreadable != nil || path == top {
			return ctx.Err() // The agent cannot read that folder either.
		}
		name := filepath.ToSlash(strings.TrimPrefix(path, top+string(filepath.Separator)))
		isHidden := slices.ContainsFunc(denials, func(rule rules.Rule) bool { return set.Hides(rule.Tool(), name, entry.IsDir()) })
		if isHidden {
			hidden = append(hidden, path)
		}
		if entry.IsDir() && (isHidden || entry.Name() == ".git" || entry.Name() == ".baton") {
			return filepath.SkipDir
		}
		return ctx.Err()
	})
	return hidden, err
}

// judge answers one of Claude Code's hook events, as a hook would.
func (g *gate) judge(ctx context.Context, event gjson.Result) (output any, err error) {
	u := use{id: event.Get("tool_use_id").Str, name: event.Get("tool_name").Str, claudeInput: json.RawMessage(event.Get("tool_input").Raw)}
	u.tool = tools.Canonical(u.name)
	if tools.Lookup(u.tool).Name == "" {
		return struct{}{}, nil
	}
	u.input = tools.Lookup(u.tool).FromClaude(u.claudeInput)
	name := event.Get("hook_event_name").Str
	var outcome hooks.Outcome
	if name == hooks.Before {
		outcome, err = g.before(ctx, &u)
	} else {
		outcome, err = g.runHooks(ctx, name, u, event.Get("tool_response").Value())
	}
	reply := map[string]any{"hookEventName": name}
	if len(outcome.Context) > 0 {
		reply["additionalContext"] = g.service.secrets().Blank(strings.Join(outcome.Context, "\n\n"))
	}
	if outcome.Input != nil && name == hooks.Before {
		reply["updatedInput"] = outcome.Input
	}
	if decision := outcome.Decision; decision.Kind == rules.Deny || decision.Kind == rules.Ask {
		if decision.Kind == rules.Ask {
			decision.Reason += ", and a coding agent cannot wait for one"
		}
		reply["permissionDecision"] = "deny"
		reply["permissionDecisionReason"] = g.service.secrets().Blank(g.refuse(u, decision.Reason).Error())
	}
	return map[string]any{"hookSpecificOutput": reply}, err
}
