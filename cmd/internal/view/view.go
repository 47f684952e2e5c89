// Package view folds a run's events into what a person is shown of it, live or from its journal.
package view

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/fold"
)

// State is how far a call has come.
type State string

// The states of a call.
const (
	Queued    State = "queued"
	Running   State = "running"
	Waiting   State = "waiting"
	Done      State = "done"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// A Call is one call of a run.
type Call struct {
	ID int `json:"id"`
	effect.CallInfo
	State State `json:"state"`
	// Attempt is the latest one that made the call.
	Attempt int `json:"attempt"`
	// Reused says that this attempt was served a recorded result; From names the run that first had it, or is
	// [effect.FromCache].
	Reused    bool   `json:"reused"`
	From      string `json:"from,omitempty"`
	Unchecked bool   `json:"unchecked,omitempty"`
	// Why says why the call could not be served from an earlier attempt.
	Why string `json:"why,omitempty"`
	// The times are in Unix milliseconds, and 0 until they have come.
	QueuedAt   int64            `json:"queuedAt"`
	StartedAt  int64            `json:"startedAt,omitempty"`
	FinishedAt int64            `json:"finishedAt,omitempty"`
	Usage      effect.Usage     `json:"usage"`
	Failure    *effect.Failure  `json:"failure,omitempty"`
	Question   *effect.Question `json:"question,omitempty"`
	// Answer says who answered the question, or that its time was up.
	Answer *effect.Answer `json:"answer,omitempty"`
	// Tool is the one that a running agent is using.
	Tool string `json:"tool,omitempty"`
	// Batch numbers the batch of the call's latest request, if that went in one. BatchedAt is set while a running
	// agent waits for a batch, and says since when.
	Batch     int   `json:"batch,omitempty"`
	BatchedAt int64 `json:"batchedAt,omitempty"`
	// Turns counts the model's replies, and is 0 for a call that kept no entries. KeptTurns are those of them that
	// an earlier attempt or run paid for, in a call that is not reused whole.
	Turns       int `json:"turns,omitempty"`
	KeptTurns   int `json:"keptTurns,omitempty"`
	Compactions int `json:"compactions,omitempty"`

	// These are kept only for the calls that Run.Detail picks.
	Request effect.Fields   `json:"request,omitempty"`
	Steps   []effect.Step   `json:"steps,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Reads   []string        `json:"reads,omitempty"`
	Wrote   []string        `json:"wrote,omitempty"`
	// Attachments are the images and PDFs that the model was shown.
	Attachments []Attachment `json:"attachments,omitempty"`
	// KeptSteps is how many of Steps belong to the kept turns.
	KeptSteps int `json:"-"`
	// ToolCalls are those of the script's tools with which a part ended.
	ToolCalls json.RawMessage `json:"-"`

	delegates []*Call
	tree      *treeFacts
	// copyOf names the call of another run that first got the result, as RUN-CALL.
	copyOf string
	// saved is what the call's reused parts once cost.
	saved effect.Usage

	// agent is set on a later part, and parts on the call that it was added to.
	agent *Call
	parts []*Call
	// followable says that the call's value is wrapped, and paused that it waits for the script's tools.
	followable, paused bool

	// successor is the call that has taken this one's place. editOf is that of the call's first event.
	successor *Call
	editOf    int

	marks []entryMark
	// kept are the entries that the call started with, which keptFrom made unless another run did.
	kept     effect.Kept
	keptFrom *Call
	// batchedBy holds the calls of earlier attempts whose batched requests this one collected.
	batchedBy []int
	// unsavedTurn says that a request has been paid for since the last reply that has an entry.
	unsavedTurn bool
}

// IsAgent reports whether the call is to a model.
func (c *Call) IsAgent() bool { return c.Class == effect.Agent }

// RanAgain reports whether this attempt does work that an earlier one had begun.
func (c *Call) RanAgain() bool {
	neverBegan := c.State == Cancelled && c.StartedAt == 0
	return !c.Reused && !neverBegan && c.Question == nil && c.Why != "" && c.Why != effect.WhyNew
}

// IsMinor reports whether the call is a file operation, a timer or a worktree's bookkeeping, which lists leave out.
func (c *Call) IsMinor() bool { return fold.IsMinor(c.CallInfo) }

// A Run is the state of a run's latest attempt. The zero value is ready for events.
type Run struct {
	fold.Totals
	// Detail picks the calls whose request, transcript and result are kept.
	Detail func(id int) bool

	Attempt effect.Attempt
	// Outcome is nil until the attempt has ended.
	Outcome *effect.Outcome
	// StartedAt and UpdatedAt are in Unix milliseconds.
	StartedAt, UpdatedAt int64
	// Calls are those of this attempt, in the order in which they appeared.
	Calls []*Call
	// Phases are the declared ones, then others as they appeared. Phase is the one last entered.
	Phases []string
	Phase  string
	// Saved is what this attempt's reused calls and kept turns once cost, and Kept is the share of those turns.
	Saved, Kept effect.Usage
	KeptTurns   int
	// Branches hold the work of this attempt's worktrees; EarlierBranches are those of reused calls.
	Branches, EarlierBranches []string
	// Worktrees are those of this attempt, in the order in which they were made.
	Worktrees []*Worktree
	// Batches are those that this attempt has submitted or found open, in order.
	Batches []*Batch

	byID          map[int]*Call
	worktreesByID map[string]*Worktree
	// batchMembers holds, by each batch's number, the calls that submitted its requests. It covers all attempts.
	batchMembers map[int][]int
}

// Read folds a stored run. detail is as [Run.Detail].
func Read(history runtime.History, id string, detail func(id int) bool) (*Run, error) {
	run, running := &Run{Detail: detail}, history.Running(id)
	_, err := history.Events(id, 0, run.Wants, func(event effect.Event) error {
		run.Apply(event)
		return nil
	})
	if run.Outcome == nil && !running && !history.Running(id) {
		run.Abandon()
	}
	return run, err
}

// Wants reports whether the view keeps an event's large fields.
func (r *Run) Wants(event effect.Event) bool {
	if event.Type == effect.EventSent || event.Type == effect.EventEntry && !r.mayHaveAttachments(event) {
		return false
	}
	return event.Type == effect.EventEnd || r.listsConflicts(event) || event.Call != 0 && r.Detail != nil && r.Detail(event.Call)
}

// Call returns a call of any attempt, or nil. For a later part, it returns the agent.
func (r *Run) Call(id int) *Call { return r.byID[id].whole() }

// Delegates returns the calls that a supervisor made, in this attempt or in the one that it is reused from.
func (r *Run) Delegates(supervisor *Call) []*Call { return supervisor.delegates }

// Status is that of the latest attempt.
func (r *Run) Status() effect.Status {
	if r.Outcome == nil {
		return effect.Running
	}
	return r.Outcome.Status
}

// Apply folds in one event.
func (r *Run) Apply(event effect.Event) {
	if r.byID == nil {
		r.byID = map[int]*Call{}
		r.batchMembers = map[int][]int{}
	}
	r.Totals.Apply(&event)
	r.UpdatedAt = event.Time
	switch event.Type {
	case effect.EventAttempt:
		*r = Run{
			Totals: r.Totals, Detail: r.Detail, byID: r.byID, batchMembers: r.batchMembers,
			Attempt: *event.Attempt, StartedAt: event.Time, UpdatedAt: event.Time, Phases: slices.Clone(event.Attempt.Phases),
		}
	case effect.EventPhase:
		r.Phase = event.Phase
		r.addPhase(event.Phase)
	case effect.EventEnd:
		r.Outcome = event.Outcome
		r.endWorktrees(event.Outcome.Branches)
		for _, call := range r.Calls {
			call.endAttempt(len(event.Outcome.Questions) > 0)
		}
	case effect.EventQueued, effect.EventReused, effect.EventAdopted:
		r.place(event)
	default:
		// A batch can be collected after the attempt has ended.
		if event.Type == effect.EventSpent && r.Outcome != nil {
			r.Outcome = new(*r.Outcome)
			r.Outcome.Usage = r.Spent.Bill()
		}
		if call := r.byID[event.Call]; call != nil {
			r.count(call, event)
			r.advance(call, event)
			if call.agent != nil {
				r.advance(call.agent, event)
			}
		}
	}
	r.foldTree(r.byID[event.Call], event)
	r.foldBatch(event)
}

func (r *Run) addPhase(title string) {
	if title != "" && !slices.Contains(r.Phases, title) {
		r.Phases = append(r.Phases, title)
	}
}

// place puts a call into this attempt.
func (r *Run) place(event effect.Event) {
	call := r.byID[event.Call]
	if call == nil {
		call = &Call{ID: event.Call, State: Queued, QueuedAt: event.Time, Why: event.Why, From: event.From}
		r.byID[call.ID] = call
		if event.Kept != nil {
			call.kept = *event.Kept
		}
		if old := r.byID[event.Replaces]; old != nil && event.Kept != nil && event.Kept.From == "" {
			call.startFrom(old, event.Kept.Entries)
		}
	}
	isNew := call.Attempt != r.Attempt.Number
	if isNew {
		call.separate()
		r.succeed(call, event)
	}
	// A reused call keeps the model of its list that answered.
	if event.Type == effect.EventReused {
		event.Model = cmp.Or(call.Model, event.Model)
	}
	call.CallInfo = event.CallInfo
	if isNew {
		call.Attempt = r.Attempt.Number
		call.Reused = false
		call.KeptTurns = 0
		call.agent = nil
	}
	if supervisor := r.byID[call.Parent]; supervisor != nil && !slices.Contains(supervisor.delegates, call) {
		supervisor.delegates = append(supervisor.delegates, call)
		if supervisor.agent != nil {
			supervisor.agent.delegates = append(supervisor.agent.delegates, call)
		}
	}
	r.addPhase(call.Phase)
	switch {
	case event.Type == effect.EventAdopted:
		call.State = Running
	case event.Type == effect.EventReused:
		call.Reused = true
		call.Unchecked = event.Unchecked
		call.Failure = event.CountedFailure()
		call.State = call.endState()
		if event.Usage != nil {
			call.saved = *event.Usage
			r.Saved = r.Saved.Plus(call.saved)
		}
		r.Branches = append(r.Branches, event.Branches...)
		r.EarlierBranches = append(r.EarlierBranches, event.Branches...)
	case r.Wants(event):
		call.Request = event.Request
	}
	switch {
	case !call.Part || r.byID[call.Follows] == nil:
		if isNew {
			r.Calls = append(r.Calls, call)
		}
	// A result from another run is queued and finished first. Its part is added when it is reused.
	case call.agent == nil && (event.Type != effect.EventQueued || event.From == ""):
		r.addPart(call)
	}
}

// endAttempt cancels a call that is open, unless it waits for a person: a question, or an agent between two parts.
func (c *Call) endAttempt(hasQuestions bool) {
	switch {
	case c.State != Queued && c.State != Running && c.State != Waiting:
	case hasQuestions && (c.State == Waiting || c.paused):
		c.State = Waiting
	default:
		c.State = Cancelled
	}
	c.Tool = ""
}

// endState is that of a call with a result. An agent is at work while the script runs its tools.
func (c *Call) endState() State {
	switch {
	case c.Failure != nil:
		return Failed
	case c.paused:
		return Running
	}
	return Done
}

// count adds an event to the run's totals.
func (r *Run) count(call *Call, event effect.Event) {
	switch {
	case event.Type == effect.EventStarted:
		r.Saved = r.Saved.Plus(call.kept.Usage)
		r.keep(call.whole(), call.kept.Turns, call.kept.Usage)
	case event.Type == effect.EventDiscarded:
		r.discard(call, *event.Kept)
	case event.Type == effect.EventStep && event.Step.Kind == "branch":
		r.Branches = append(r.Branches, event.Step.Text)
	}
}

func (r *Run) advance(call *Call, event effect.Event) {
	switch event.Type {
	case effect.EventStarted:
		if call.StartedAt < r.StartedAt || call.parts == nil {
			call.StartedAt = event.Time
		}
		call.State = Running
		call.paused = false
	case effect.EventAsked:
		call.State = Waiting
		call.Question = event.Question
	case effect.EventSpent, effect.EventRejoined:
		if event.Usage != nil {
			call.Usage = call.Usage.Plus(*event.Usage)
			call.unsavedTurn = true
		}
	case effect.EventEntry:
		call.addEntry(event.Entry.Kind)
	case effect.EventStep:
		call.Tool = ""
		if event.Step.Kind == "tool_call" {
			call.Tool = event.Step.Tool
		}
		if event.Step.Kind == "model" {
			call.Model = event.Step.Text
		}
	case effect.EventCancelled:
		call.State = Cancelled
		call.FinishedAt = event.Time
		call.Tool = ""
	case effect.EventFinished:
		call.Failure = event.CountedFailure()
		call.Answer = event.Answer
		call.copyOf = event.CopyOf
		call.State = call.endState()
		if call.State != Running {
			call.FinishedAt = event.Time
			call.Tool = ""
		}
		// The reply that ends a call needs no entry.
		if call.Turns > 0 && call.unsavedTurn && call.Failure == nil {
			call.Turns++
		}
		call.Model = cmp.Or(event.Model, call.Model)
		if call.From != "" && event.Usage != nil {
			call.Usage = *event.Usage
		}
	default:
	}
	if r.Wants(event) {
		call.keepDetail(event)
	}
}

func (c *Call) keepDetail(event effect.Event) {
	if event.Step != nil {
		c.Steps = append(c.Steps, *event.Step)
	}
	if event.Type == effect.EventEntry {
		c.addAttachments(event.Value)
	}
	for _, change := range event.Changes {
		if !slices.Contains(c.Wrote, change.Path) {
			c.Wrote = append(c.Wrote, change.Path)
		}
	}
	if event.Type == effect.EventFinished {
		c.takeValue(event.Value)
		c.Reads = union(c.Reads, slices.Collect(maps.Keys(event.Reads)))
		slices.Sort(c.Reads)
	}
}
