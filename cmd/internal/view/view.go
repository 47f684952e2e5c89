// Package view folds a run's events into what a person is shown of it, live or from its journal.
package view

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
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
	// Reused says that this attempt was served a recorded result; From names the run that first had it.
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
	// Tool is the one that a running agent is using.
	Tool string `json:"tool,omitempty"`

	// These are kept only for the calls that Run.Detail picks.
	Request effect.Fields   `json:"request,omitempty"`
	Steps   []effect.Step   `json:"steps,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Reads   []string        `json:"reads,omitempty"`
	Wrote   []string        `json:"wrote,omitempty"`

	delegates []*Call
}

// IsAgent reports whether the call is to a model.
func (c *Call) IsAgent() bool { return c.Class == effect.Agent }

// IsMinor reports whether the call is a file operation or a timer, which lists leave out.
func (c *Call) IsMinor() bool { return c.Class == effect.File || c.Op == "sleep" }

// A Run is the state of a run's latest attempt. The zero value is ready for events.
type Run struct {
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
	// Spent covers all attempts. Saved is what this attempt's reused calls once cost.
	Spent, Saved effect.Usage
	// Branches hold the work of this attempt's worktrees; EarlierBranches are those of reused calls.
	Branches, EarlierBranches []string

	byID map[int]*Call
	// spentByRole covers all attempts.
	spentByRole map[string]effect.Usage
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
	return event.Type == effect.EventEnd || event.Call != 0 && r.Detail != nil && r.Detail(event.Call)
}

// Call returns a call of any attempt, or nil.
func (r *Run) Call(id int) *Call { return r.byID[id] }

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
		r.byID, r.spentByRole = map[int]*Call{}, map[string]effect.Usage{}
	}
	r.UpdatedAt = event.Time
	switch event.Type {
	case effect.EventAttempt:
		r.Attempt, r.Outcome, r.StartedAt, r.Calls = *event.Attempt, nil, event.Time, nil
		r.Phases, r.Phase, r.Branches, r.EarlierBranches = slices.Clone(event.Attempt.Phases), "", nil, nil
		r.Spent, r.Saved = event.Attempt.Spent, effect.Usage{}
	case effect.EventPhase:
		r.Phase = event.Phase
		r.addPhase(event.Phase)
	case effect.EventEnd:
		r.Outcome = event.Outcome
		for _, call := range r.Calls {
			if call.State == Queued || call.State == Running || call.State == Waiting && len(event.Outcome.Questions) == 0 {
				call.State = Cancelled
			}
		}
	case effect.EventQueued, effect.EventReused, effect.EventAdopted:
		r.place(event)
	default:
		if call := r.byID[event.Call]; call != nil {
			r.advance(call, event)
		}
	}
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
	}
	// A reused call keeps the model of its list that answered.
	if event.Type == effect.EventReused {
		event.Model = cmp.Or(call.Model, event.Model)
	}
	if call.CallInfo = event.CallInfo; call.Attempt != r.Attempt.Number {
		call.Attempt, call.Reused = r.Attempt.Number, false
		r.Calls = append(r.Calls, call)
	}
	if supervisor := r.byID[call.Parent]; supervisor != nil && !slices.Contains(supervisor.delegates, call) {
		supervisor.delegates = append(supervisor.delegates, call)
	}
	r.addPhase(call.Phase)
	switch {
	case event.Type == effect.EventAdopted:
		call.State = Running
	case event.Type == effect.EventReused:
		call.Reused, call.Unchecked, call.Failure = true, event.Unchecked, event.Failure
		if call.State = Done; call.Failure != nil {
			call.State = Failed
		}
		if event.Usage != nil {
			r.Saved = r.Saved.Plus(*event.Usage)
		}
		r.Branches, r.EarlierBranches = append(r.Branches, event.Branches...), append(r.EarlierBranches, event.Branches...)
	case r.Wants(event):
		call.Request = event.Request
	}
}

func (r *Run) advance(call *Call, event effect.Event) {
	switch event.Type {
	case effect.EventStarted:
		call.State, call.StartedAt = Running, event.Time
	case effect.EventAsked:
		call.State, call.Question = Waiting, event.Question
	case effect.EventSpent:
		call.Usage, r.Spent = call.Usage.Plus(*event.Usage), r.Spent.Plus(*event.Usage)
		r.spentByRole[call.Role] = r.spentByRole[call.Role].Plus(*event.Usage)
	case effect.EventStep:
		if call.Tool = ""; event.Step.Kind == "tool_call" {
			call.Tool = event.Step.Tool
		}
		if event.Step.Kind == "model" {
			call.Model = event.Step.Text
		}
		if event.Step.Kind == "branch" {
			r.Branches = append(r.Branches, event.Step.Text)
		}
	case effect.EventCancelled:
		call.State, call.FinishedAt, call.Tool = Cancelled, event.Time, ""
	case effect.EventFinished:
		if call.State, call.FinishedAt, call.Tool, call.Failure = Done, event.Time, "", event.Failure; call.Failure != nil {
			call.State = Failed
		}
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
	for _, change := range event.Changes {
		if !slices.Contains(c.Wrote, change.Path) {
			c.Wrote = append(c.Wrote, change.Path)
		}
	}
	if event.Type == effect.EventFinished {
		c.Result = event.Value
		for path := range event.Reads {
			c.Reads = append(c.Reads, path)
		}
		slices.Sort(c.Reads)
	}
}
