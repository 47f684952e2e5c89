package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/final"
	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/bindings/llm"
)

// A conversation is one call to a model behind an API: its turns, tool calls and corrections.
type conversation struct {
	*job
	tools []tools.Tool
	// offered describes tools and the supervisor's roles to a model.
	offered []llm.Tool
	// members maps the name of a role's tool to its place in Agents.
	members map[string]int
	turns   []llm.Turn

	toolTurns   int64
	corrections int
	// correcting says that the work is done, and only the form of the answer is wrong.
	correcting bool
	// askedAgain says that an empty reply has been asked for again.
	askedAgain bool
}

func (j *job) newConversation(ctx context.Context, dir string) (*conversation, error) {
	c := &conversation{job: j}
	if len(j.Tools) > 0 {
		var err error
		if c.tools, err = j.service.config.Tools.Open(ctx, j.Tools, dir); err != nil {
			return nil, err
		}
	}
	for _, tool := range c.tools {
		c.offered = append(c.offered, llm.Tool{Name: tool.Name, Description: tool.Description, Schema: j.service.inputOf(tool.Schema).Sent})
	}
	c.offerMembers()
	return c, nil
}

// request returns the conversation so far. A structured answer is asked for through a tool, or through a
// grammar where the server has one. Since a grammar keeps a model from calling tools, a call that has tools
// gets it only for a correction.
func (c *conversation) request(hasTools, hasGrammar bool) (request llm.Request, submit string) {
	request = llm.Request{Context: contextSection(c.Context), Prompt: c.Prompt, Turns: c.turns}
	if hasTools {
		request.Tools = c.offered
	}
	switch {
	case c.format.schema == nil:
	case hasGrammar && (len(request.Tools) == 0 || c.correcting):
		request.Tools, request.Format = nil, c.format.schema.ForGrammar()
	case hasTools:
		submit = submitTool
		request.Tools = slices.Insert(slices.Clone(request.Tools), len(c.tools), llm.Tool{
			Name: submitTool, Description: "Gives your answer and ends the task.", Schema: c.format.schema.ToolInput(),
		})
	}
	request.System = joinSections(c.System, c.format.instructions(submit))
	return request, submit
}

func (c *conversation) nextRequest() (request llm.Request, submit string) {
	return c.request(!c.model.NoTools, c.model.HasGrammar())
}

func (c *conversation) run(ctx context.Context) (any, error) {
	for {
		request, _ := c.nextRequest()
		response, err := c.model.Send(ctx, c.providerCall(), request)
		c.said = cmp.Or(response.Text, c.said)
		if err != nil {
			return nil, err
		}
		c.record("thinking", response.Thinking)
		if err := c.checkEnding(response); err != nil {
			return nil, err
		}
		turn := llm.Turn{By: response.By, InputTokens: response.Usage.Input}
		// Servers refuse a reply that is empty, or only reasoning, when it comes back.
		if len(response.ToolCalls) > 0 || strings.TrimSpace(response.Text) != "" {
			turn.Reply, turn.Said, turn.Calls = response.Replay, response.Text, response.ToolCalls
		}
		var answer any
		if len(response.ToolCalls) > 0 || response.Ending == llm.Paused {
			c.record("assistant", response.Text)
			answer, turn.Results, err = c.useTools(ctx, response.ToolCalls)
		} else {
			answer, turn.Text, err = c.readAnswer(response, request.Tools)
		}
		if answer != nil || err != nil {
			return answer, err
		}
		c.turns = append(c.turns, turn)
	}
}

// checkEnding fails a reply that cannot be used. Tool calls that arrived whole can, even at the token limit.
func (c *conversation) checkEnding(response llm.Response) error {
	incomplete := func(call llm.ToolCall) bool { return !wire.IsObject(call.Input) }
	cutOff := response.Ending == llm.Truncated || response.Ending == llm.Overflowed
	switch {
	case response.Ending == llm.Refused:
		return c.refusalFailure(response.Text)
	case !cutOff || len(response.ToolCalls) > 0 && !slices.ContainsFunc(response.ToolCalls, incomplete):
		return nil
	case len(response.ToolCalls) > 0 && response.Text == "":
		c.said = response.ToolCalls[len(response.ToolCalls)-1].Input
	}
	if response.Ending == llm.Overflowed {
		return c.model.Overflow()
	}
	return truncatedFailure()
}

var (
	errWrittenCall = errors.New("it holds a tool call written as text, which runs nothing")
	errEmpty       = errors.New("it was empty")
)

// readAnswer returns the answer in a reply that calls no tool, or else the correction to send.
func (c *conversation) readAnswer(response llm.Response, offered []llm.Tool) (answer any, correction string, err error) {
	text := response.Text
	answer, problem := c.format.parse(text)
	if unmeant := c.checkMeant(response, offered); unmeant != nil && (c.format.schema == nil || problem != nil) {
		problem = unmeant
	}
	// The parsed fields of a contract leave out whatever came before the FINAL line.
	if problem != nil || c.format.contract != nil {
		c.record("assistant", text)
	}
	if problem != nil {
		correction, err = c.correct(problem, text)
		return nil, correction, err
	}
	if answer == "" {
		c.host.Notice(fmt.Sprintf("%s gave an empty answer", c.model))
	}
	return answer, "", nil
}

// checkMeant finds a reply that was not meant as the answer.
func (c *conversation) checkMeant(response llm.Response, offered []llm.Tool) error {
	// An empty reply takes a few tokens. More were reasoning, or a tool call that Ollama could not parse.
	const emptyTokens = 8
	names := toolNames(offered)
	blank := strings.TrimSpace(response.Text) == ""
	switch {
	case len(names) > 0 && (final.WrittenToolCall(response.Text, names) || blank && final.WrittenToolCall(response.Thinking, names)):
		return errWrittenCall
	case blank && c.format.isText() && (response.Thinking != "" && !c.askedAgain || response.Thinking == "" && response.Usage.Output > emptyTokens && c.model.SwallowsCalls()):
		c.askedAgain = true
		return errEmpty
	}
	return nil
}

func toolNames(tools []llm.Tool) (names []string) {
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	return names
}

func (c *conversation) correct(problem error, text string) (string, error) {
	if c.corrections++; c.corrections > mostCorrections {
		return "", formatFailure(problem, text)
	}
	var correction string
	if errors.Is(problem, errEmpty) || errors.Is(problem, errWrittenCall) && c.corrections == 1 || errors.Is(problem, errWrittenCall) && c.format.schema == nil {
		correction = fmt.Sprintf("Your reply was not accepted: %s. To use a tool, make a real tool call. Otherwise give your answer.", problem)
	} else {
		c.correcting = true
		_, submit := c.nextRequest()
		correction = c.format.correction(problem, submit)
	}
	c.record("correction", correction)
	return correction, nil
}
