package core

import (
	"container/heap"
	"fmt"
	"slices"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/secret"
)

type openQuestion struct {
	effect.Question
	call *Call
}

// PartRead is a part that the script has read of a result whose request has ReadInParts.
type PartRead struct{ Part string }

func (in PartRead) apply(s *State) Reply {
	if s.ledger.Attempt.Rules >= effect.ResponseParts {
		s.attempt.delivered.Add(nil, []byte(in.Part))
	}
	return Reply{}
}

// ask journals a question as open.
func (s *State) ask(c *Call) {
	var question effect.Question
	_ = c.Request.Fields.Decode(&question) // The request was made from a question.
	question = *secret.BlankStruct(s.attempt.Secrets, &question)
	question.ID = s.ledger.QuestionID(c.Own)
	if c.Own == nil && c.consentFor == nil {
		s.noticeReplaced(c, question.ID)
	}
	c.moveTo(Asking)
	c.record = s.enqueue(c, "")
	question.Deadline = c.record.Deadline(question.Timeout)
	s.emit(effect.Event{Type: effect.EventAsked, Call: c.record.ID, Question: &question})
	s.attempt.questions = append(s.attempt.questions, &openQuestion{question, c})
}

// noticeReplaced tells of an earlier attempt's question that a new one takes the place of.
func (s *State) noticeReplaced(c *Call, id string) {
	old := s.ledger.Predecessor(c.CallInfo)
	if old != nil && old.Question != "" && (old.Label == c.Label || old.Site == c.Site) {
		c.Why = "the question or what came before it changed"
		s.notice(fmt.Sprintf("an answer to %s no longer counts, because %s; it is asked again as %s", old.Question, c.Why, id))
	}
}

func (a *attempt) openQuestions() (questions []effect.Question) {
	for _, open := range a.questions {
		questions = append(questions, open.Question)
	}
	return questions
}

// Answered is a person's answer, or the lack of one by the deadline. It is ignored if the question is not open.
type Answered struct {
	Question string
	effect.Answer
}

func (in Answered) apply(s *State) Reply {
	a := s.attempt
	i := slices.IndexFunc(a.questions, func(open *openQuestion) bool { return open.ID == in.Question })
	if i < 0 {
		return Reply{}
	}
	c := a.questions[i].call
	value, err := replay.ValueOfAnswer(a.questions[i].Question, in.Answer)
	a.questions = slices.Delete(a.questions, i, i+1)
	result := s.resultOf(c, value, err)
	s.noticeBlanked(c, c.record.ID, value, result.Value)
	s.emit(effect.Event{Type: effect.EventFinished, Call: c.record.ID, Result: result, Answer: &effect.Answer{By: in.By, Expired: in.Expired}})
	c.becomeReady(c.record, result)
	heap.Push(&a.results, c)
	return Reply{}
}
