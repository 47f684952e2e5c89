package openai

import (
	"context"
	"encoding/json"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/llm"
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
	Model           string          `json:"model"`
	MaxOutputTokens int64           `json:"max_output_tokens"`
	Stream          bool            `json:"stream"`
	Store           bool            `json:"store"`
	Temperature     *float64        `json:"temperature,omitempty"`
	Reasoning       reasoning       `json:"reasoning,omitzero"`
	PromptCacheKey  string          `json:"prompt_cache_key,omitempty"`
	CacheOptions    json.RawMessage `json:"prompt_cache_options,omitempty"`
	Tools           []any           `json:"tools,omitempty"`
	MaxToolCalls    int             `json:"max_tool_calls,omitempty"`
	Include         []string        `json:"include,omitempty"`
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
	Type string `json:"type"`
	Text string `json:"text"`
	blockMark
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
	blockMark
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

	opening := request.Opening()
	marks := newMarker(&request, len(opening))
	out.PromptCacheKey = request.Cache.Key
	out.CacheOptions = marks.options
	// The field instructions cannot have a breakpoint.
	if marks.Dialect == llm.Breakpoints && wire.ToolSize(request.Tools)+len(request.System) >= wire.OpenAICacheable && request.System != "" {
		var system []any
		for i, text := range request.SystemBlocks() {
			system = append(system, newInputText(text))
			markLast(system, marks.of(llm.InSystem, i, false))
		}
		out.Input = append(out.Input, message{Role: "developer", Content: system})
	} else {
		out.Instructions = request.System
	}
	var first []any
	for i, block := range opening {
		if block.Media != nil {
			first = appendAttachments(first, []llm.Media{*block.Media})
		} else {
			first = append(first, newInputText(block.Text))
		}
		markLast(first, marks.of(llm.InOpening, i, i == len(opening)-1))
	}
	out.Input = append(out.Input, message{Role: "user", Content: first})
	for i, turn := range request.Turns {
		out.Input = appendAnswer(appendReply(out.Input, turn), turn, marks.of(llm.InTurns, i, true))
	}
	return wire.Body(out)
}

func appendReply(items []any, turn llm.Turn) []any {
	for _, item := range turn.Reply {
		items = append(items, item)
	}
	if turn.Reply != nil {
		return items
	}
	if turn.Said != "" {
		items = append(items, message{Role: "assistant", Content: turn.Said})
	}
	for _, call := range turn.Calls {
		items = append(items, callItem{"function_call", call.ID, wire.Name(call.Name), wire.Arguments(call.Input)})
	}
	return items
}

// appendAnswer adds what follows a reply, with a mark at its end.
func appendAnswer(items []any, turn llm.Turn, mark blockMark) []any {
	said := appendAttachments(nil, wire.MediaOf(turn, ""))
	if len(said) > 0 || turn.Text != "" {
		said = append(said, newInputText(turn.Text))
	}
	for i, result := range turn.Results {
		parts := []any{newInputText(wire.ResultText(result))}
		for _, media := range wire.MediaOf(turn, result.ID) {
			parts = append(parts, newInputMedia(media))
		}
		if i == len(turn.Results)-1 && said == nil {
			markLast(parts, mark)
		}
		items = append(items, callOutput{"function_call_output", result.ID, plainest(parts)})
	}
	if said == nil {
		return items
	}
	markLast(said, mark)
	return append(items, message{Role: "user", Content: plainest(said)})
}

// plainest returns a lone text without a mark as a string, which every server takes.
func plainest(parts []any) any {
	if text, ok := parts[0].(*inputText); ok && len(parts) == 1 && !text.isSet() {
		return text.Text
	}
	return parts
}

func appendAttachments(parts []any, attachments []llm.Media) []any {
	for _, media := range attachments {
		parts = append(parts, newInputText(wire.Label(media)), newInputMedia(media))
	}
	return parts
}

func newInputText(text string) *inputText { return &inputText{Type: "input_text", Text: text} }

func newInputMedia(media llm.Media) *inputMedia {
	if wire.IsImage(media) {
		return &inputMedia{Type: "input_image", ImageURL: wire.DataURL(media), Detail: imageDetail}
	}
	return &inputMedia{Type: "input_file", Filename: wire.PDFName(media), FileData: wire.DataURL(media)}
}
