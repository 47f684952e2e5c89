package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

var errCutOff = errors.New("this call was cut off before it finished, so it may have partly run; check what it did before you repeat it")

// useTools runs the open reply's calls that have no result: delegations all at once, and the others in order.
// It stops at a call that needs approval, or at one of the script's tools with those that come in a row from there, and
// returns what it then waits for.
func (c *conversation) useTools(ctx context.Context) (waiting Part, err error) {
	var delegated []entry
	delegations, inOrder := c.unanswered()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		delegated, err = c.delegateAll(ctx, delegations)
		return err
	})
	group.Go(func() error {
		for _, call := range inOrder {
			input, err := c.functionInput(call.Name, call.Input)
			if err == nil && c.mayCallFunction(call, input) {
				c.recordCall(call.toolCall)
				waiting.Calls = append(waiting.Calls, FunctionCall{call.index, call.Name, input})
				continue
			}
			if waiting.Calls != nil {
				break
			}
			err = c.useTool(ctx, call)
			if approval, asks := errors.AsType[*Approval](err); asks {
				waiting.Approvals = append(waiting.Approvals, *approval)
				break
			} else if err != nil {
				return err
			}
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return Part{}, err
	}
	for _, call := range delegations {
		waiting.Approvals = append(waiting.Approvals, c.rolesWaiting[call.index]...)
	}
	c.rolesWaiting = nil
	// These come last and together, so that discarding them never discards a command's result.
	return waiting, c.save(delegated...)
}

// An openCall is a call of the open reply, under the name that was meant.
type openCall struct {
	toolCall
	index int
	// recurs says that its reply gives the same role other tasks too.
	recurs bool
}

// unanswered lists the open reply's calls that have no result and submit no answer.
func (c *conversation) unanswered() (delegations, others []openCall) {
	for i, call := range c.open.Calls {
		if c.results[i] != nil || c.submits(call) {
			continue
		}
		call.Name = c.meantTool(call.Name)
		if _, delegates := c.members[call.Name]; delegates {
			delegations = append(delegations, openCall{toolCall: call, index: i})
		} else {
			others = append(others, openCall{toolCall: call, index: i})
		}
	}
	return delegations, others
}

func toolNames(tools []llm.Tool) (names []string) {
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	return names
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

// A toolHost is the run as one tool call sees it.
type toolHost struct {
	effect.Host
	conversation *conversation
	index        int
	wrote        bool
	media        []llm.Media
	planned      *tools.PlannedWrite
}

func (h *toolHost) Show(media llm.Media) { h.media = append(h.media, media) }

func (h *toolHost) Plan(planned tools.PlannedWrite) { h.planned = &planned }

func (h *toolHost) CutOff() *tools.PlannedWrite { return h.conversation.writing[h.index] }

func (h *toolHost) writing() entry { return entry{Writing: &h.index, Planned: h.planned} }

// BeginWrite journals that the call has begun, so that a resume never runs it a second time.
func (h *toolHost) BeginWrite(ctx context.Context, blind bool) error {
	if err := h.Host.BeginWrite(ctx, blind); err != nil || h.wrote {
		return err
	}
	h.wrote = true
	c := h.conversation
	if c.tree != nil {
		return c.save(h.writing())
	}
	return c.saveWithTree(ctx, h.writing())
}

// useTool runs one call and saves its result. An error that the model can react to goes in the result; any other
// ends the call.
func (c *conversation) useTool(ctx context.Context, call openCall) error {
	index := call.index
	c.recordCall(call.toolCall)
	planned, begun := c.writing[index]
	host := &toolHost{Host: c.host, conversation: c, index: index, wrote: begun, planned: planned}
	text, err := "", errCutOff
	// With its plan, a tool can tell whether it has written. A tree is set back to before a write that was cut off.
	if !begun || planned != nil || c.own == nil && c.dir != "" && tools.Lookup(call.Name).OnlyWritesFiles() {
		text, err = c.runTool(ctx, host, call)
	}
	if _, asks := errors.AsType[*Approval](err); asks {
		return err
	}
	e := host.writing()
	r, fatal := c.resultOf(ctx, call, result{Index: index, Text: text, Media: attached(host.media)}, err)
	if fatal == nil {
		seen := c.seenFiles.Changes()
		if r.Guides, fatal = c.guidanceAfter(seen); fatal == nil {
			e = entry{Result: r, Seen: seen}
		}
	}
	if host.wrote {
		return cmp.Or(fatal, c.saveWithTree(ctx, e))
	} else if fatal != nil {
		return fatal
	}
	return c.save(e)
}

// resultOf adds a tool's error to its result, unless the error ends the call. A tool that finished as ctx ended
// has a result.
func (c *conversation) resultOf(ctx context.Context, call openCall, r result, err error) (_ *result, fatal error) {
	if err == nil {
		return c.recordResult(call.toolCall, r), nil
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if halted, ok := errors.AsType[halt](err); ok {
		return nil, halted.error
	}
	if stop, ok := errors.AsType[*effect.Stop](err); ok {
		return nil, stop
	}
	r.Text = joinSections(err.Error(), r.Text)
	r.Error = true
	return c.recordResult(call.toolCall, r), nil
}

func (c *conversation) recordCall(call toolCall) {
	c.host.Record(effect.Step{Kind: "tool_call", ID: call.ID, Tool: call.Name, Text: call.Input})
}

// recordResult makes a result fit to send, and adds it to the transcript.
func (c *conversation) recordResult(call toolCall, r result) *result {
	// Strict servers refuse a blank result.
	if strings.TrimSpace(r.Text) == "" {
		r.Text = "(no output)"
	}
	r.Text = c.service.secrets().Blank(r.Text)
	c.host.Record(effect.Step{Kind: "tool_result", ID: call.ID, Tool: call.Name, Text: r.Text, Error: r.Error})
	return &r
}

// A halt is an error from the runtime that must reach it again, rather than the model.
type halt struct{ error }

func unwrapHalt(err error) error {
	if halted, ok := errors.AsType[halt](err); ok {
		return halted.error
	}
	return err
}

func (c *conversation) runTool(ctx context.Context, host effect.Host, call openCall) (string, error) {
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if input, err := c.functionInput(call.Name, call.Input); err == nil {
		u, decision := c.decideFunction(call, input)
		return "", cmp.Or(c.enforce(call, u, decision), errors.New("it was not run; call it again"))
	} else if !errors.Is(err, errNoSuchFunction) {
		return "", err
	}
	at := slices.IndexFunc(c.tools, func(tool tools.Tool) bool { return tool.Name == call.Name })
	if at < 0 {
		return "", fmt.Errorf("there is no tool named %q; the tools are: %s", call.Name, cmp.Or(strings.Join(toolNames(c.request().Tools), ", "), "none"))
	}
	input, err := c.decodeInput(c.tools[at].Schema, call)
	if err != nil {
		return "", err
	}
	return c.runThroughGate(ctx, host, c.tools[at], call, input)
}

func (c *conversation) decodeInput(schema json.RawMessage, call openCall) (json.RawMessage, error) {
	input, ok := c.service.inputOf(schema).Decode(call.Input)
	if !ok {
		return nil, fmt.Errorf("the input of %s is not a valid JSON object; call it again", call.Name)
	}
	return input, nil
}
