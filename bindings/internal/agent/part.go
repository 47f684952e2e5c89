package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/secret"
)

// A Part is the value of a call that another may follow: a session's call, or a stretch of an agent's work
// between two of the script's functions. prelude/functions.js reads it.
type Part struct {
	ID string `json:"id"`
	// Label is the one that the first part's prompt gives, for the later parts, which have no prompt.
	Label string `json:"label,omitempty"`
	// Calls are the script's tools that the model waits for. Without any, Answer is its answer.
	Calls  []FunctionCall `json:"calls,omitempty"`
	Answer any            `json:"answer,omitempty"`
	// Mismatch says how Answer fails the JSON Schema, if it does. Only a schema library may then accept it.
	Mismatch string `json:"mismatch,omitempty"`
	// Approvals are the questions that it waits for, beside any Calls.
	Approvals []Approval `json:"approvals,omitempty"`
	// StandIn says that no model gave the answer, so a check would only refuse it.
	StandIn bool `json:"standIn,omitempty"`
}

func (p Part) waits() bool { return len(p.Calls)+len(p.Approvals) > 0 }

// A FunctionCall asks the script to run one of its tools. Index goes back with the result.
type FunctionCall struct {
	Index int             `json:"index"`
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input"`
}

func (s *spec) followable() bool {
	return s.Session || s.Check || len(s.Functions) > 0 || len(s.Verdicts) > 0
}

// isPart reports whether the call is the rest of the one that it follows.
func (s *spec) isPart() bool { return len(s.Results) > 0 || s.Correction != "" || len(s.Verdicts) > 0 }

// begin adds what the request brings to the conversation, less the entries that an earlier attempt kept.
func (c *conversation) begin(ctx context.Context, dir string) error {
	switch {
	case c.begun:
	case c.Correction != "" && c.kept == 0:
		c.begun = true
		if _, said, mismatch := c.readAnswer(); mismatch != nil && mismatch.Error() == c.Correction {
			return c.correct(mismatch, said)
		}
		return c.correct(checkProblem(c.Correction), c.open.answerText())
	case c.isPart():
		for _, given := range c.Results[min(c.kept, len(c.Results)):] {
			if given.Index < 0 || given.Index >= len(c.open.Calls) {
				return fmt.Errorf("a result is for call %d of a reply that has %d", given.Index, len(c.open.Calls))
			}
			call := c.open.Calls[given.Index]
			c.add(entry{Result: c.recordResult(call, result{Index: given.Index, Text: given.Text, Error: given.Error})})
		}
	case c.kept == 0:
		m, err := c.newMessage(ctx, dir)
		if err != nil {
			return err
		}
		c.add(entry{Message: m})
		// Only the journal can show what was attached, and a plain answer saves nothing.
		if len(c.Attach) > 0 {
			c.begun = true
			return c.save()
		}
	}
	c.begun = true
	return nil
}

func (c *conversation) newMessage(ctx context.Context, dir string) (*message, error) {
	m := &message{Context: c.blanked(contextSection(c.Context)), Text: c.blanked(c.Prompt)}
	var attachments []tools.Attachment
	if len(c.Attach) > 0 {
		g, err := c.openGate(ctx, dir)
		if err == nil {
			err = g.checkAttachments()
		}
		if err != nil {
			return nil, err
		}
		if attachments, err = c.service.config.Tools.Attach(ctx, c.host, dir, c.Attach); err != nil {
			return nil, err
		}
	}
	c.layOut(m, attachments)
	if c.format.pack != nil {
		c.addItems(m)
	}
	if !c.Session {
		return m, nil
	}
	// A session's system prompt stays as its first call made it, so another format is asked for in the message.
	if m.Schema = c.format.schema != nil; !c.format.isText() {
		m.Format = effect.Hash(wire.Raw([]any{c.Schema, c.Final, c.Handoff}))
	}
	if c.first == nil {
		m.Instructions = c.format.instructions(c.answerTool())
	} else if m.Format != c.first.Format || m.Format != c.latest.Format {
		m.Text = joinSections(m.Text, "How to answer this message, whatever you were told before: "+c.format.how(c.answerTool()))
	}
	return m, nil
}

