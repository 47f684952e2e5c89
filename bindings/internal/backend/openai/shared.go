// Package openai holds the back ends for OpenAI's Responses API, and for Chat Completions, which most
// other servers speak.
package openai

import (
	"encoding/json"
)

// imageDetail is the highest detail with a ceiling on tokens. The default, on newer models, has none.
const imageDetail = "high"

type message struct {
	Role       string `json:"role"`
	Content    any    `json:"content"`
	ToolCallID string `json:"tool_call_id,omitempty"`
}

type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
}
