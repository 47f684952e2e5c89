// Package tools holds what an agent can do besides answering.
package tools

import (
	"context"
	"encoding/json"

	"github.com/baton/baton/runtime/effect"
)

// A Tool is one function offered to a model.
type Tool struct {
	// Name fits every API: at most 64 letters, digits, _ and -.
	Name string
	// Canonical is the name that rules know, if it is not Name.
	Canonical   string
	Description string
	// Schema describes the input, which is an object.
	Schema json.RawMessage
	// Run returns bounded text for the model, and tells host what it read and wrote. The model is shown
	// an error and may try again, unless it is an [effect.Stop] or ctx has ended.
	Run func(ctx context.Context, host effect.Host, input json.RawMessage) (string, error)
}
