package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/guide"
	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/bindings/internal/trees"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

// A conversation is one call to a model: its turns, tool calls and corrections.
type conversation struct {
	*job
	history
	sharing
	// durable is nil if the host keeps no entries. kept counts those that an earlier attempt left.
	durable effect.DurableHost
	kept    int
	unsaved []entry
	// begun says that the history holds what the request brings.
	begun bool
	// schemaRefused says that a coding agent does not take the call's schema, and so answers in text.
	schemaRefused bool

	// dir, unless it is empty, takes the place of the workspace. own is set if it is the agent's own worktree.
	dir string
	own *trees.Isolated

	// gate is set with the tools.
	gate *gate
	// askedAbout is the reply that the request's verdicts are on.
	askedAbout *reply
	// rolesWaiting holds the approvals for which the open reply's delegations wait, by the index of each.
	rolesWaiting map[int][]Approval

	// seenFiles is nil until the tools have been opened.
	seenFiles *tools.Seen
	tools     []tools.Tool
	// loaded holds the skill that the tool call in progress has loaded.
	loaded []guide.File
	// offered describes the tools, the script's functions and the supervisor's roles to a model.
	offered []llm.Tool
	// members maps the name of a role's tool to its place in Agents.
	members map[string]int
}

func (s *Service) newConversation(ctx context.Context, host effect.Host, request effect.Request) (c *conversation, err error) {
	c = &conversation{sharing: sharing{sharers: request.Sharers, recurs: request.Recurs}}
	if c.job, err = s.newJob(host, request); err != nil {
		return nil, err
	}
	if err := c.offerFunctions(); err != nil {
		return nil, err
	}
	c.offerMembers()
	c.noteBrief()
	c.durable, _ = host.(effect.DurableHost)
	c.kept, err = c.restore(ctx)
	return c, err
}

func (c *conversation) openTools(ctx context.Context) (err error) {
	if c.seenFiles != nil {
		return nil
	}
	if c.gate, err = c.openGate(ctx, c.dir); err != nil {
		return err
	}
	if c.seenFiles = tools.NewSeen(c.seen); len(c.Tools) > 0 {
		if c.tools, err = c.service.config.Tools.Open(ctx, c.Tools, c.dir, c.seenFiles); err != nil {
			return err
		}
	}
	c.tools = append(c.tools, c.skillTools()...)
	offered := make([]llm.Tool, 0, len(c.tools)+len(c.offered))
	for _, tool := range c.tools {
		offered = append(offered, llm.Tool{Name: tool.Name, Description: tool.Description, Schema: c.service.inputOf(tool.Schema).Sent})
	}
	c.offered = append(offered, c.offered...)
	return nil
}

// answerTool names the tool through which the model gives a structured answer, if there is one. A server's grammar
// takes its place where there is one. Since a grammar keeps a model from calling tools, a call that has tools gets it
// only for a correction.
func (c *conversation) answerTool() string {
	switch {
	case c.format.schema == nil || c.model != nil && (c.model.NoTools || c.model.IsProgram() && c.schemaRefused):
		return ""
	case c.model != nil && c.model.IsProgram():
		return programs[c.model.API].AnswerTool
	case c.usesGrammar():
		return ""
	}
	return submitTool
}

func (c *conversation) usesGrammar() bool {
	return c.format.schema != nil && c.model != nil && c.model.HasGrammar() && (len(c.offered) == 0 || c.model.NoTools || c.formOnly)
}

func (c *conversation) systemPrompt(answerTool string) string {
	system := c.blanked(joinSections(c.briefing(), c.System))
	if c.Session && c.latest.Format != c.first.Format {
		return joinSections(system, c.first.Instructions)
	}
	return joinSections(system, c.format.instructions(answerTool))
}

// request returns what to send next.
func (c *conversation) request() llm.Request {
	h := &c.history
	if c.atLastTurn() {
		h = new(c.history)
		h.tellLastTurn()
	}
	request, answerTool := h.sent(), c.answerTool()
	request.System = c.systemPrompt(answerTool)
	switch {
	case c.usesGrammar():
		request.Format = c.format.schema.ForGrammar()
	case c.format.pack != nil && c.model != nil && c.model.HasGrammar():
		request.Format = c.packGrammar()
	case answerTool != "":
		request.Tools = slices.Insert(slices.Clone(c.offered), len(c.tools), llm.Tool{
			Name: answerTool, Description: "Gives your answer and ends the task.", Schema: c.format.schema.ToolInput(),
		})
	case c.model == nil || !c.model.NoTools:
		request.Tools = c.offered
	}
	return request
}

