package core

import (
	"container/heap"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/secret"
)

// The answers to the question whether a call marked once may run again.
const (
	consentRun  = "run"
	consentSkip = "skip"
)

type openQuestion struct {
	effect.Question
	call *Call
}

// ResolveQuestion is the [effect.Handler.Resolve] of [AskOp].
func ResolveQuestion(made effect.Call) (effect.Request, error) {
	var question effect.Question
	if err := json.Unmarshal(made.Input, &question); err != nil {
		return effect.Request{}, errors.New("ask: the question must be a string, and options a list of strings")
	}
	if strings.TrimSpace(question.Question) == "" {
		return effect.Request{}, errors.New("ask: the question is empty")
	}
	if question.Options != nil && len(question.Options) == 0 {
		return effect.Request{}, errors.New("ask: options is empty, so no answer could be given; leave it out to take any text")
	}
	fields, err := effect.NewFields(question)
	delete(fields, "id")
	title, _, _ := strings.Cut(strings.TrimSpace(question.Question), "\n")
	return effect.Request{Fields: fields, Label: fmt.Sprintf("%.60s", title)}, err
}

// ask journals a question as open. One that an earlier attempt left unanswered keeps its ID, so that an answer
// given between attempts finds it.
func (s *State) ask(c *Call) {
	var question effect.Question
	_ = c.Request.Fields.Decode(&question) // ResolveQuestion wrote them.
	question = *secret.BlankStruct(s.attempt.Secrets, &question)
	question.ID = fmt.Sprint("q", s.ledger.Questions+1)
	if old := c.claimed; old != nil && old.Finished == 0 && old.Question != "" {
		question.ID = old.Question
	}
	c.moveTo(Asking)
	c.record = s.enqueue(c, "")
	s.emit(effect.Event{Type: effect.EventAsked, Call: c.record.ID, Question: &question})
	s.attempt.questions = append(s.attempt.questions, &openQuestion{question, c})
}

func (a *attempt) openQuestions() (questions []effect.Question) {
	for _, open := range a.questions {
		questions = append(questions, open.Question)
	}
	return questions
}

// Answered is a person's answer. It is ignored if the question is not open.
type Answered struct{ Question, Text string }

func (in Answered) apply(s *State) Reply {
	a := s.attempt
	i := slices.IndexFunc(a.questions, func(open *openQuestion) bool { return open.ID == in.Question })
	if i < 0 {
		return Reply{}
	}
	c := a.questions[i].call
	a.questions = slices.Delete(a.questions, i, i+1)
	value, err := effect.JSON(in.Text)
	result := s.resultOf(c, value, err)
	s.noticeBlanked(c, c.record.ID, value, result.Value)
	s.emit(effect.Event{Type: effect.EventFinished, Call: c.record.ID, Result: result})
	c.becomeReady(c.record, result)
	heap.Push(&a.results, c)
	return Reply{}
}

// startedBefore reports whether an earlier attempt began a call that is marked once. If that was with other
// input or options, the call claims that record.
func (s *State) startedBefore(c *Call) bool {
	if c.claimed == nil {
		if c.claimed = s.ledger.ClaimByOnceKey(effect.Hash([]byte(c.Request.Once))); c.claimed != nil {
			c.why = "its input or options changed"
		}
	}
	return c.claimed != nil && c.claimed.EverWrote
}

// askToRepeat holds a call back until a person has decided whether it runs again.
func (s *State) askToRepeat(c *Call) {
	made := effect.Call{Op: AskOp, Phase: c.Phase}
	made.Input, _ = effect.JSON(effect.Question{
		Question: fmt.Sprintf("%q is marked once and has been started before (%s). Run it again, or skip it and go on as if it had succeeded?", c.Label, c.why),
		Options:  []string{consentRun, consentSkip},
	})
	request, _ := ResolveQuestion(made) // The question above is valid.
	question := NewCall(made, request, false)
	// The key names the earlier start, so that one consent allows one more start.
	question.Site, question.Key, question.consentFor = c.Site, keyOf(fmt.Sprint("repeat ", c.claimed.ID), nil), c
	c.moveTo(Asking)
	s.route(question, &trigger{call: c.After})
}

// takeConsent starts a call that was held back, or skips it. A skipped call gets its old result, if it had one.
func (s *State) takeConsent(c *Call, answer effect.Result) {
	a := s.attempt
	if string(answer.Value) == `"`+consentRun+`"` {
		c.moveTo(Pending)
		c.consented, a.toStart = true, append(a.toStart, c)
		return
	}
	var result effect.Result
	if old := c.claimed; old.Finished != 0 && old.FailureKind == "" {
		finished, err := s.log.At(old.Finished)
		if result = finished.Result; err != nil {
			s.halt(err)
			return
		}
	}
	c.why = "a person skipped it"
	c.becomeReady(s.store(c, effect.Event{Result: result}), result)
	heap.Push(&a.results, c)
}
