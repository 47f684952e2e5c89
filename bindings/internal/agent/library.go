package agent

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/baton/baton/bindings/internal/schema"
)

// A schema library such as zod may accept what its JSON Schema does not, by coercing, preprocessing or falling back to a
// default. So a value that fails only the JSON Schema goes to the script, where the library has the last word.

// libraries says which of a call's schemas come from one. It is no part of the key, since the requests are the same.
type libraries struct {
	Answer    bool     `json:"answer,omitempty"`
	Functions []string `json:"functions,omitempty"`
}

// answerForLibrary returns the answer that a problem is about, if the script's library is to judge it, and otherwise nil.
func (c *conversation) answerForLibrary(problem error) json.RawMessage {
	mismatch, ok := errors.AsType[*schema.Mismatch](problem)
	if !ok || c.tuning.Libraries == nil || !c.tuning.Libraries.Answer {
		return nil
	}
	// The library sees only the result of a hand-over.
	if c.Handoff {
		around, err := c.service.compile(schema.Handoff(json.RawMessage("{}")))
		if err != nil || around.Check(string(mismatch.Value)) != nil {
			return nil
		}
	}
	return mismatch.Value
}

// inputForLibrary is [conversation.answerForLibrary] for the input of a script's tool.
func (c *conversation) inputForLibrary(name string, problem error) json.RawMessage {
	mismatch, ok := errors.AsType[*schema.Mismatch](problem)
	if !ok || c.tuning.Libraries == nil || !slices.Contains(c.tuning.Libraries.Functions, name) {
		return nil
	}
	return mismatch.Value
}
