package agent

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/bindings/internal/guide"
	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/bindings/internal/trees"
	"github.com/baton/baton/bindings/llm"
)

// A history is a conversation so far: its entries, folded. A call that goes on from the journal folds the same
// entries as the call that made them, so both send the same request.
type history struct {
	// first opens the conversation. latest is the message of the call that is being answered.
	first, latest *message
	// summary stands for the turns that compaction has removed. restated is a later message among those, which
	// was being answered at the time and so stays word for word.
	summary  string
	restated *message
	turns    []llm.Turn
	// guides are the skills and instructions that have come with tools' results, and restatedGuides those of them
	// that compaction has removed from there.
	guides, restatedGuides []guide.File
	// toldAtOnce says that the first turn was the last.
	toldAtOnce bool
	// latestAt is the turn that holds latest, or -1.
	latestAt int

	// open is the last reply, until it has been answered. results are those of its calls so far.
	open    *reply
	results map[int]*result
	// writing holds the open calls that have begun to change something, each with its plan or nil.
	writing map[int]*tools.PlannedWrite

	// seen is what the file tools remember, and tree the state of the agent's own worktree once it has written there.
	seen map[string]string
	tree *trees.IsolatedState
	// end is set if the last entry ended a part.
	end *ending
	progress
}

// progress is how far the answer to the latest message has come.
type progress struct {
	toolTurns   int64
	corrections int
	// formOnly says that the work is done, and only the form of the answer is wrong.
	formOnly bool
	// askedAgain says that an empty reply has been asked for again.
	askedAgain bool
	// toldLast says that the model knows that it has no further turn.
	toldLast bool
	// elapsed is the time that earlier parts took in this attempt. It is not journalled: a resume has the whole timeout.
	elapsed time.Duration
}

// A message is what the script said.
type message struct {
	// Context holds the call's context and its attached text.
	Context string       `json:"context,omitempty"`
	Text    string       `json:"text"`
	Media   []attachment `json:"media,omitempty"`
	// Layout is kept, since a provider binds its reasoning to the blocks that the conversation began with.
	Layout llm.Layout `json:"layout,omitzero"`
	// Format is a hash of the answer's format, and Schema says that it is a schema. Instructions, on the first
	// message of a session, is how the system prompt asks for that format.
	Format       string `json:"format,omitempty"`
	Schema       bool   `json:"schema,omitempty"`
	Instructions string `json:"instructions,omitempty"`
}

// A correction says what is wrong with an answer.
type correction struct {
	Text     string `json:"text"`
	FormOnly bool   `json:"formOnly,omitempty"`
}

// A reply is what a model said.
type reply struct {
	Text        string            `json:"text,omitempty"`
	Calls       []toolCall        `json:"calls,omitempty"`
	Replay      []json.RawMessage `json:"replay,omitempty"`
	By          string            `json:"by,omitempty"`
	InputTokens int64             `json:"inputTokens,omitempty"`
	// UsesTools says that the reply counts against maxTurns.
	UsesTools bool `json:"usesTools,omitempty"`
	// Unmeant says why the reply is no answer, if it is none.
	Unmeant string `json:"unmeant,omitempty"`
	// Submitted says that Text is the input of a coding agent's tool for answers.
	Submitted bool `json:"submitted,omitempty"`
	// ToldLast says that its request ended with the note of the last turn.
	ToldLast bool `json:"toldLast,omitempty"`
	// Unreplayed says that its request went without the reasoning of the earlier replies, which the server had refused.
	Unreplayed bool `json:"unreplayed,omitempty"`
}

type toolCall struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Input string `json:"input"`
}

// A result answers the open reply's call with that index.
type result struct {
	Index     int          `json:"index"`
	Text      string       `json:"text"`
	Error     bool         `json:"error,omitempty"`
	Media     []attachment `json:"media,omitempty"`
	Delegated bool         `json:"delegated,omitempty"`
	// Guides follow the text.
	Guides []guide.File `json:"guides,omitempty"`
}

// An ending is where a part stops, and another may follow.
type ending struct {
	ID     string `json:"id"`
	Paused bool   `json:"paused,omitempty"`
	// Asks says that the pause is for a person's approval.
	Asks bool `json:"asks,omitempty"`
}

func (h *history) clone() history {
	copied := *h
	copied.turns = slices.Clone(h.turns)
	copied.seen = maps.Clone(h.seen)
	copied.results = maps.Clone(h.results)
	copied.writing = maps.Clone(h.writing)
	return copied
}