// blanked returns a text of the call's own, such as its prompt, as a model may see it.
func (c *conversation) blanked(text string) string {
	clean := c.service.secrets().Blank(text)
	if clean != text {
		c.host.Notice(secret.Notice("what is sent to " + cmp.Or(c.label, "an agent")))
	}
	return clean
}

// finish returns the call's value. The outcome of a call that another may follow goes with the ID to follow.
func (c *conversation) finish(outcome Part) (any, error) {
	if !c.followable() && !outcome.waits() {
		return outcome.Answer, nil
	}
	// An earlier attempt's ending that still holds keeps its ID, so the calls that followed it are reused.
	if asks := len(outcome.Approvals) > 0; c.end == nil || len(c.unsaved) > 0 || c.end.Asks != asks {
		if err := c.save(entry{End: &ending{ID: rand.Text()[:16], Paused: outcome.waits(), Asks: asks}, Tree: c.tree}); err != nil {
			return nil, err
		}
	}
	if outcome.ID = c.end.ID; !c.isPart() {
		outcome.Label = label(c.Prompt)
	}
	c.service.recent.put(c.Follows, new(c.history))
	if !c.followable() {
		return map[string]any{pausedKey: &outcome}, nil
	}
	return &outcome, nil
}

// give ends a call with an outcome that no model gave, as if one had.
func (c *conversation) give(outcome Part, inputTokens int64) (any, error) {
	if c.format.pack != nil {
		outcome.Answer = c.format.pack.withEach(outcome.Answer, outcome.StandIn)
	}
	if c.followable() && c.end == nil {
		given := &reply{InputTokens: inputTokens}
		for i, call := range outcome.Calls {
			outcome.Calls[i].Index = i
			given.Calls = append(given.Calls, toolCall{wire.PlainID(fmt.Sprint(len(c.turns), i)), call.Name, string(call.Input)})
		}
		if len(outcome.Calls) == 0 {
			answer := gjson.ParseBytes(wire.Raw(outcome.Answer))
			given.Text = cmp.Or(answer.Str, answer.Raw)
		}
		c.add(entry{Reply: given})
	}
	return c.finish(outcome)
}

// Give ends a request with an answer, or with calls of the script's tools, in place of its model.
func (s *Service) Give(ctx context.Context, host effect.Host, request effect.Request, outcome Part) (any, error) {
	c, err := s.newConversation(ctx, host, request)
	if err != nil {
		return nil, err
	}
	for i, call := range outcome.Calls {
		if outcome.Calls[i].Input, err = c.functionInput(call.Name, string(call.Input)); err != nil {
			return nil, effect.Failf(effect.KindFormat, "the scripted call of %s does not fit: %v", call.Name, err)
		}
	}
	if c.followable() {
		if err := c.begin(ctx, ""); err != nil {
			return nil, err
		}
	}
	return c.give(outcome, 0)
}

// recentHistories holds the latest conversations by the IDs of their endings. Without it, each call of a session
// would read all the earlier ones from the journal again.
type recentHistories struct {
	mu  sync.Mutex
	all []*history
}

func (r *recentHistories) get(id string) *history {
	r.mu.Lock()
	defer r.mu.Unlock()
	if at := slices.IndexFunc(r.all, func(h *history) bool { return h.end.ID == id }); at >= 0 {
		return r.all[at]
	}
	return nil
}

// put replaces the history that a call followed with the one that it has left.
func (r *recentHistories) put(followed string, left *history) {
	const most = 128
	r.mu.Lock()
	defer r.mu.Unlock()
	r.all = append(slices.DeleteFunc(r.all, func(h *history) bool { return h.end.ID == followed }), left)
	r.all = slices.Delete(r.all, 0, max(0, len(r.all)-most))
}
