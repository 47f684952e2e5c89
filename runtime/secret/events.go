package secret

import (
	"bytes"
	"encoding/json"
	"maps"

	"github.com/baton/baton/runtime/effect"
)

// InArguments is the notice for a run that was given a secret as an argument.
const InArguments = "an argument holds a key or a secret, which is not stored, so a resume gets " + Marker + " in its place; " +
	"list it in meta.secrets and use secret(NAME) instead"

// Notice returns the words for a value that blanking has changed.
func Notice(what string) string {
	return what + " holds a provider key or a secret, which became " + Marker + "; if that text is also an ordinary word, choose another secret"
}

// BlankJSON blanks the strings of valid JSON. It changes nothing else, so a secret that looks like a number or an
// escape cannot break the JSON around it.
func (s *Set) BlankJSON(value json.RawMessage) json.RawMessage {
	if !s.Holds(value) {
		return value
	}
	var clean []byte
	for {
		start := bytes.IndexByte(value, '"')
		if start < 0 {
			return append(clean, value...)
		}
		end := start + 1
		for ; end < len(value) && value[end] != '"'; end++ {
			if value[end] == '\\' {
				end++
			}
		}
		end = min(end+1, len(value))
		clean = append(clean, value[:start]...)
		clean = append(clean, s.blankLiteral(value[start:end])...)
		value = value[end:]
	}
}

func (s *Set) blankLiteral(literal []byte) []byte {
	var text string
	if !s.Holds(literal) || json.Unmarshal(literal, &text) != nil {
		return literal
	}
	if clean := s.Blank(text); clean != text {
		literal, _ = effect.JSON(clean) // A string always encodes.
	}
	return literal
}

// BlankStruct returns a value whose strings are blanked. It changes a copy, since the original may be in use elsewhere.
func BlankStruct[T any](s *Set, value *T) *T {
	if value == nil || s == nil {
		return value
	}
	encoded, err := effect.JSON(value)
	clean := s.BlankJSON(encoded)
	if err != nil || bytes.Equal(clean, encoded) {
		return value
	}
	copied := new(T)
	_ = json.Unmarshal(clean, copied) // Only the inside of strings has changed.
	return copied
}

// BlankEvent blanks the fields of an event that hold text from a script, a model or a command.
func (s *Set) BlankEvent(event *effect.Event) {
	if s == nil {
		return
	}
	for _, text := range []*string{&event.Label, &event.Phase, &event.Role, &event.Text, &event.Why} {
		*text = s.Blank(*text)
	}
	for name, value := range event.Request {
		if s.Holds(value) {
			event.Request = maps.Clone(event.Request)
			event.Request[name] = s.BlankJSON(value)
		}
	}
	if event.Step != nil {
		step := *event.Step
		step.Text = s.Blank(step.Text)
		step.Tool = s.Blank(step.Tool)
		event.Step = &step
	}
	event.Value = s.BlankJSON(event.Value)
	event.Failure = BlankStruct(s, event.Failure)
	event.Question = BlankStruct(s, event.Question)
	event.Answer = BlankStruct(s, event.Answer)
	event.Batch = BlankStruct(s, event.Batch)
	event.Attempt = BlankStruct(s, event.Attempt)
	event.Outcome = BlankStruct(s, event.Outcome)
}
