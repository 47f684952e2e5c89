package web

import (
	"encoding/json"
	"slices"

	"github.com/baton/baton/cmd/internal/view"
)

// An approval is a tool call that a rule had a person asked about.
type approval struct {
	// Call is the agent that asked.
	Call     *callLink       `json:"call"`
	Question string          `json:"question"`
	Context  json.RawMessage `json:"context"`
	// Answer is run, refuse or, until there is one, empty.
	Answer string `json:"answer"`
	By     string `json:"by"`
}

// A refusal is a tool call that a rule, a hook or a person kept from running.
type refusal struct {
	Call   *callLink `json:"call"`
	Tool   string    `json:"tool"`
	Reason string    `json:"reason"`
}

// approvalsOf returns those that the latest attempt has asked for or reused.
func approvalsOf(run *view.Run, asked []askedQuestion) (approvals []approval) {
	for _, q := range asked {
		question := run.Call(q.call)
		agent := run.Call(question.After)
		isApproval := slices.Equal(q.Options, []string{"run", "refuse"}) && agent != nil && agent.IsAgent()
		if isApproval && question.Attempt == run.Attempt.Number {
			approvals = append(approvals, approval{linkTo(run, agent), q.Question.Question, q.Context, q.Answer, q.By})
		}
	}
	return approvals
}

// mostRefusals bounds an update, since an agent may try the same call on every turn.
const mostRefusals = 200

// refusalsOf returns the first of all attempts.
func refusalsOf(run *view.Run) (refusals []refusal) {
	all := run.Refusals()
	for _, refused := range all[:min(len(all), mostRefusals)] {
		refusals = append(refusals, refusal{linkTo(run, run.Call(refused.Call)), refused.Tool, refused.Reason})
	}
	return refusals
}
