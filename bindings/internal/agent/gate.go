package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/files"
	"github.com/baton/baton/bindings/internal/hooks"
	"github.com/baton/baton/bindings/internal/policy"
	"github.com/baton/baton/bindings/internal/rules"
	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/runtime/effect"
)

// A gate stands before each tool call of one agent, whichever model or program makes it. It applies the rules and
// runs the hooks.
type gate struct {
	*job
	// workspace holds the files that the agent works on.
	workspace *files.Workspace
	guard     *guard
	place     rules.Place
	// run has the rules of the run. own has those of the call and its role, and machine those of a worker.
	run, own, machine, protected rules.Set
}

func (j *job) newGate(workspace *files.Workspace) *gate {
	g := &gate{job: j, workspace: workspace}
	g.follow(j.service.guard)
	return g
}

// follow makes the gate hold to a guard's rules and hooks.
func (g *gate) follow(latest *guard) {
	g.guard = latest
	g.place = latest.place
	g.run = latest.set
	g.protected = latest.protected
	if g.service.config.Worker {
		// The worker's checkout stands for the run's workspace, and is no folder of its own project.
		sent := cmp.Or(g.tuning.Run, &runRules{Place: rules.Place{Workspace: g.place.Workspace, Home: g.place.Home}})
		g.place = sent.Place
		g.run = rules.NewSet(g.place, sent.Rules)
		g.machine = rules.NewSet(g.place, latest.inForce)
		g.protected = rules.NewSet(g.place, latest.policy.Protection)
	}
	g.own = rules.NewSet(g.place, ownRules(&g.spec, &g.tuning))
}

// refresh takes up the rules of a reload that has adopted the agent.
func (g *gate) refresh() {
	if host, ok := g.host.(effect.RestrictedHost); ok {
		if latest, ok := host.Restriction().(*guard); ok && latest != g.guard {
			g.follow(latest)
		}
	}
}

// ownRules returns the rules of a call's tools and disallowedTools.
func ownRules(s *spec, t *tuning) (own []rules.Rule) {
	for _, text := range s.Only {
		own = append(own, rules.Rule{Kind: rules.Allow, Text: text, File: "the agent's tools"})
	}
	for _, text := range slices.Concat(s.Disallowed, t.Disallowed) {
		own = append(own, rules.Rule{Kind: rules.Deny, Text: text, File: "the agent's disallowedTools"})
	}
	return own
}

// about returns the rules that people have written about a tool.
func (g *gate) about(tool string) []rules.Rule {
	return slices.Concat(g.run.About(tool), g.machine.About(tool), g.own.About(tool))
}

// spellings gives a file's paths as rules see them: those of a worktree or a link, as if they were in the workspace.
func spellings(place rules.Place, workspace *files.Workspace) func(string) []string {
	return func(file string) []string {
		typed := filepath.FromSlash(file)
		if _, err := workspace.Relative(typed); err != nil {
			if name, inside := strings.CutPrefix(file+"/", place.Workspace+"/"); inside {
				typed = path.Join(".", name)
			}
		}
		all := workspace.Spellings(typed)
		for i, name := range all {
			if all[i] = path.Join(place.Workspace, name); filepath.IsAbs(name) {
				all[i] = policy.Slashed(name)
			}
		}
		return all
	}
}

func (g *gate) call(tool, subject string) rules.Call {
	if tools.Lookup(tool).Subject.Kind == tools.Path && filepath.IsAbs(subject) {
		subject = policy.Slashed(subject)
	}
	return rules.Call{Tool: tool, Subject: subject, Spellings: spellings(g.place, g.workspace)}
}

// decide applies the rules to a use of the tool with a canonical name.
func (g *gate) decide(tool, subject string) rules.Decision {
	g.refresh()
	call := g.call(tool, subject)
	decision := rules.Decision{Kind: rules.Allow}
	for _, set := range []rules.Set{g.run, g.machine, g.own, g.protected} {
		decision = rules.Stricter(decision, set.Decide(call))
	}
	return decision
}

// A use is a call of a tool, as rules and hooks see it.
type use struct {
	id string
	// tool is the canonical name, and name the one that hooks know.
	tool, name string
	// input is in baton's terms, and claudeInput in those of hooks.
	input, claudeInput json.RawMessage
}

