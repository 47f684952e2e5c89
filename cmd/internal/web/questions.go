package web

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime/effect"
)

// An askedQuestion is a question of any of a run's attempts.
type askedQuestion struct {
	effect.Question
	// State is open, answered, pending (a running attempt has not come back to it), closed (the attempt was
	// ended while it was open) or withdrawn (the latest attempt did not ask it).
	State  string `json:"state"`
	Answer string `json:"answer"`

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
		_ = json.Unmarshal(event.Value, &answered.Answer) // An answer is a string.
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
	} else {
		(*l)[i] = asked
	}
	return true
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
	}
	return all
}
