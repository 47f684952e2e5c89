package tools

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"
)

// pageSize is about the most bytes that one use of a tool returns.
const pageSize = 48 << 10

func decodeInput(raw, schema json.RawMessage, into any) error {
	raw, given, err := inputObject(raw)
	if err != nil {
		return err
	}
	var declared struct {
		Required   []string
		Properties map[string]struct{ Type string }
	}
	if err := json.Unmarshal(schema, &declared); err != nil {
		return err
	}
	for _, name := range declared.Required {
		if given[name] == nil || string(given[name]) == "null" {
			return fmt.Errorf("the input needs %q", name)
		}
	}
	err = json.Unmarshal(raw, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%q must be of type %s, not %s", wrong.Field, declared.Properties[wrong.Field].Type, wrong.Value)
	}
	return err
}

// inputObject takes no input as {}, which is how some servers send that.
func inputObject(raw json.RawMessage) (json.RawMessage, map[string]json.RawMessage, error) {
	if raw = bytes.TrimSpace(raw); len(raw) == 0 || string(raw) == "null" {
		raw = json.RawMessage("{}")
	}
	var given map[string]json.RawMessage
	if json.Unmarshal(raw, &given) != nil {
		return nil, nil, errors.New("the input must be a JSON object")
	}
	return raw, given, nil
}

// runeStart returns the offset, at or before the given one, at which a character of text starts or text ends.
func runeStart(text string, offset int) int {
	if offset >= len(text) {
		return len(text)
	}
	for offset > 0 && !utf8.RuneStart(text[offset]) {
		offset--
	}
	return max(offset, 0)
}
