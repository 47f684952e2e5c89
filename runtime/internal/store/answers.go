package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/effect"
)

func (s Runs) answerFolder(id string) string { return filepath.Join(s.Dir(id), "answers") }

// Answered returns the answer that has been left for a question.
func (s Runs) Answered(id, question string) (string, bool) {
	content, err := os.ReadFile(filepath.Join(s.answerFolder(id), question))
	var text string
	found := err == nil && json.Unmarshal(content, &text) == nil
	return text, found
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
// Until then it can be replaced.
func (s Runs) Answer(id, question, text string) error {
	open, err := s.Questions(id)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(open, func(q effect.Question) bool { return strings.EqualFold(q.ID, question) })
	if i < 0 {
		return fmt.Errorf("run %s is not waiting for an answer to %q; `baton show %s` lists its questions", id, question, id)
	}
	if text, err = CheckAnswer(open[i], text); err != nil {
		return err
	}
	if err := os.MkdirAll(s.answerFolder(id), 0o700); err != nil {
		return err
	}
	return replaceFile(filepath.Join(s.answerFolder(id), open[i].ID), text)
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
