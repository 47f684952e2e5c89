// Package anthropic is the back end for the Anthropic Messages API.
package anthropic

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/llm"
)

// The versions of the API.
const (
	// Current is for Anthropic's own server.
	Current = "2026-10-21"
	// First is the one that gateways know, and the last in which a model may take a temperature.
	First = "2023-06-01"
	// Vertex and Bedrock, which is for bedrock-runtime, go in the body, and take the model's id to the URL.
	Vertex  = "vertex-2023-10-16"
	Bedrock = "bedrock-2023-05-31"
)

type model struct {
	endpoint    wire.Endpoint
	id, version string
}

// New returns the model of the given id at an endpoint, which speaks one version of the API.
func New(endpoint wire.Endpoint, id, version string) llm.Model { return &model{endpoint, id, version} }

func (m *model) Send(ctx context.Context, body []byte, alive func()) (llm.Response, error) {
	var header http.Header
	path := "v1/messages"
	switch m.version {
	case Vertex:
		path = "publishers/anthropic/models/" + m.id + ":streamRawPredict"
	case Bedrock:
		path = wire.ModelPath(m.id, "invoke-with-response-stream")
	default:
		header = http.Header{"Anthropic-Version": {VersionFor(m.version, body)}}
	}
	return m.endpoint.Post(ctx, path, header, body, &reader{}, alive)
}

// VersionFor returns the version under which a body goes to a server that speaks the given one.
func VersionFor(version string, body []byte) string {
	if version == Current && gjson.GetBytes(body, "temperature").Exists() {
		return First
	}
	return version
}

type body struct {
	Model        string       `json:"model,omitempty"`
	Version      string       `json:"anthropic_version,omitempty"`
	MaxTokens    int64        `json:"max_tokens"`
	Stream       bool         `json:"stream,omitempty"`
	Temperature  *float64     `json:"temperature,omitempty"`
	OutputConfig outputConfig `json:"output_config,omitzero"`
	Tools        []any        `json:"tools,omitempty"`
	System       []*textBlock `json:"system,omitempty"`
	Messages     []message    `json:"messages"`
}

type outputConfig struct {
	Effort string `json:"effort"`
}

// markable is part of each block that can end a cached prefix. The request as a whole never has a mark, which
// some gateways and Bedrock refuse.
type markable struct {
	CacheControl json.RawMessage `json:"cache_control,omitempty"`
}

func (m *markable) mark() { m.CacheControl = json.RawMessage(`{"type":"ephemeral"}`) }

// markLast marks the last of some blocks, if it is wanted.
func markLast[Block any](blocks []Block, wanted bool) {
	if wanted && len(blocks) > 0 {
		any(blocks[len(blocks)-1]).(interface{ mark() }).mark()
	}
}

type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"input_schema"`
	markable
}

type message struct {
	Role    string `json:"role"`
	Content any    `json:"content"`
}

type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
	markable
}

type callBlock struct {
	Type  string          `json:"type"`
	ID    string          `json:"id"`
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input"`
}

type resultBlock struct {
	Type      string `json:"type"`
	ToolUseID string `json:"tool_use_id"`
	// Content is a string, or blocks if there is media.
	Content any  `json:"content"`
	IsError bool `json:"is_error,omitempty"`
	markable
}

type mediaBlock struct {
	Type   string      `json:"type"`
	Source mediaSource `json:"source"`
	markable
}

type mediaSource struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

func (m *model) Encode(request llm.Request) ([]byte, error) {
	out := body{Model: m.id, MaxTokens: request.MaxTokens, Stream: !request.Batch, Temperature: request.Temperature, OutputConfig: outputConfig{request.Effort}}
	if m.version == Vertex || m.version == Bedrock {
		out.Model = ""
		out.Version = m.version
		// At Bedrock the path alone asks for a stream, and the field is refused.
		out.Stream = out.Stream && m.version == Vertex
	}
	for _, t := range request.Tools {
		out.Tools = append(out.Tools, &tool{Name: t.Name, Description: t.Description, InputSchema: t.Schema})
	}
	markLast(out.Tools, request.Cache.Marked(llm.InTools, 0))
	if request.Search {
		out.Tools = append(out.Tools, json.RawMessage(`{"type":"web_search_20250305","name":"web_search","max_uses":1}`))
	}
	for i, text := range request.SystemBlocks() {
		out.System = append(out.System, newTextBlock(text))
		markLast(out.System, request.Cache.Marked(llm.InSystem, i))
	}
	var first []any
	for i, block := range request.Opening() {
		if block.Media != nil {
			first = appendAttachments(first, []llm.Media{*block.Media})
		} else {
			first = append(first, newTextBlock(block.Text))
		}
		markLast(first, request.Cache.Marked(llm.InOpening, i))
	}
	out.Messages = []message{{"user", first}}
	for i, turn := range request.Turns {
		out.Messages = appendTurn(out.Messages, turn, request.Cache.Marked(llm.InTurns, i))
	}
	return wire.Body(out)
}

func newTextBlock(text string) *textBlock { return &textBlock{Type: "text", Text: text} }

func appendTurn(messages []message, turn llm.Turn, marked bool) []message {
	var reply []any
	for _, block := range turn.Reply {
		reply = append(reply, block)
	}
	if turn.Reply == nil {
		if strings.TrimSpace(turn.Said) != "" {
			reply = append(reply, newTextBlock(turn.Said))
		}
		for _, call := range turn.Calls {
			reply = append(reply, callBlock{"tool_use", call.ID, wire.Name(call.Name), json.RawMessage(wire.Arguments(call.Input))})
		}
	}
	if len(reply) > 0 {
		messages = append(messages, message{"assistant", reply})
	}
	var answer []any
	for _, result := range turn.Results {
		answer = append(answer, newResultBlock(result, wire.MediaOf(turn, result.ID)))
	}
	answer = appendAttachments(answer, wire.MediaOf(turn, ""))
	if turn.Text != "" {
		answer = append(answer, newTextBlock(turn.Text))
	}
	if len(answer) == 0 {
		return messages
	}
	markLast(answer, marked)
	return append(messages, message{"user", answer})
}

func newResultBlock(result llm.ToolResult, shown []llm.Media) *resultBlock {
	if len(shown) == 0 {
		return &resultBlock{Type: "tool_result", ToolUseID: result.ID, Content: result.Text, IsError: result.Error}
	}
	var content []any
	if strings.TrimSpace(result.Text) != "" {
		content = append(content, newTextBlock(result.Text))
	}
	for _, media := range shown {
		content = append(content, newMediaBlock(media))
	}
	// A result that is marked as an error may hold only text.
	return &resultBlock{Type: "tool_result", ToolUseID: result.ID, Content: content}
}

func appendAttachments(blocks []any, attachments []llm.Media) []any {
	for _, media := range attachments {
		blocks = append(blocks, newTextBlock(wire.Label(media)), newMediaBlock(media))
	}
	return blocks
}

func newMediaBlock(media llm.Media) *mediaBlock {
	block := &mediaBlock{Type: "document", Source: mediaSource{"base64", media.Type, media.Data}}
	if wire.IsImage(media) {
		block.Type = "image"
	}
	return block
}
