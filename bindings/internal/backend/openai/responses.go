package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

type responses struct{ *client }

// NewResponses returns the model of the given id, reached through the Responses API.
func NewResponses(endpoint wire.Endpoint, id string) llm.Model {
	return responses{newClient(endpoint, id)}
}

func (m responses) Send(ctx context.Context, body []byte, alive func()) (llm.Response, error) {
	return m.post(ctx, "responses", body, &responsesReader{}, alive)
}

type responsesBody struct {
	Model           string          `json:"model"`
	MaxOutputTokens int64           `json:"max_output_tokens"`
	Stream          bool            `json:"stream"`
	Store           bool            `json:"store"`
	Temperature     *float64        `json:"temperature,omitempty"`
	Reasoning       reasoning       `json:"reasoning,omitzero"`
	PromptCacheKey  string          `json:"prompt_cache_key,omitempty"`
	Tools           []responsesTool `json:"tools,omitempty"`
	Instructions    string          `json:"instructions,omitempty"`
	Input           []any           `json:"input"`
}

type reasoning struct {
	Effort string `json:"effort"`
}

type responsesTool struct {
	Type string `json:"type"`
	function
	// Strict must be sent as false, or the server makes every property required.
	Strict bool `json:"strict"`
}

type inputText struct {
	Type       string          `json:"type"`
	Text       string          `json:"text"`
	Breakpoint json.RawMessage `json:"prompt_cache_breakpoint,omitempty"`
}

type callOutput struct {
	Type   string `json:"type"`
	CallID string `json:"call_id"`
	Output string `json:"output"`
}

func (m responses) Encode(request llm.Request) ([]byte, error) {
	// fewestTokens is the lowest output limit that the API takes.
	const fewestTokens = 16
	out := responsesBody{
		Model: m.id, MaxOutputTokens: max(request.MaxTokens, fewestTokens), Stream: true,
		Temperature: request.Temperature, Reasoning: reasoning{request.Effort},
	}
	for _, t := range request.Tools {
		out.Tools = append(out.Tools, responsesTool{Type: "function", function: function{t.Name, t.Description, t.Schema}})
	}

	// The server's own breakpoint is at the newest message, after the part in which calls differ.
	system, shared := inputText{Type: "input_text", Text: request.System}, inputText{Type: "input_text", Text: request.Context}
	if prefix := request.System + request.Context; len(prefix) >= wire.CacheableBytes && !request.Without[llm.CacheMarks] {
		shared.Breakpoint = json.RawMessage(`{"mode":"explicit"}`)
		if len(request.System) >= wire.CacheableBytes {
			system.Breakpoint, prefix = shared.Breakpoint, request.System
		}
		out.PromptCacheKey = effect.Hash([]byte(prefix))
	}
	if system.Breakpoint != nil {
		out.Input = append(out.Input, message{Role: "developer", Content: []inputText{system}})
	} else {
		out.Instructions = request.System
	}
	var first []inputText
	if request.Context != "" {
		first = append(first, shared)
	}
	out.Input = append(out.Input, message{Role: "user", Content: append(first, inputText{Type: "input_text", Text: request.Prompt})})

	for _, turn := range request.Turns {
		for _, item := range turn.Reply {
			out.Input = append(out.Input, item)
		}
		for _, result := range turn.Results {
			out.Input = append(out.Input, callOutput{"function_call_output", result.ID, resultText(result)})
		}
		if turn.Text != "" {
			out.Input = append(out.Input, message{Role: "user", Content: turn.Text})
		}
	}
	return effect.JSON(out)
}

// A responsesReader gathers the finished items of one response.
type responsesReader struct {
	items []gjson.Result
	// pending is the text of the item that is still arriving.
	pending strings.Builder
	size    int
	ending  llm.Ending
	usage   llm.Usage
}

func (r *responsesReader) Event(event gjson.Result) (bool, error) {
	switch kind := event.Get("type").Str; kind {
	case "response.output_text.delta":
		r.pending.WriteString(event.Get("delta").Str)
	case "response.output_item.done":
		r.add(event.Get("item"))
	case "response.completed", "response.incomplete":
		r.finish(event.Get("response"), strings.TrimPrefix(kind, "response."))
		return true, nil
	case "response.failed":
		response := event.Get("response")
		r.usage = readUsage(response.Get("usage"), "input_tokens", "output_tokens")
		return true, cmp.Or[error](wire.EventError(response), &llm.Error{Cause: llm.Transient, Message: "the server reports that the response failed"})
	default:
		return false, wire.EventError(event)
	}
	return false, nil
}

func (r *responsesReader) Whole(response gjson.Result) bool {
	status := response.Get("status").Str
	r.finish(response, status)
	return status == "completed" || status == "incomplete"
}

func (r *responsesReader) Complete() bool { return false }

func (r *responsesReader) Size() int { return r.size + r.pending.Len() }

func (r *responsesReader) add(item gjson.Result) {
	r.items = append(r.items, item)
	r.size += len(item.Raw)
	r.pending.Reset()
}

func (r *responsesReader) finish(response gjson.Result, status string) {
	if len(r.items) == 0 {
		for _, item := range response.Get("output").Array() {
			r.add(item)
		}
	}
	r.usage = readUsage(response.Get("usage"), "input_tokens", "output_tokens")
	switch {
	case response.Get("incomplete_details.reason").Str == "content_filter":
		r.ending = llm.Refused
	case status == "incomplete":
		r.ending = llm.Truncated
	}
}

func (r *responsesReader) Response() llm.Response {
	response := llm.Response{Ending: r.ending, Usage: r.usage}
	commentary := ""
	for _, item := range r.items {
		response.Replay = append(response.Replay, json.RawMessage(item.Raw))
		switch item.Get("type").Str {
		case "message":
			text := &response.Text
			if item.Get("phase").Str == "commentary" {
				text = &commentary
			}
			for _, part := range item.Get("content").Array() {
				*text += part.Get("text").Str + part.Get("refusal").Str
				if part.Get("type").Str == "refusal" {
					response.Ending = llm.Refused
				}
			}
		case "reasoning":
			for _, part := range item.Get("summary").Array() {
				response.Thinking += part.Get("text").Str
			}
		case "function_call":
			response.ToolCalls = append(response.ToolCalls,
				llm.ToolCall{ID: item.Get("call_id").Str, Name: item.Get("name").Str, Input: item.Get("arguments").String()})
		}
	}
	response.Text = cmp.Or(response.Text+r.pending.String(), commentary)
	return response
}
