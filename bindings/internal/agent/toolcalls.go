package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

// useTools runs the calls of one turn: delegations all at once, and the others in order. It returns the
// answer too, if one of them submitted it.
func (c *conversation) useTools(ctx context.Context, calls []llm.ToolCall) (answer any, results []llm.ToolResult, err error) {
	results, calls = make([]llm.ToolResult, len(calls)), slices.Clone(calls)
	for i, call := range calls {
		calls[i].Name = c.meantTool(call.Name)
	}
	answer, submitted, err := c.readSubmissions(calls, results)
	if err != nil {
		return nil, nil, err
	}
	if answer == nil && (submitted < len(calls) || len(calls) == 0) {
		if c.toolTurns++; c.toolTurns >= c.tuning.maxTurns() {
			return nil, nil, turnsFailure(c.toolTurns)
		}
	}

	var inOrder []int
	group, ctx := errgroup.WithContext(ctx)
	for i, call := range calls {
		if _, delegates := c.members[call.Name]; delegates {
			group.Go(func() error { return c.useTool(ctx, call, &results[i]) })
		} else if !c.submits(call) {
			inOrder = append(inOrder, i)
		}
	}
	group.Go(func() error {
		for _, i := range inOrder {
			if err := c.useTool(ctx, calls[i], &results[i]); err != nil {
				return err
			}
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	// An answer given beside a tool call that then failed was given on false grounds.
	for i, call := range calls {
		if results[i].Error && !c.submits(call) && answer != nil {
			return nil, results, c.countRejection(calls)
		}
	}
	return answer, results, nil
}

// meantTool finds the tool for a name in another letter case, with a namespace before it, or with a token of
// the chat template after it.
func (c *conversation) meantTool(name string) string {
	names := append(toolNames(c.offered), submitTool)
	bare, _, _ := strings.Cut(name, "<")
	bare = strings.TrimSpace(bare[strings.LastIndexAny(bare, ".:/")+1:])
	at := slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, bare) })
	if at < 0 || slices.Contains(names, name) {
		return name
	}
	return names[at]
}

func (c *conversation) submits(call llm.ToolCall) bool {
	return c.format.schema != nil && call.Name == submitTool
}

// countRejection keeps a model that always answers beside a failing tool call from going on for ever.
func (c *conversation) countRejection(calls []llm.ToolCall) error {
	_, err := c.correct(errors.New("it came with a tool call that failed"), calls[slices.IndexFunc(calls, c.submits)].Input)
	return err
}

// readSubmissions checks the calls that give an answer, and fills in their results in case the
// conversation goes on.
func (c *conversation) readSubmissions(calls []llm.ToolCall, results []llm.ToolResult) (answer any, count int, err error) {
	for i, call := range calls {
		if !c.submits(call) {
			continue
		}
		count++
		results[i] = llm.ToolResult{ID: call.ID, Error: true, Text: "Not accepted, because another tool call failed. Deal with that, then submit again."}
		value, problem := c.format.schema.FromToolInput(call.Input)
		if problem == nil {
			answer = value
		} else if answer == nil {
			c.host.Record(effect.Step{Kind: "tool_call", Tool: call.Name, Text: call.Input})
			results[i].Text, err = c.correct(problem, call.Input)
		}
	}
	if answer != nil {
		err = nil
	}
	return answer, count, err
}

// useTool runs one call. An error that the model can react to goes in the result; any other ends the call.
func (c *conversation) useTool(ctx context.Context, call llm.ToolCall, result *llm.ToolResult) error {
	c.host.Record(effect.Step{Kind: "tool_call", Tool: call.Name, Text: call.Input})
	text, err := c.runTool(ctx, call)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if halted, ok := errors.AsType[halt](err); ok {
		return halted.error
	}
	if stop, ok := errors.AsType[*effect.Stop](err); ok {
		return stop
	}
	if err != nil {
		text = joinSections(err.Error(), text)
	}
	// Strict servers refuse a blank result.
	if strings.TrimSpace(text) == "" {
		text = "(no output)"
	}
	*result = llm.ToolResult{ID: call.ID, Text: c.service.config.Redact(text), Error: err != nil}
	c.host.Record(effect.Step{Kind: "tool_result", Tool: call.Name, Text: result.Text, Error: result.Error})
	return nil
}

// A halt is an error from the runtime that must reach it again, rather than the model.
type halt struct{ error }

func unwrapHalt(err error) error {
	if halted, ok := errors.AsType[halt](err); ok {
		return halted.error
	}
	return err
}

func (c *conversation) runTool(ctx context.Context, call llm.ToolCall) (string, error) {
	member, delegates := c.members[call.Name]
	index := slices.IndexFunc(c.tools, func(tool tools.Tool) bool { return tool.Name == call.Name })
	written := taskSchema
	if index >= 0 {
		written = c.tools[index].Schema
	} else if !delegates {
		request, _ := c.nextRequest()
		return "", fmt.Errorf("there is no tool named %q; the tools are: %s", call.Name, cmp.Or(strings.Join(toolNames(request.Tools), ", "), "none"))
	}
	input, ok := c.service.inputOf(written).Decode(call.Input)
	if !ok {
		return "", fmt.Errorf("the input of %s is not a valid JSON object; call it again", call.Name)
	}
	if delegates {
		return c.delegate(ctx, member, gjson.GetBytes(input, "task").Str)
	}
	return c.tools[index].Run(ctx, c.host, input)
}
