package web

import (
	"bytes"
	"slices"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// An askedQuestion is a question of any of a run's attempts.
type askedQuestion struct {
	effect.Question
	// State is open, answered, pending (a running attempt has not come back to it), closed (the attempt was
	// ended while it was open) or withdrawn (the latest attempt did not ask it).
	State  string `json:"state"`
	Answer string `json:"answer"`
	// By is who answered, if they said. Expired says that the deadline came first, and Answer is then the default.
	By      string `json:"by"`
	Expired bool   `json:"expired"`
	// Left says that the answer waits for the run to take it.
	Left bool `json:"left"`

	call int
}

// A questionList only grows, and a question that is asked again keeps its place, so that nothing moves under the pointer.
type questionList []*askedQuestion

func (l questionList) answeredBy(event effect.Event) *askedQuestion {
	if event.Type == effect.EventFinished {
		if i := slices.IndexFunc(l, func(q *askedQuestion) bool { return q.call == event.Call }); i >= 0 {
			return l[i]
		}
	}
	return nil
}

// apply folds in an event that run has had, and reports whether it changed the list.
func (l *questionList) apply(run *view.Run, event effect.Event) bool {
	if answered := l.answeredBy(event); answered != nil {
		answered.State = "answered"
		answered.Answer = plain.Value(event.Value)
		answered.Left = false
		if event.Answer != nil {
			answered.By = event.Answer.By
			answered.Expired = event.Answer.Expired
		}
		return true
	}
	if event.Type != effect.EventAsked {
		return false
	}
	asked := &askedQuestion{Question: *event.Question, call: event.Call}
	i := slices.IndexFunc(*l, func(q *askedQuestion) bool { return q.ID == asked.ID })
	if i < 0 {
		// A question gets a new ID when other results came before it this time.
		i = slices.IndexFunc(*l, func(q *askedQuestion) bool {
			return q.State != "answered" && run.Call(q.call).Attempt < run.Attempt.Number &&
				q.Question.Question == asked.Question.Question && slices.Equal(q.Options, asked.Options) && bytes.Equal(q.Context, asked.Context)
		})
	}
	if i < 0 {
		*l = append(*l, asked)
	} else if old := (*l)[i]; old.ID == asked.ID && old.Left {
		old.call = asked.call
	} else {
		(*l)[i] = asked
	}
	return true
}

// findAnswers looks for those that have been left for a run, which its journal does not have yet.
func (l questionList) findAnswers(history runtime.History, id string) (found bool) {
	for _, q := range l {
		if q.State == "answered" || q.Left {
			continue
		}
		if answer, left := history.Answered(id, q.ID); left {
			q.Answer = answer.Text
			q.By = answer.By
			q.Expired = answer.Expired
			q.Left = true
			found = true
		}
	}
	return found
}

func (l questionList) list(run *view.Run) []askedQuestion {
	all := make([]askedQuestion, len(l))
	for i, q := range l {
		all[i] = *q
		switch call := run.Call(q.call); {
		case q.State == "answered":
		case call.Attempt == run.Attempt.Number && call.State == view.Waiting:
			all[i].State = "open"
		case call.Attempt == run.Attempt.Number && run.Status() != effect.Done:
			all[i].State = "closed"
		case call.Attempt == run.Attempt.Number-1 && run.Outcome == nil:
			all[i].State = "pending"
		default:
			all[i].State = "withdrawn"
		}
		if q.Left && all[i].State != "withdrawn" {
			all[i].State = "answered"
		}
	}
	return all
}
