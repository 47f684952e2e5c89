package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/lazy"
)

// resolveMembers resolves a supervisor's roles, so that a mistake in one shows before anything is paid for.
func (r *resolver) resolveMembers(o *options) error {
	for i, given := range o.agents {
		if given.Type == gjson.String {
			given = gjson.Parse(`{"agentType":` + given.Raw + `}`)
		}
		if !given.IsObject() {
			return fmt.Errorf("agents[%d] must be made by role({ name, ... }), or be the name of an agent type", i)
		}
		role, err := r.resolve(given)
		if err != nil {
			return fmt.Errorf("agents[%d]: %w", i, err)
		}
		if role.followable() {
			return fmt.Errorf("agents[%d] has a check or a script's tool, so it must be made by role({ name, ... })", i)
		}
		name := cmp.Or(role.name, role.agentType)
		if name == "" {
			return fmt.Errorf("agents[%d] has no name; write role({ name, ... })", i)
		}
		if slices.ContainsFunc(o.Agents, func(m member) bool { return m.Name == name }) {
			return fmt.Errorf("agents has two roles named %q; give each a name of its own", name)
		}
		o.Agents = append(o.Agents, member{name, role.description, role.spec})
		o.Members, o.Defaults = append(o.Members, json.RawMessage(given.Raw)), &r.defaults
	}
	return nil
}

var (
	taskSchema = json.RawMessage(`{"type":"object","properties":{"task":{"type":"string","description":` +
		`"What to do, with all that is needed to do it: the agent sees nothing else of this conversation"}},"required":["task"]}`)
	notInToolName = lazy.Regexp(`[^a-zA-Z0-9_-]+`)
)

// offerMembers adds a tool for each role, under the nearest free name that every API takes.
func (c *conversation) offerMembers() {
	const longestName = 56
	if len(c.Agents) > 0 {
		c.members = map[string]int{}
	}
	for i, role := range c.Agents {
		name := cmp.Or(strings.Trim(notInToolName().ReplaceAllString(role.Name, "_"), "_"), "agent")
		name = strings.Replace(name, "mcp__", "mcp_", 1)
		name = name[:min(len(name), longestName)]
		for base, n := name, 2; name == submitTool || slices.Contains(c.Tools, name) || slices.Contains(toolNames(c.offered), name); n++ {
			name = fmt.Sprintf("%s_%d", base, n)
		}
		c.members[name] = i
		description := fmt.Sprintf("Gives a task to the agent %q and returns its answer. %s", role.Name, role.Description)
		c.offered = append(c.offered, llm.Tool{Name: name, Description: strings.TrimSpace(description), Schema: taskSchema})
	}
}

// delegateAll makes delegations all at once, and returns the entries of their results. One that waits for a person has
// none, and is not made again.
func (c *conversation) delegateAll(ctx context.Context, calls []openCall) ([]entry, error) {
	entries := make([]entry, len(calls))
	group, ctx := errgroup.WithContext(ctx)
	waiting := make([][]Approval, len(calls))
	tasks := map[string]int{}
	for _, call := range calls {
		tasks[call.Name]++
	}
	for i, call := range calls {
		if waiting[i] = c.rolesWaiting[call.index]; waiting[i] != nil {
			continue
		}
		call.recurs = tasks[call.Name] > 1
		group.Go(func() error {
			c.recordCall(call.toolCall)
			r := result{Index: call.index, Delegated: true}
			input, err := c.decodeInput(taskSchema, call)
			if err == nil {
				r.Text, waiting[i], err = c.delegate(ctx, c.members[call.Name], call, gjson.GetBytes(input, "task").Str)
			}
			if waiting[i] != nil {
				return err
			}
			entries[i].Result, err = c.resultOf(ctx, call, r, err)
			return err
		})
	}
	err := group.Wait()
	c.rolesWaiting = map[int][]Approval{}
	for i, call := range calls {
		c.rolesWaiting[call.index] = waiting[i]
	}
	return slices.DeleteFunc(entries, func(e entry) bool { return e.Result == nil }), err
}

// delegate has one of the supervisor's roles do a task, as a call of its own.
func (c *conversation) delegate(ctx context.Context, index int, call openCall, task string) (string, []Approval, error) {
	if strings.TrimSpace(task) == "" {
		return "", nil, errors.New(`give the task as text, in "task"`)
	}
	role := gjson.ParseBytes(c.tuning.Members[index])
	var input wire.Object
	if c.tuning.NoCache {
		input.Set("cache", false)
	}
	if c.tuning.Batch != nil {
		input.Set("batch", *c.tuning.Batch)
	}
	input.Merge(role)
	if commit := effect.RevisionOf(ctx).Commit; commit != "" {
		input.Set("revision", commit)
	}
	input.Set("task", joinSections(role.Get("task").Str, task))
	next := c.chainOfRole(call.index)
	if next != nil {
		input.Set("$chain", next)
	}
	value, err := c.host.Delegate(ctx, effect.Call{
		Op: Op, Input: wire.Raw(&input), Role: c.Agents[index].Name, Label: role.Get("label").Str, ToolCall: call.ID,
		Defaults: *cmp.Or(c.tuning.Defaults, &effect.Defaults{}), Recurs: call.recurs,
	})
	if failure, ok := errors.AsType[*effect.Failure](err); ok {
		return failure.Text, nil, fmt.Errorf("the agent failed (%s): %s", failure.Kind, failure.Message)
	} else if err != nil {
		return "", nil, halt{err}
	}
	answer, waiting, err := readRole(value, call.index, next != nil)
	if answer.Type == gjson.String {
		return answer.Str, waiting, err
	}
	return answer.Raw, waiting, err
}
