package openai

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

type chat struct {
	*client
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
	return chat{newClient(endpoint, id), new(atomic.Pointer[encodedTools])}
}

func (m chat) Send(ctx context.Context, body []byte, alive func()) (llm.Response, error) {
	return m.post(ctx, "chat/completions", body, &chatReader{}, alive)
}

type chatBody struct {
	Model               string        `json:"model"`
	MaxTokens           int64         `json:"max_tokens,omitempty"`
	MaxCompletionTokens int64         `json:"max_completion_tokens,omitempty"`
	Stream              bool          `json:"stream"`
	StreamOptions       streamOptions `json:"stream_options,omitzero"`
	Temperature         *float64      `json:"temperature,omitempty"`
	ReasoningEffort     string        `json:"reasoning_effort,omitempty"`
	Messages            []any         `json:"messages"`
}

type streamOptions struct {
	IncludeUsage bool `json:"include_usage"`
}

type chatTool struct {
	Type     string   `json:"type"`
	Function function `json:"function"`
}

func (m chat) Encode(request llm.Request) ([]byte, error) {
	out := chatBody{
		Model: m.id, MaxTokens: request.MaxTokens, Stream: true, StreamOptions: streamOptions{!request.Without[llm.StreamUsage]},
		Temperature: request.Temperature, ReasoningEffort: request.Effort,
	}
	if request.Without[llm.MaxTokensName] {
		out.MaxTokens, out.MaxCompletionTokens = 0, request.MaxTokens
	}
	if request.System != "" {
		out.Messages = append(out.Messages, message{Role: "system", Content: m.content(request, request.System, "")})
	}
	out.Messages = append(out.Messages, message{Role: "user", Content: m.content(request, request.Context, request.Prompt)})
	for _, turn := range request.Turns {
		for _, item := range turn.Reply {
			out.Messages = append(out.Messages, item)
		}
		for _, result := range turn.Results {
			out.Messages = append(out.Messages, message{"tool", resultText(result), result.ID})
		}
		if turn.Text != "" {
			out.Messages = append(out.Messages, message{Role: "user", Content: turn.Text})
		}
	}
	body, err := effect.JSON(out)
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
	encoded, err := effect.JSON(list)
	if err != nil {
		return nil, err
	}
	ending := slices.Concat([]byte(`,"tools":`), encoded, []byte("}"))
	m.lastTools.Store(&encodedTools{slices.Clone(tools), ending})
	return ending, nil
}

type textPart struct {
	Type         string          `json:"type"`
	Text         string          `json:"text"`
	CacheControl json.RawMessage `json:"cache_control,omitempty"`
}

// content joins text that other calls may share to this call's own. It is a plain string, which every
// server takes, except for Claude on OpenRouter, which caches only what is marked.
func (m chat) content(request llm.Request, shared, own string) any {
	if m.Provider == "openrouter" && strings.HasPrefix(m.id, "anthropic/") && len(shared) >= wire.CacheableBytes && !request.Without[llm.CacheMarks] {
		parts := []textPart{{"text", shared, json.RawMessage(`{"type":"ephemeral"}`)}}
		if own != "" {
			parts = append(parts, textPart{Type: "text", Text: own})
		}
		return parts
	}
	if shared == "" || own == "" {
		return shared + own
	}
	return shared + "\n\n" + own
}
