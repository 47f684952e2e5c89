package runtime

import (
	"container/heap"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

const askOp = "ask"

// inboxInterval is how often a running attempt looks for answers from other processes.
const inboxInterval = 200 * time.Millisecond

// An openQuestions holds an attempt's unanswered questions. It belongs to the attempt's goroutine.
type openQuestions struct {
	waiting []*openQuestion
	// ask reaches a person. It is nil if there is none, or no longer.
	ask     func(context.Context, effect.Question) (string, error)
	replies chan reply
	// asking is the question that ask has; withdraw takes it back.
	asking   *openQuestion
	withdraw context.CancelFunc
	looked   time.Time
}

type openQuestion struct {
	effect.Question
	call   *call
	record *replay.Record
}

type reply struct {
	text string
	err  error
}

func newOpenQuestions(ask func(context.Context, effect.Question) (string, error)) openQuestions {
	return openQuestions{ask: ask, replies: make(chan reply, 1)}
}

// inPerson puts the next question to the person, if they are free, and reports whether they have one.
func (q *openQuestions) inPerson() bool {
	if q.asking == nil && q.ask != nil && len(q.waiting) > 0 {
		ctx, withdraw := context.WithCancel(context.Background())
		q.asking, q.withdraw = q.waiting[0], withdraw
		go func(ask func(context.Context, effect.Question) (string, error), question effect.Question) {
			text, err := ask(ctx, question)
			q.replies <- reply{text, err}
		}(q.ask, q.asking.Question)
	}
	return q.asking != nil
}

func (q *openQuestions) poll() <-chan time.Time {
	if len(q.waiting) == 0 {
		return nil
	}
	return time.After(inboxInterval)
}

func (q *openQuestions) close() {
	if q.asking != nil {
		q.withdraw()
		<-q.replies
		q.asking = nil
	}
}

func (q *openQuestions) questions() (questions []effect.Question) {
	for _, open := range q.waiting {
		questions = append(questions, open.Question)
	}
	return questions
}

func resolveQuestion(made effect.Call) (effect.Request, error) {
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

// extendDeliveredHash adds a delivered result to the sum that questions are keyed by, so that an old yes never
// approves new work.
func (a *attempt) extendDeliveredHash(key string, result effect.Result) {
	hash := sha256.New()
	hash.Write([]byte(key))
	hash.Write(result.Value)
	if result.Failure != nil {
		hash.Write([]byte(result.Failure.Kind))
	}
	sum := hash.Sum(nil)
	a.deliveredHash[0] += binary.BigEndian.Uint64(sum)
	a.deliveredHash[1] += binary.BigEndian.Uint64(sum[8:])
}

// putQuestion records a question as open. One that is still unanswered keeps its ID. a.run.mu must be held.
func (a *attempt) putQuestion(c *call) {
	open := &openQuestion{call: c}
	_ = c.request.Fields.Decode(&open.Question) // resolveQuestion wrote them.
	open.Question = *blankStruct(&open.Question, a.engine.config.Secrets)
	open.ID = fmt.Sprint("q", a.run.ledger.Questions+1)
	if old := c.claimed; old != nil && old.Finished == 0 && old.Question != "" {
		open.ID = old.Question
	}
	open.record = a.enqueue(c, "")
	a.run.emit(effect.Event{Type: effect.EventAsked, Call: open.record.ID, Question: &open.Question})
	a.openQuestions.waiting = append(a.openQuestions.waiting, open)
	a.openQuestions.looked = time.Time{}
}

// collectAnswers takes the answers that other processes have left, and reports whether there were any.
func (a *attempt) collectAnswers(lastChance bool) (found bool) {
	if a.run.journal == nil || len(a.openQuestions.waiting) == 0 || !lastChance && time.Since(a.openQuestions.looked) < inboxInterval {
		return false
	}
	a.openQuestions.looked = time.Now()
	for _, open := range slices.Clone(a.openQuestions.waiting) {
		if text, ok := a.run.history.Answered(a.run.ID(), open.ID); ok {
			a.answer(open, text)
			found = true
		}
	}
	return found
}

func (a *attempt) takeReply(reply reply) {
	open := a.openQuestions.asking
	a.openQuestions.withdraw()
	a.openQuestions.asking = nil
	if !slices.Contains(a.openQuestions.waiting, open) {
		return
	}
	text, err := CheckAnswer(open.Question, reply.text)
	if reply.err != nil || err != nil {
		a.openQuestions.ask = nil
		return
	}
	a.answer(open, text)
}

func (a *attempt) answer(open *openQuestion, text string) {
	a.openQuestions.waiting = slices.DeleteFunc(a.openQuestions.waiting, func(q *openQuestion) bool { return q == open })
	if a.openQuestions.asking == open {
		a.openQuestions.withdraw()
	}
	result := a.resultOf(open.call, text, nil)
	a.run.mu.Lock()
	defer a.run.mu.Unlock()
	a.run.emit(effect.Event{Type: effect.EventFinished, Call: open.record.ID, Result: result})
	heap.Push(&a.ready, &ready{call: open.call, record: open.record, order: open.record.Order, live: true, result: result})
}

// doneBefore reports whether an earlier attempt began a call's deed. If it was with other details, the call
// claims that record. a.run.mu must be held.
func (a *attempt) doneBefore(c *call) bool {
	if c.claimed == nil {
		if c.claimed = a.run.ledger.ClaimByOnceKey(effect.Hash([]byte(c.request.Once))); c.claimed != nil {
			c.why = "its input or options changed"
		}
	}
	return c.claimed != nil && c.claimed.EverWrote
}

// askToRepeat holds back a call marked once, which has been started before, until a person decides.
// a.run.mu must be held.
func (a *attempt) askToRepeat(c *call) {
	const run, skip = "run", "skip"
	input, _ := effect.JSON(effect.Question{
		Question: fmt.Sprintf("%q is marked once and has been started before (%s). Run it again, or skip it and go on as if it had succeeded?", c.Label, c.why),
		Options:  []string{run, skip},
	})
	consent, _ := a.resolve(effect.Call{Op: askOp, Input: input, Phase: c.Phase})
	consent.Site, consent.Key = c.Site, keyOf(fmt.Sprint("repeat ", c.claimed.ID), nil)
	consent.then = func(answer effect.Result) {
		if string(answer.Value) == `"`+run+`"` {
			c.consented = true
			a.toStart = append(a.toStart, c)
			return
		}
		var result effect.Result
		if old := c.claimed; old.Finished != 0 && old.FailureKind == "" {
			finished, _ := a.run.journal.At(old.Finished)
			result = finished.Result
		}
		a.run.mu.Lock()
		defer a.run.mu.Unlock()
		c.why = "a person skipped it"
		record := a.store(c, effect.Event{Result: result})
		heap.Push(&a.ready, &ready{call: c, record: record, order: record.Order, live: true, result: result})
	}
	a.route(consent, &trigger{call: c.After})
}