func (h *history) apply(e entry) {
	h.end = e.End
	if e.Tree != nil {
		h.tree = e.Tree
	}
	if h.seen == nil && e.Seen != nil {
		h.seen = map[string]string{}
	}
	maps.Copy(h.seen, e.Seen)
	switch {
	case e.Message != nil:
		h.addMessage(e.Message)
	case e.Correction != nil:
		h.corrections = h.corrections + 1
		h.formOnly = e.Correction.FormOnly
		if submitted := h.closeTurn(result{Text: e.Correction.Text, Error: true}); !submitted {
			h.turns[len(h.turns)-1].Text = e.Correction.Text
		}
	case e.Reply != nil:
		h.addReply(e.Reply)
	case e.Writing != nil:
		h.writing[*e.Writing] = e.Planned
	case e.Result != nil:
		h.results[e.Result.Index] = e.Result
		h.guides = slices.Concat(h.guides, e.Result.Guides)
	case e.Compaction != nil:
		h.closeTurn(result{})
		h.compact(e.Compaction)
	}
}

func (h *history) addMessage(m *message) {
	previous := h.latest
	h.latest = m
	h.latestAt = len(h.turns) - 1
	h.progress = progress{}
	if h.first == nil {
		h.first = m
		return
	}
	h.closeTurn(result{Text: "Accepted."})
	if m.Format != previous.Format && (m.Schema || previous.Schema) {
		h.submissionsToText()
		h.dropReplays()
	}
	last := &h.turns[len(h.turns)-1]
	last.Text = joinSections(m.Context, m.Text)
	last.Media = slices.Concat(last.Media, shown(m.Media, ""))
}

func (h *history) addReply(r *reply) {
	h.closeTurn(result{})
	if r.ToldLast {
		h.tellLastTurn()
	}
	if r.Unreplayed {
		h.dropReplays()
	}
	turn := llm.Turn{By: r.By, InputTokens: r.InputTokens}
	// Servers refuse a reply that is empty, or only reasoning, when it comes back.
	if len(r.Calls) > 0 || strings.TrimSpace(r.Text) != "" {
		turn.Reply = r.Replay
		turn.Said = r.Text
	}
	for _, call := range r.Calls {
		turn.Calls = append(turn.Calls, llm.ToolCall(call))
	}
	h.turns = append(h.turns, turn)
	h.open = r
	h.results = map[int]*result{}
	h.writing = map[int]*tools.PlannedWrite{}
	h.askedAgain = h.askedAgain || r.Unmeant == errEmpty.Error()
	if r.UsesTools {
		h.toolTurns++
	}
}

// closeTurn gives the open reply its results. The calls without one are submissions of the answer, which get
// forSubmissions. It reports whether there were any.
func (h *history) closeTurn(forSubmissions result) (submitted bool) {
	if h.open == nil {
		return false
	}
	turn := &h.turns[len(h.turns)-1]
	for i, call := range h.open.Calls {
		r := h.results[i]
		if r == nil {
			r = &forSubmissions
			submitted = true
		}
		turn.Results = append(turn.Results, llm.ToolResult{ID: call.ID, Text: joinSections(r.Text, guide.Sections(laterHeading, r.Guides)), Error: r.Error})
		turn.Media = append(turn.Media, shown(r.Media, call.ID)...)
	}
	h.open = nil
	h.results = nil
	h.writing = nil
	return submitted
}

// submissionsToText rewrites the answers that were given through a tool which is no longer on offer as it was.
func (h *history) submissionsToText() {
	for i, turn := range h.turns {
		if len(turn.Calls) == 1 && turn.Calls[0].Name == submitTool {
			text := turn.Text
			if turn.Results[0].Error {
				text = turn.Results[0].Text
			}
			h.turns[i] = llm.Turn{Said: joinSections(turn.Said, turn.Calls[0].Input), Text: text, Media: turn.Media, InputTokens: turn.InputTokens}
		}
	}
}

// dropReplays leaves out the model's reasoning, which providers refuse once anything before it has changed.
func (h *history) dropReplays() {
	for i := range h.turns {
		h.turns[i].Reply = nil
		h.turns[i].By = ""
	}
}

// sent returns the conversation as a model gets it, without a system prompt or tools.
func (h *history) sent() llm.Request {
	request := llm.Request{Context: h.first.Context, Prompt: h.first.Text, Media: shown(h.first.Media, ""), Turns: h.turns, Layout: h.first.Layout}
	if h.toldAtOnce {
		request.Prompt = joinSections(request.Prompt, lastTurnNote)
	}
	request.Prompt = joinSections(request.Prompt, guide.Sections(restatedHeading, h.restatedGuides))
	if h.summary != "" {
		request.Prompt = joinSections(request.Prompt, summaryIntro+"\n<summary>\n"+h.summary+"\n</summary>")
	}
	if m := h.restated; m != nil {
		request.Prompt = joinSections(request.Prompt, joinSections("After the first task, you were told this:", joinSections(m.Context, m.Text)))
		request.Media = append(request.Media, shown(m.Media, "")...)
	}
	return request
}
