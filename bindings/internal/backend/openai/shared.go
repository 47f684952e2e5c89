// Package openai holds the back ends for OpenAI's Responses API, and for Chat Completions, which most
// other servers speak.
package openai

import (
	"encoding/json"

	"github.com/baton/baton/bindings/llm"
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

// resultText marks a failure in the text, since these APIs have no field for it.
func resultText(result llm.ToolResult) string {
	if result.Error {
		return "Error: " + result.Text
	}
	return result.Text
}
