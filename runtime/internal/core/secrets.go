package core

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/effect"
)

const blanked = "[secret]"

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// blankJSON changes only the inside of strings, so that a secret which looks like a number or an escape cannot
// break the JSON around it.
func blankJSON(value json.RawMessage, secrets []string) json.RawMessage {
	if !slices.ContainsFunc(secrets, func(secret string) bool { return bytes.Contains(value, inJSON(secret)) }) {
		return value
	}
	return jsonString.ReplaceAllFunc(value, func(literal []byte) []byte {
		var text string
		_ = json.Unmarshal(literal, &text) // The value is valid JSON.
		if clean := blankText(text, secrets); clean != text {
			literal, _ = effect.JSON(clean)
		}
		return literal
	})
}

func inJSON(text string) []byte {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }) {
		return []byte(text)
	}
	encoded, _ := effect.JSON(text)
	return encoded[1 : len(encoded)-1]
}

func blankText(text string, secrets []string) string {
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, secret, blanked)
	}
	return text
}

// blankStruct changes a copy, since the original may be in use elsewhere.
func blankStruct[T any](value *T, secrets []string) *T {
	if value == nil || len(secrets) == 0 {
		return value
	}
	encoded, err := effect.JSON(value)
	clean := blankJSON(encoded, secrets)
	if err != nil || bytes.Equal(clean, encoded) {
		return value
	}
	copied := new(T)
	_ = json.Unmarshal(clean, copied) // Only the inside of strings has changed.
	return copied
}

func blankSecrets(event *effect.Event, secrets []string) {
	if len(secrets) == 0 {
		return
	}
	for _, text := range []*string{&event.Label, &event.Phase, &event.Role, &event.Text, &event.Why} {
		*text = blankText(*text, secrets)
	}
	for name, value := range event.Request {
		if clean := blankJSON(value, secrets); !bytes.Equal(clean, value) {
			event.Request = maps.Clone(event.Request)
			event.Request[name] = clean
		}
	}
	event.Value = blankJSON(event.Value, secrets)
	event.Failure = blankStruct(event.Failure, secrets)
	event.Step = blankStruct(event.Step, secrets)
	event.Question = blankStruct(event.Question, secrets)
	event.Attempt = blankStruct(event.Attempt, secrets)
	event.Outcome = blankStruct(event.Outcome, secrets)
}
