package tui

import (
	"encoding/json"
	"strings"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime/effect"
)

// state is all that a frame is drawn from.
type state struct {
	view.Run
	// doing says what each running agent was last seen at.
	doing map[int]string
	// prompt is nil unless a question is being put.
	prompt   *prompt
	stopping bool
}

func (s *state) apply(event effect.Event) {
	s.Apply(event)
	if s.doing == nil {
		s.doing = map[int]string{}
	}
	switch step := event.Step; {
	case step != nil && step.Kind == "tool_call":
		s.doing[event.Call] = plain.Line(step.Tool+" "+subjectOf(step.Text), 100)
	case step != nil && (step.Kind == "retry" || step.Kind == "correction"):
		s.doing[event.Call] = plain.Line(step.Kind+": "+step.Text, 100)
	case event.Type == effect.EventFinished || event.Type == effect.EventCancelled:
		delete(s.doing, event.Call)
	}
}

// subjectOf returns the first value in a tool's input, which is most often its path, pattern or command.
func subjectOf(input string) string {
	const enough = 2000
	tokens := json.NewDecoder(strings.NewReader(input[:min(len(input), enough)]))
	_, _ = tokens.Token() // The brace.
	_, _ = tokens.Token() // The name.
	value, _ := tokens.Token()
	subject, _ := value.(string)
	return subject
}