func (g *gate) newUse(id string, tool tools.Tool, input json.RawMessage) use {
	builtin := tools.Lookup(tool.Name)
	u := use{id: id, tool: cmp.Or(tool.Canonical, tool.Name), name: cmp.Or(builtin.Claude, tool.Name), input: builtin.Tidy(input)}
	u.claudeInput = builtin.ToClaude(u.input, func(typed string) string {
		if filepath.IsAbs(typed) {
			return typed
		}
		return filepath.Join(g.workspace.Dir(), typed)
	})
	return u
}

func (u use) subject() string {
	if u.tool == rules.SkillTool {
		return strings.TrimPrefix(strings.TrimSpace(gjson.GetBytes(u.input, "name").Str), "/")
	}
	return tools.Lookup(u.tool).SubjectOf(u.input)
}

// before judges a use, and lets the hooks see one that the rules do not deny. It changes the use as they say.
func (g *gate) before(ctx context.Context, u *use) (hooks.Outcome, error) {
	decision := g.decide(u.tool, u.subject())
	if decision.Kind == rules.Deny {
		return hooks.Outcome{Decision: decision}, nil
	}
	outcome, err := g.runHooks(ctx, hooks.Before, *u, nil)
	if outcome.Input != nil {
		u.claudeInput = outcome.Input
		u.input = tools.Lookup(u.tool).FromClaude(outcome.Input)
		decision = g.decide(u.tool, u.subject())
	}
	outcome.Decision = rules.Stricter(decision, outcome.Decision)
	return outcome, err
}

// hooksFor returns the hooks that run for a use, each command once.
func (g *gate) hooksFor(event string, u use) (found []hooks.Hook) {
	if !g.service.config.Tools.Grants("exec") {
		return nil
	}
	for _, hook := range g.guard.policy.HooksOf(event, u.name) {
		condition := rules.NewSet(g.place, []rules.Rule{{Kind: rules.Deny, Text: cmp.Or(hook.If, "*")}})
		same := func(other hooks.Hook) bool {
			return other.Command == hook.Command && slices.Equal(other.Args, hook.Args)
		}
		if condition.Decide(g.call(u.tool, u.subject())).Kind == rules.Deny && !slices.ContainsFunc(found, same) {
			found = append(found, hook)
		}
	}
	return found
}

// runHooks runs those of an event. response is the tool's result, for the hooks that come after it.
func (g *gate) runHooks(ctx context.Context, event string, u use, response any) (hooks.Outcome, error) {
	found := g.hooksFor(event, u)
	if len(found) == 0 {
		return hooks.Outcome{}, nil
	}
	given := map[string]any{
		"session_id": g.host.ID(), "transcript_path": "", "cwd": g.workspace.Dir(), "permission_mode": "default",
		"hook_event_name": event, "tool_name": u.name, "tool_input": u.claudeInput, "tool_use_id": u.id,
	}
	if response != nil {
		given["tool_response"] = response
	}
	outcome, err := g.service.config.Hooks.Run(ctx, found, wire.Raw(given), g.workspace.Dir())
	for _, text := range outcome.Notices {
		g.host.Notice(text)
	}
	// What a hook would say on another day cannot be checked.
	if outcome.Decision.Kind != rules.Allow || outcome.Input != nil || outcome.Context != nil {
		g.host.Unchecked()
	}
	return outcome, err
}

// refuse records a refusal, and returns it as the model is to hear it.
func (g *gate) refuse(u use, reason string) error {
	g.host.Record(effect.Step{Kind: effect.StepRefusal, Tool: u.name, Text: reason})
	// Without this, the answer would still be served once the rule is gone.
	call := refusedCall{u.tool, u.subject()}
	if g.run.Decide(rules.Call{Tool: call.Tool, Subject: call.Subject}).Kind == rules.Deny {
		g.host.Searched(call.search())
	} else if written := g.call(call.Tool, call.Subject); g.own.Decide(written).Kind != rules.Deny && g.protected.Decide(written).Kind != rules.Deny {
		g.host.Unchecked()
	}
	return fmt.Errorf("refused: %s. The call was not run. Do not try to get round this: go on without it, and say what is left undone", reason)
}

