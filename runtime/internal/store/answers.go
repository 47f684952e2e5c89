package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gofrs/flock"

	"github.com/baton/baton/runtime/effect"
)

func (s Runs) answerFolder(id string) string { return filepath.Join(s.Dir(id), "answers") }

// A ClosedQuestion is the error of an answer that comes after another, or after the deadline.
type ClosedQuestion struct {
	Question string
	Answer   effect.Answer
}

func (c *ClosedQuestion) Error() string {
	if c.Answer.Expired {
		return fmt.Sprintf("the time to answer %s is up, so the run goes on without an answer", c.Question)
	}
	who := ""
	if c.Answer.By != "" {
		who = " by " + c.Answer.By
	}
	return fmt.Sprintf("%s has already been answered%s, with %.200q; the first answer stands", c.Question, who, c.Answer.Text)
}

// Answered returns the answer that has been left for a question.
func (s Runs) Answered(id, question string) (answer effect.Answer, found bool) {
	content, err := os.ReadFile(filepath.Join(s.answerFolder(id), filepath.Base(question)))
	// Earlier releases stored the text alone.
	found = err == nil && (json.Unmarshal(content, &answer.Text) == nil || json.Unmarshal(content, &answer) == nil)
	return answer, found
}

// Questions returns the latest attempt's questions that the run has not taken an answer to.
func (s Runs) Questions(id string) ([]effect.Question, error) {
	var questions []effect.Question
	calls := map[int]string{}
	_, err := s.Events(id, 0, nil, func(event effect.Event) error {
		switch {
		case event.Type == effect.EventAttempt:
			questions = nil
		case event.Type == effect.EventAsked:
			questions, calls[event.Call] = append(questions, *event.Question), event.Question.ID
		case event.Type == effect.EventFinished && calls[event.Call] != "":
			questions = slices.DeleteFunc(questions, func(q effect.Question) bool { return q.ID == calls[event.Call] })
		case event.Type == effect.EventEnd && len(event.Outcome.Questions) == 0:
			questions = nil
		}
		return nil
	})
	return questions, err
}

// Answer leaves a person's answer for a run: a running one takes it at once, any other when it is resumed.
func (s Runs) Answer(id, question, text, by string) error {
	const longestName = 100
	by = strings.Join(strings.Fields(by), " ")
	if utf8.RuneCountInString(by) > longestName || strings.ContainsFunc(by, unicode.IsControl) {
		return fmt.Errorf("the name of who answers must be plain text of at most %d characters", longestName)
	}
	question = strings.ToLower(question)
	if first, found := s.Answered(id, question); found {
		return &ClosedQuestion{question, first}
	}
	open, err := s.Questions(id)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(open, func(q effect.Question) bool { return q.ID == question })
	if i < 0 {
		return fmt.Errorf("run %s is not waiting for an answer to %q; `baton show %s` lists its questions", id, question, id)
	}
	if open[i].Expired(time.Now()) {
		return &ClosedQuestion{question, effect.Answer{Expired: true}}
	}
	if text, err = CheckAnswer(open[i], text); err != nil {
		return err
	}
	return s.LeaveAnswer(id, question, effect.Answer{Text: text, By: by})
}

// LeaveAnswer stores a question's one answer. Of several at once, all but the first get a [ClosedQuestion].
func (s Runs) LeaveAnswer(id, question string, answer effect.Answer) error {
	if err := os.MkdirAll(s.answerFolder(id), 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(s.answerFolder(id), "lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	if first, found := s.Answered(id, question); found {
		return &ClosedQuestion{question, first}
	}
	return replaceFile(filepath.Join(s.answerFolder(id), question), answer)
}

// CheckAnswer returns an answer as the script will get it. An option may be given in another letter case.
func CheckAnswer(question effect.Question, text string) (string, error) {
	if text = strings.TrimSpace(text); text == "" {
		return "", errors.New("the answer is empty")
	}
	if len(question.Options) == 0 || slices.Contains(question.Options, text) {
		return text, nil
	}
	for _, option := range question.Options {
		if strings.EqualFold(strings.TrimSpace(option), text) {
			return option, nil
		}
	}
	return "", fmt.Errorf("%q is not an option%s; answer with one of: %s", text, effect.Suggest(text, question.Options), strings.Join(question.Options, ", "))
}
