package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/store"
)

// BuiltInHandlers returns the handlers of the calls that the runtime serves itself.
func BuiltInHandlers() map[string]effect.Handler {
	return map[string]effect.Handler{
		replay.AskOp:   {Resolve: resolveQuestion},
		replay.TimerOp: {Resolve: resolveTimer, Perform: performTimer},
	}
}

func resolveQuestion(made effect.Call) (effect.Request, error) {
	var input struct {
		effect.Question
		// Timeout is read apart, for an error of its own.
		Timeout json.RawMessage `json:"timeout"`
	}
	if err := json.Unmarshal(made.Input, &input); err != nil {
		return effect.Request{}, errors.New("ask: the question must be a string, and options a list of strings")
	}
	question := input.Question
	if strings.TrimSpace(question.Question) == "" {
		return effect.Request{}, errors.New("ask: the question is empty")
	}
	if question.Options != nil && len(question.Options) == 0 {
		return effect.Request{}, errors.New("ask: options is empty, so no answer could be given; leave it out to take any text")
	}
	if made.Rules < effect.QuestionDeadlines {
		question.Default = nil
	} else if err := setTimeout(&question, input.Timeout); err != nil {
		return effect.Request{}, fmt.Errorf("ask: %w", err)
	}
	return replay.QuestionRequest(question)
}

// setTimeout gives a question its timeout, and checks its default.
func setTimeout(question *effect.Question, timeout json.RawMessage) error {
	if timeout == nil || string(timeout) == "null" {
		if question.Default != nil {
			return errors.New("default is the answer once the time is up, so it needs a timeout, such as '8h'")
		}
		return nil
	}
	if err := json.Unmarshal(timeout, &question.Timeout); err != nil {
		return fmt.Errorf("timeout: %w", err)
	}
	if question.Timeout == 0 {
		return errors.New("a timeout of 0 leaves no time to answer; leave it out to wait for ever")
	}
	var text *string
	_ = json.Unmarshal(question.Default, &text) // A default of another type lets the script tell that nobody answered.
	if text == nil || *text == "" || len(question.Options) == 0 {
		return nil
	}
	option, err := store.CheckAnswer(*question, *text)
	if err != nil {
		return fmt.Errorf("default: %w", err)
	}
	question.Default, err = effect.JSON(option)
	return err
}

func resolveTimer(made effect.Call) (effect.Request, error) {
	var delay effect.Duration
	if err := json.Unmarshal(made.Input, &delay); err != nil {
		return effect.Request{}, errors.New("sleep: " + err.Error())
	}
	return effect.Request{Fields: effect.Fields{"delay": made.Input}, Label: "sleep " + delay.String()}, nil
}

func performTimer(ctx context.Context, host effect.Host, _ effect.Request) (any, error) {
	select {
	case <-time.After(host.(*callHost).work.call.Delay()):
		return nil, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