// checkAttachments fails a call that would send a file which the rules keep from models.
func (g *gate) checkAttachments() error {
	for _, file := range g.Attach {
		call := g.call("read", file)
		for _, set := range []rules.Set{g.run, g.machine, g.own} {
			// A rule that only takes the read tool away, or narrows it, says nothing of what the script attaches.
			if decision := set.Decide(call); decision.Rule.Text != "" && decision.Rule.IsPartial() {
				return fmt.Errorf("attach: %s; leave out the files for which fs.denied(path) gives a rule", decision.Reason)
			}
		}
	}
	return nil
}

// openGate returns the agent's gate. Its folder must be known by now.
func (c *conversation) openGate(ctx context.Context, dir string) (*gate, error) {
	workspace, err := c.service.config.Tools.WorkspaceFor(ctx, dir)
	if err != nil {
		return nil, err
	}
	return c.newGate(workspace), nil
}

// enforce returns nil for a call that may run. Its error is a refusal for the model, or an [Approval].
func (c *conversation) enforce(call openCall, u use, decision rules.Decision) error {
	switch decision.Kind {
	case rules.Deny:
		return c.gate.refuse(u, decision.Reason)
	case rules.Ask:
		return c.approve(call, u, decision.Reason)
	default:
		return nil
	}
}

// decideFunction applies the rules that name one of the script's tools. A rule about a built-in tool is not one.
func (c *conversation) decideFunction(call openCall, input json.RawMessage) (use, rules.Decision) {
	u := use{id: call.ID, tool: call.Name, name: call.Name, input: input}
	if tools.Lookup(call.Name).Name != "" {
		return u, rules.Decision{Kind: rules.Allow}
	}
	return u, c.gate.decide(call.Name, "")
}

// mayCallFunction reports whether the script is to run one of its tools. It uses up the approval, if there is one.
func (c *conversation) mayCallFunction(call openCall, input json.RawMessage) bool {
	u, decision := c.decideFunction(call, input)
	approved := slices.ContainsFunc(c.verdictsOn(call.index), func(given verdict) bool { return given.Run })
	return decision.Kind == rules.Allow || decision.Kind == rules.Ask && approved && c.approve(call, u, decision.Reason) == nil
}

// runThroughGate runs a tool, if the rules, the hooks and any person who is asked all agree.
func (c *conversation) runThroughGate(ctx context.Context, host effect.Host, tool tools.Tool, call openCall, input json.RawMessage) (string, error) {
	g := c.gate
	u := g.newUse(call.ID, tool, input)
	before, err := g.before(ctx, &u)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return "", err
	}
	if err := c.enforce(call, u, before.Decision); err != nil {
		return "", err
	}
	text, err := tool.Run(g.narrow(ctx, u), host, u.input)
	builtin := tools.Lookup(u.tool)
	response, succeeded := builtin.ClaudeResponse(u.claudeInput, text)
	if err != nil || !succeeded || len(g.hooksFor(hooks.After, u)) == 0 {
		return joinSections(text, strings.Join(before.Context, "\n\n")), err
	}
	// Such a hook is often a formatter, whose changes are the call's own.
	if builtin.Changes {
		if err := host.BeginWrite(ctx, true); err != nil {
			return "", errors.Join(ctx.Err(), halt{err})
		}
	}
	// The tool has run, so its result is kept even if the hooks are cut off.
	after, _ := g.runHooks(ctx, hooks.After, u, response)
	return joinSections(text, strings.Join(slices.Concat(before.Context, after.Context), "\n\n")), nil
}

// narrow returns the context in which a tool finds no hidden file, and follows no redirect that a rule is against.
func (g *gate) narrow(ctx context.Context, u use) context.Context {
	switch tool := tools.Lookup(u.tool); {
	case tool.OnlyReads():
		return g.sight(u.tool).apply(ctx, g.place)
	case tool.Subject.Kind == tools.Host:
		approved := g.decide(u.tool, u.subject()).Reason
		return tools.CheckingRedirects(ctx, func(address string) error {
			if decision := g.decide(u.tool, address); decision.Kind != rules.Allow && decision.Reason != approved {
				g.host.Record(effect.Step{Kind: effect.StepRefusal, Tool: u.name, Text: decision.Reason})
				return fmt.Errorf("refused: the page redirects there, and %s", decision.Reason)
			}
			return nil
		})
	}
	return ctx
}
