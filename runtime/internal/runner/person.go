package runner

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/core"
	"github.com/baton/baton/runtime/internal/store"
)

// A person is whoever answers questions in this process, one at a time.
type person struct {
	// ask is nil if there is nobody, or no longer.
	ask     func(context.Context, effect.Question) (string, error)
	replies chan reply
	// asking is the question that ask has, or nil. withdraw takes it back, and withdrawn says that it has.
	asking    *effect.Question
	withdraw  context.CancelFunc
	withdrawn bool
	// collected is when answers from other processes were last looked for.
	collected time.Time
}

type reply struct {
	text string
	err  error
}

func newPerson(ask func(context.Context, effect.Question) (string, error)) *person {
	return &person{ask: ask, replies: make(chan reply, 1)}
}

// attend puts the first open question to the person, if they are free, and reports whether a reply is to come.
// A question that has been answered elsewhere meanwhile is withdrawn.
func (p *person) attend(open []effect.Question) bool {
	switch {
	case p.asking != nil && !slices.ContainsFunc(open, func(q effect.Question) bool { return q.ID == p.asking.ID }):
		p.withdrawn = true
		p.withdraw()
	case p.asking == nil && p.ask != nil && len(open) > 0:
		ctx, withdraw := context.WithCancel(context.Background())
		ask, question := p.ask, open[0]
		p.asking, p.withdraw, p.withdrawn = &question, withdraw, false
		go func() {
			text, err := ask(ctx, question)
			p.replies <- reply{text, err}
		}()
	}
	return p.asking != nil
}

// take returns the answer in a reply. After a failure, questions are left for other processes to answer.
func (p *person) take(reply reply) (answer core.Answered, ok bool) {
	question := *p.asking
	p.withdraw()
	if p.asking = nil; p.withdrawn {
		return answer, false
	}
	text, err := store.CheckAnswer(question, reply.text)
	if reply.err != nil || err != nil {
		p.ask = nil
		return answer, false
	}
	return core.Answered{Question: question.ID, Answer: effect.Answer{Text: text}}, true
}

func (p *person) dismiss() {
	if p.asking != nil {
		p.withdraw()
		<-p.replies
		p.asking = nil
	}
}

// collectAnswers takes the answers that other processes have left, closes the questions whose time is up, and reports
// whether there were any. It always looks before it puts a question to the person or lets the attempt end, and
// otherwise once in a while.
func (a *attempt) collectAnswers(task core.Wait) (found bool) {
	r, p := a.run, a.person
	due := task.OnlyQuestions || p.ask != nil && p.asking == nil || time.Since(p.collected) >= pollInterval
	if len(task.Questions) == 0 || !due {
		return false
	}
	p.collected = time.Now()
	for _, question := range task.Questions {
		if answer, ok := r.runs.Answered(r.ID(), question.ID); ok {
			r.apply(core.Answered{Question: question.ID, Answer: answer})
			found = true
		} else if question.Expired(p.collected) {
			r.closeQuestion(core.Answered{Question: question.ID, Answer: effect.Answer{Expired: true}})
			found = true
		}
	}
	return found
}

// closeQuestion applies an answer from this process, unless another process has just left one.
func (r *Run) closeQuestion(answered core.Answered) {
	if r.log.journal != nil {
		err := r.runs.LeaveAnswer(r.ID(), answered.Question, answered.Answer)
		if closed, ok := errors.AsType[*store.ClosedQuestion](err); ok {
			answered.Answer = closed.Answer
		}
	}
	r.apply(answered)
}
