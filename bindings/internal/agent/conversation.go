package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/bindings/llm"
)

// A conversation is one call to a model behind an API: its turns, tool calls and corrections.
type conversation struct {
	*job
	request llm.Request
	tools   []tools.Tool
	// members maps the name of a role's tool to its place in Agents.
	members map[string]int
	// submit is the tool that takes the answer, if there is one.
	submit      string
	turns       int64
	corrections int
	// said is the model's latest text, for a failure to carry.
	said string
}

func (j *job) converse(ctx context.Context, dir string) (any, error) {
	c, err := j.newConversation(ctx, dir)
	if err != nil {
		return nil, err
	}
	answer, err := c.run(ctx)
	return answer, withText(err, c.said)
}

func (j *job) newConversation(ctx context.Context, dir string) (*conversation, error) {
	c := &conversation{job: j, request: llm.Request{Context: contextSection(j.Context), Prompt: j.Prompt}}
	if len(j.Tools) > 0 {
		var err error
		if c.tools, err = j.config.Tools.Open(ctx, j.Tools, dir); err != nil {
			return nil, err
		}
	}
	for _, tool := range c.tools {
		c.request.Tools = append(c.request.Tools, llm.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.Schema})
	}
	if j.format.schema != nil && !j.model.NoTools {
		c.submit = submitTool
		c.request.Tools = append(c.request.Tools, llm.Tool{
			Name: submitTool, Description: "Gives your answer and ends the task.", Schema: j.format.schema.ToolInput(),
		})
	}
	c.offerMembers()
	c.request.System = joinSections(j.System, j.format.instructions(c.submit))
	return c, nil
}

func (c *conversation) run(ctx context.Context) (any, error) {
	for {
		response, err := c.send(ctx, c.request)
		c.said = cmp.Or(response.Text, c.said)
		if err != nil {
			return nil, err
		}
		c.record("thinking", response.Thinking)
		if err := c.checkEnding(response); err != nil {
			return nil, err
		}
		turn := llm.Turn{Reply: response.Replay}
		var answer any
		if len(response.ToolCalls) > 0 || response.Ending == llm.Paused {
			c.record("assistant", response.Text)
			answer, turn.Results, err = c.useTools(ctx, response.ToolCalls)
		} else {
			answer, turn.Text, err = c.readAnswer(response.Text)
		}
		if answer != nil || err != nil {
			return answer, err
		}
		c.request.Turns = append(c.request.Turns, turn)
	}
}

// checkEnding fails a reply that cannot be used. Tool calls that arrived whole can, even at the token limit.
func (c *conversation) checkEnding(response llm.Response) error {
	incomplete := func(call llm.ToolCall) bool { return !wire.IsObject(call.Input) }
	switch {
	case response.Ending == llm.Refused:
		return c.refusalFailure(response.Text)
	case response.Ending == llm.Truncated && (len(response.ToolCalls) == 0 || slices.ContainsFunc(response.ToolCalls, incomplete)):
		if len(response.ToolCalls) > 0 && response.Text == "" {
			c.said = response.ToolCalls[len(response.ToolCalls)-1].Input
		}
		return truncatedFailure()
	}
	return nil
}

// readAnswer returns the answer in a reply, or else the correction to send.
func (c *conversation) readAnswer(text string) (answer any, correction string, err error) {
	answer, problem := c.format.parse(text)
	if problem != nil {
		c.record("assistant", text)
		correction, err = c.correct(problem, text)
		return nil, correction, err
	}
	// The parsed fields leave out whatever came before the FINAL line.
	if c.format.contract != nil {
		c.record("assistant", text)
	}
	if answer == "" {
		c.host.Notice(fmt.Sprintf("%s gave an empty answer", c.model))
	}
	return answer, "", nil
}

func (c *conversation) correct(problem error, text string) (string, error) {
	if c.corrections++; c.corrections > mostCorrections {
		return "", formatFailure(problem, text)
	}
	correction := c.format.correction(problem, c.submit)
	c.record("correction", correction)
	return correction, nil
}
