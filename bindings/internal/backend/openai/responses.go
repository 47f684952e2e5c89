package openai

import (
	"context"
	"encoding/json"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

type responses struct {
	endpoint wire.Endpoint
	id       string
}

// NewResponses returns the model of the given id, reached through the Responses API.
func NewResponses(endpoint wire.Endpoint, id string) llm.Model {
	return responses{endpoint, id}
}

func (m responses) Send(ctx context.Context, body []byte, alive func()) (llm.Response, error) {
	return m.endpoint.Post(ctx, "responses", nil, body, &responsesReader{}, alive)
}

type responsesBody struct {
	Model           string    `json:"model"`
	MaxOutputTokens int64     `json:"max_output_tokens"`
	Stream          bool      `json:"stream"`
	Store           bool      `json:"store"`
	Temperature     *float64  `json:"temperature,omitempty"`
	Reasoning       reasoning `json:"reasoning,omitzero"`
	PromptCacheKey  string    `json:"prompt_cache_key,omitempty"`
	Tools           []any     `json:"tools,omitempty"`
	MaxToolCalls    int       `json:"max_tool_calls,omitempty"`
	Include         []string  `json:"include,omitempty"`
	Instructions    string    `json:"instructions,omitempty"`
	Input           []any     `json:"input"`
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

type callItem struct {
	Type      string `json:"type"`
	CallID    string `json:"call_id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

type callOutput struct {
	Type   string `json:"type"`
	CallID string `json:"call_id"`
	// Output is a string, or parts if there is media.
	Output any `json:"output"`
}

type inputMedia struct {
	Type     string `json:"type"`
	ImageURL string `json:"image_url,omitempty"`
	Detail   string `json:"detail,omitempty"`
	Filename string `json:"filename,omitempty"`
	FileData string `json:"file_data,omitempty"`
}

func (m responses) Encode(request llm.Request) ([]byte, error) {
	// fewestTokens is the lowest output limit that the API takes.
	const fewestTokens = 16
	out := responsesBody{
		Model: m.id, MaxOutputTokens: max(request.MaxTokens, fewestTokens), Stream: !request.Batch && !request.Without[llm.Streaming],
		Temperature: request.Temperature, Reasoning: reasoning{request.Effort},
	}
	for _, t := range request.Tools {
		out.Tools = append(out.Tools, responsesTool{Type: "function", function: function{t.Name, t.Description, t.Schema}})
	}
	if request.Search {
		out.Tools, out.MaxToolCalls = append(out.Tools, json.RawMessage(`{"type":"web_search"}`)), 1
		out.Include = []string{"web_search_call.action.sources"}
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
	var first []any
	if request.Context != "" {
		first = append(first, shared)
	}
	out.Input = append(out.Input, message{Role: "user", Content: append(first, userInput(request.Media, request.Prompt)...)})

	for _, turn := range request.Turns {
		for _, item := range turn.Reply {
			out.Input = append(out.Input, item)
		}
		if turn.Reply == nil {
			if turn.Said != "" {
				out.Input = append(out.Input, message{Role: "assistant", Content: turn.Said})
			}
			for _, call := range turn.Calls {
				out.Input = append(out.Input, callItem{"function_call", call.ID, wire.Name(call.Name), wire.Arguments(call.Input)})
			}
		}
		for _, result := range turn.Results {
			out.Input = append(out.Input, callOutput{"function_call_output", result.ID, toolOutput(result, wire.MediaOf(turn, result.ID))})
		}
		if attachments := wire.MediaOf(turn, ""); len(attachments) > 0 {
			out.Input = append(out.Input, message{Role: "user", Content: userInput(attachments, turn.Text)})
		} else if turn.Text != "" {
			out.Input = append(out.Input, message{Role: "user", Content: turn.Text})
		}
	}
	return wire.Body(out)
}

func userInput(attachments []llm.Media, text string) (parts []any) {
	for _, media := range attachments {
		parts = append(parts, inputText{Type: "input_text", Text: wire.Label(media)}, newInputMedia(media))
	}
	return append(parts, inputText{Type: "input_text", Text: text})
}

func toolOutput(result llm.ToolResult, shown []llm.Media) any {
	if len(shown) == 0 {
		return resultText(result)
	}
	parts := []any{inputText{Type: "input_text", Text: resultText(result)}}
	for _, media := range shown {
		parts = append(parts, newInputMedia(media))
	}
	return parts
}

func newInputMedia(media llm.Media) inputMedia {
	if wire.IsImage(media) {
		return inputMedia{Type: "input_image", ImageURL: wire.DataURL(media), Detail: imageDetail}
	}
	return inputMedia{Type: "input_file", Filename: wire.PDFName(media), FileData: wire.DataURL(media)}
}
