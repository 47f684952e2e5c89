package view

import (
	"encoding/json"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/fold"
)

// A Report is a run as JSON shows it: the fields of its outcome, and more.
type Report struct {
	effect.Outcome
	Attempt    int             `json:"attempt"`
	Path       string          `json:"path"`
	Args       json.RawMessage `json:"args"`
	Limits     effect.Limits   `json:"limits"`
	Phases     []fold.Total    `json:"phases"`
	Roles      []fold.Total    `json:"roles"`
	Models     []fold.Total    `json:"models"`
	Branches   []string        `json:"branches,omitempty"`
	Worktrees  []*Worktree     `json:"worktrees,omitempty"`
	Projection *Projection     `json:"projection,omitempty"`
	Items      []*Call         `json:"items"`
}

// Report describes the run, with the given calls as its items. It works before the attempt has ended too.
func (r *Run) Report(items []*Call) Report {
	return Report{
		Outcome: r.outcomeSoFar(), Attempt: r.Attempt.Number, Path: r.Attempt.Path, Args: r.Attempt.Args, Limits: r.Attempt.Limits,
		Phases: r.ByPhase(), Roles: r.ByRole(), Models: r.ByModel(), Branches: r.Branches, Worktrees: r.Worktrees, Items: items,
		Projection: r.Projection(),
	}
}

func (r *Run) outcomeSoFar() effect.Outcome {
	if r.Outcome != nil {
		return *r.Outcome
	}
	outcome := effect.Outcome{
		Run: r.Attempt.Run, Workflow: r.Attempt.Workflow, Status: effect.Running, Offline: r.Attempt.Offline,
		Usage: r.Spent.Bill(), Calls: r.Counts(), Failures: r.Failures(), Refusals: len(r.Refusals()),
		Questions: []effect.Question{}, Batches: r.openBatches(),
	}
	for _, call := range r.Calls {
		if call.State == Waiting {
			outcome.Questions = append(outcome.Questions, *call.Question)
		}
	}
	return outcome
}

// Abandon ends an attempt whose process died before it could.
func (r *Run) Abandon() {
	outcome := r.outcomeSoFar()
	outcome.Status = effect.Interrupted
	outcome.Error = &effect.Problem{Kind: "interrupted", Message: "the process was killed"}
	r.Apply(effect.Event{Type: effect.EventEnd, Time: r.UpdatedAt, Outcome: &outcome})
}
