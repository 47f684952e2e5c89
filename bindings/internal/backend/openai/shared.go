// Package openai holds the back ends for OpenAI's Responses API, and for Chat Completions, which most
// other servers speak.
package openai

import (
	"encoding/json"

	"github.com/tidwall/gjson"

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

// readUsage reads a usage object, whose fields the two APIs name differently.
func readUsage(usage gjson.Result, input, output string) llm.Usage {
	details := usage.Get(input + "_details")
	read := llm.Usage{
		Input:      usage.Get(input).Int(),
		Output:     usage.Get(output).Int(),
		CacheRead:  details.Get("cached_tokens").Int(),
		CacheWrite: details.Get("cache_write_tokens").Int(),
		Itemised:   details.IsObject(),
	}
	// DeepSeek's name.
	read.CacheRead = max(read.CacheRead, usage.Get("prompt_cache_hit_tokens").Int())
	// Gemini bills thinking as output, but counts it only in the total.
	read.Output = max(read.Output, usage.Get("total_tokens").Int()-read.Input)
	if cost := usage.Get("cost"); cost.Type == gjson.Number {
		read.Cost = new(cost.Num)
	}
	return read
}
