package openai

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"sync/atomic"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/llm"
)

type chat struct {
	endpoint wire.Endpoint
	id       string
	// lastTools saves encoding the same tools, most of a short request, for every call of a fan-out.
	lastTools *atomic.Pointer[encodedTools]
}

type encodedTools struct {
	tools []llm.Tool
	// ending closes a request's object with its tools.
	ending []byte
}

// NewChat returns the model of the given id, reached through Chat Completions.
func NewChat(endpoint wire.Endpoint, id string) llm.Model {
	return chat{endpoint, id, new(atomic.Pointer[encodedTools])}
}

func (m chat) Send(ctx context.Context, body []byte, alive func()) (llm.Response, error) {
	return m.endpoint.Post(ctx, "chat/completions", nil, body, &chatReader{}, alive)
}

type chatBody struct {
	Model               string          `json:"model"`
	MaxTokens           int64           `json:"max_tokens,omitempty"`
	MaxCompletionTokens int64           `json:"max_completion_tokens,omitempty"`
	Stream              bool            `json:"stream"`
	StreamOptions       streamOptions   `json:"stream_options,omitzero"`
	Temperature         *float64        `json:"temperature,omitempty"`
	ReasoningEffort     string          `json:"reasoning_effort,omitempty"`
	ResponseFormat      *format         `json:"response_format,omitempty"`
	CacheOptions        json.RawMessage `json:"prompt_cache_options,omitempty"`
	Messages            []any           `json:"messages"`
}

type format struct {
	Type       string `json:"type"`
	JSONSchema struct {
		Name   string          `json:"name"`
		Schema json.RawMessage `json:"schema"`
	} `json:"json_schema"`
}

type streamOptions struct {
	IncludeUsage bool `json:"include_usage"`
}

type chatTool struct {
	Type     string   `json:"type"`
	Function function `json:"function"`
}

func (m chat) Encode(request llm.Request) ([]byte, error) {
	streams := !request.Batch && !request.Without[llm.Streaming]
	out := chatBody{
		Model: m.id, MaxTokens: request.MaxTokens, Stream: streams, StreamOptions: streamOptions{streams && !request.Without[llm.StreamUsage]},
		Temperature: request.Temperature, ReasoningEffort: request.Effort,
	}
	if request.Without[llm.MaxTokensName] {
		out.MaxTokens, out.MaxCompletionTokens = 0, request.MaxTokens
	}
	if request.Format != nil {
		out.ResponseFormat = &format{Type: "json_schema"}
		out.ResponseFormat.JSONSchema.Name, out.ResponseFormat.JSONSchema.Schema = "answer", request.Format
	}
	opening := request.Opening()
	marks := newMarker(&request, len(opening))
	out.CacheOptions = marks.options
	out.Messages = chatMessages(&request, opening, marks)
	body, err := wire.Body(out)
	if err != nil || len(request.Tools) == 0 {
		return body, err
	}
	ending, err := m.endingWith(request.Tools)
	return append(body[:len(body)-1], ending...), err
}

func (m chat) endingWith(tools []llm.Tool) ([]byte, error) {
	same := func(a, b llm.Tool) bool {
		return a.Name == b.Name && a.Description == b.Description && bytes.Equal(a.Schema, b.Schema)
	}
	if last := m.lastTools.Load(); last != nil && slices.EqualFunc(last.tools, tools, same) {
		return last.ending, nil
	}
	var list []chatTool
	for _, t := range tools {
		list = append(list, chatTool{"function", function{t.Name, t.Description, t.Schema}})
	}
	encoded, err := wire.Body(list)
	if err != nil {
		return nil, err
	}
	ending := slices.Concat([]byte(`,"tools":`), encoded, []byte("}"))
	m.lastTools.Store(&encodedTools{slices.Clone(tools), ending})
	return ending, nil
}
