// Package anthropic is the back end for the Anthropic Messages API.
package anthropic

import (
	"context"
	"encoding/json"
	"net/http"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

// firstVersion is the API version that gateways know, and the last in which a model may take a temperature.
var firstVersion = option.WithHeader("anthropic-version", "2023-06-01")

type model struct {
	id string
	// options stand in for an sdk.Client, a field of which type would link every service of the SDK.
	options []option.RequestOption
}

// New returns the model of the given id at an endpoint.
func New(endpoint wire.Endpoint, id string) llm.Model {
	options := []option.RequestOption{
		option.WithBaseURL(endpoint.BaseURL),
		option.WithHTTPClient(wire.Client()),
		option.WithMaxRetries(0),
		option.WithoutOpenTelemetry(),
	}
	if endpoint.Key != "" {
		options = append(options, option.WithAPIKey(endpoint.Key))
	}
	if !endpoint.Official {
		options = append(options, firstVersion)
	}
	if !endpoint.Official && endpoint.Key != "" {
		// The SDK sends a bearer token, and many gateways read only this header.
		options = append(options, option.WithHeader("X-Api-Key", endpoint.Key))
	}
	// NewClient would add credentials and headers from the process's environment.
	return &model{id, options}
}

func (m *model) Send(ctx context.Context, body []byte, alive func()) (llm.Response, error) {
	var options []option.RequestOption
	if gjson.GetBytes(body, "temperature").Exists() {
		options = append(options, firstVersion)
	}
	var response *http.Response
	err := (&sdk.Client{Options: m.options}).Post(ctx, "v1/messages", body, &response, options...)
	return wire.Receive(response, err, &reader{}, alive)
}

type body struct {
	Model        string        `json:"model"`
	MaxTokens    int64         `json:"max_tokens"`
	Stream       bool          `json:"stream"`
	Temperature  *float64      `json:"temperature,omitempty"`
	OutputConfig outputConfig  `json:"output_config,omitzero"`
	CacheControl *cacheControl `json:"cache_control,omitempty"`
	Tools        []tool        `json:"tools,omitempty"`
	System       []textBlock   `json:"system,omitempty"`
	Messages     []message     `json:"messages"`
}

type outputConfig struct {
	Effort string `json:"effort"`
}

type cacheControl struct {
	Type string `json:"type"`
}

type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"input_schema"`
}

type message struct {
	Role    string `json:"role"`
	Content any    `json:"content"`
}

type textBlock struct {
	Type         string        `json:"type"`
	Text         string        `json:"text"`
	CacheControl *cacheControl `json:"cache_control,omitempty"`
}

type resultBlock struct {
	Type      string `json:"type"`
	ToolUseID string `json:"tool_use_id"`
	Content   string `json:"content"`
	IsError   bool   `json:"is_error,omitempty"`
}

func (m *model) Encode(request llm.Request) ([]byte, error) {
	out := body{Model: m.id, MaxTokens: request.MaxTokens, Stream: true, Temperature: request.Temperature, OutputConfig: outputConfig{request.Effort}}
	// A mark goes at the end of each part that other calls may share, if all up to there is enough to cache.
	prefix := 0
	markAfter := func(text string) *cacheControl {
		if prefix += len(text); prefix < wire.CacheableBytes || request.Without[llm.CacheMarks] {
			return nil
		}
		return &cacheControl{"ephemeral"}
	}
	for _, t := range request.Tools {
		out.Tools = append(out.Tools, tool{t.Name, t.Description, t.Schema})
		prefix += len(t.Description) + len(t.Schema)
	}
	if request.System != "" {
		out.System = []textBlock{{"text", request.System, markAfter(request.System)}}
	}
	var first []textBlock
	if request.Context != "" {
		first = append(first, textBlock{"text", request.Context, markAfter(request.Context)})
	}
	out.Messages = []message{{"user", append(first, textBlock{Type: "text", Text: request.Prompt})}}
	for _, turn := range request.Turns {
		out.Messages = appendTurn(out.Messages, turn)
	}
	// A conversation that has had a second turn is likely to have a third, which reads all of this again.
	if len(request.Turns) > 0 && !request.Without[llm.CacheMarks] {
		out.CacheControl = &cacheControl{"ephemeral"}
	}
	return effect.JSON(out)
}

func appendTurn(messages []message, turn llm.Turn) []message {
	if len(turn.Reply) > 0 {
		messages = append(messages, message{"assistant", turn.Reply})
	}
	var answer []any
	for _, result := range turn.Results {
		answer = append(answer, resultBlock{"tool_result", result.ID, result.Text, result.Error})
	}
	if turn.Text != "" {
		answer = append(answer, textBlock{Type: "text", Text: turn.Text})
	}
	if len(answer) == 0 {
		return messages
	}
	return append(messages, message{"user", answer})
}
