package runner

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// BuiltInHandlers returns the handlers of the calls that the runtime serves itself.
func BuiltInHandlers() map[string]effect.Handler {
	return map[string]effect.Handler{
		replay.AskOp:   {Resolve: resolveQuestion},
		replay.TimerOp: {Resolve: resolveTimer, Perform: performTimer},
	}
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
	return replay.QuestionRequest(question)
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