// run goes on from wherever the history stands, until the model answers or waits for the script.
func (c *conversation) run(ctx context.Context) (Part, error) {
	getReply := c.askModel
	if c.model.IsProgram() {
		getReply = c.runProgram
	}
	if !c.model.IsProgram() || c.open != nil && c.open.UsesTools {
		if err := c.openTools(ctx); err != nil {
			return Part{}, err
		}
	}
	if err := c.begin(ctx, c.dir); err != nil {
		return Part{}, err
	}
	for {
		if c.open != nil {
			if outcome, err := c.respond(ctx); err != nil || outcome.Answer != nil || outcome.waits() {
				return outcome, err
			}
			c.closeTurn(result{})
		}
		if err := getReply(ctx); err != nil {
			return Part{}, err
		}
	}
}

// askModel adds the model's next reply. It shortens a conversation that does not fit.
func (c *conversation) askModel(ctx context.Context) error {
	if err := c.compactAhead(ctx); err != nil {
		return err
	}
	for {
		request := c.request()
		call := c.providerCall()
		call.Foresight = c.foresight(request)
		response, err := c.model.Send(ctx, call, request)
		c.said = cmp.Or(response.Text, c.said)
		if err == nil {
			c.record("thinking", response.Thinking)
			err = c.checkEnding(response)
		}
		if err == nil {
			c.add(entry{Reply: c.newReply(response, request.Tools)})
			return nil
		}
		if !isOverflow(err) {
			return err
		}
		if shorter, failed := c.compactRefused(ctx); !shorter {
			return cmp.Or(failed, err)
		}
	}
}

func isOverflow(err error) bool {
	failure, ok := errors.AsType[*effect.Failure](err)
	return ok && failure.Kind == effect.KindContext
}

func (c *conversation) newReply(response llm.Response, offered []llm.Tool) *reply {
	r := &reply{
		Text: response.Text, Replay: response.Replay, By: response.By, InputTokens: response.Usage.Input, ToldLast: c.atLastTurn(),
		UsesTools: response.Ending == llm.Paused && len(response.ToolCalls) == 0, Unreplayed: response.Unreplayed,
	}
	for _, call := range response.ToolCalls {
		r.Calls, r.UsesTools = append(r.Calls, toolCall(call)), r.UsesTools || !c.submits(toolCall(call))
	}
	if len(r.Calls) > 0 || r.UsesTools {
		c.record("assistant", r.Text)
	} else if unmeant := c.checkMeant(response, offered); unmeant != nil {
		r.Unmeant = unmeant.Error()
	}
	return r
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

// respond deals with the open reply. Its outcome is empty if the model is to be asked again.
func (c *conversation) respond(ctx context.Context) (Part, error) {
	answer, said, problem := c.readAnswer()
	if problem != nil && c.format.pack.isShared() {
		return Part{}, effect.Failf(effect.KindFormat, "no answer was accepted: %s", problem)
	}
	var mismatch string
	if unmatched := c.answerForLibrary(problem); unmatched != nil {
		mismatch = problem.Error()
		answer = unmatched
		problem = nil
	}
	// This reply is not saved, so that a resume asks for it again.
	if problem != nil && c.corrections >= mostCorrections && c.openReplyIsNew() {
		return Part{}, formatFailure(problem, said)
	}
	if c.open.UsesTools {
		if err := c.save(); err != nil {
			return Part{}, err
		}
		if answer == nil && c.toolTurns >= c.tuning.maxTurns() {
			return Part{}, turnsFailure(c.tuning.maxTurns())
		}
		if waiting, err := c.useTools(ctx); err != nil || waiting.waits() {
			return waiting, err
		}
		for _, r := range c.results {
			if r.Error && answer != nil {
				answer, problem = nil, errBesideFailure
			}
		}
	}
	if problem != nil {
		return Part{}, c.correct(problem, said)
	}
	if answer != nil && c.open.ToldLast {
		c.host.Notice("an agent answered on the last of its maxTurns, so its work may be unfinished; for more, raise that and resume")
		c.host.Unsuccessful()
	}
	return Part{Answer: answer, Mismatch: mismatch}, nil
}
