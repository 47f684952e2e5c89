// Package openai holds the back ends for OpenAI's Responses API, and for Chat Completions, which most
// other servers speak.
package openai

import (
	"context"
	"encoding/json"
	"net/http"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/llm"
)

// A client is one model at one endpoint.
type client struct {
	wire.Endpoint
	id string
	// options stand in for an sdk.Client, a field of which type would link every service of the SDK.
	options []option.RequestOption
}

func newClient(endpoint wire.Endpoint, id string) *client {
	options := []option.RequestOption{
		option.WithBaseURL(endpoint.BaseURL),
		option.WithHTTPClient(oneWrite{}),
		option.WithMaxRetries(0),
	}
	if endpoint.Key != "" {
		options = append(options, option.WithAPIKey(endpoint.Key))
	}
	// NewClient would add keys, organisation ids and headers from the process's environment.
	return &client{endpoint, id, options}
}

// oneWrite takes the SDK's wrapper off a request's body. With it, net/http takes the body for a slow
// stream and sends the headers in a packet of their own.
type oneWrite struct{}

func (oneWrite) Do(request *http.Request) (response *http.Response, err error) {
	if request.Body, err = request.GetBody(); err != nil {
		return nil, err
	}
	return wire.Client().Do(request)
}

func (c *client) post(ctx context.Context, path string, body []byte, reader wire.Reader, alive func()) (llm.Response, error) {
	var response *http.Response
	err := (&sdk.Client{Options: c.options}).Post(ctx, path, body, &response)
	return wire.Receive(response, err, reader, alive)
}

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
	}
	// Gemini bills thinking as output, but counts it only in the total.
	read.Output = max(read.Output, usage.Get("total_tokens").Int()-read.Input)
	if cost := usage.Get("cost"); cost.Type == gjson.Number {
		read.Cost = new(cost.Num)
	}
	return read
}
