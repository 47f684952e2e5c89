// Package llm describes models in terms that hold for every API.
package llm

import (
	"context"
	"encoding/json"
)

// A Model is one model behind one API. It makes no retries of its own.
type Model interface {
	// Encode returns the body of a request. Its size, less that of its media, bounds the tokens of its text.
	// It can be sent again.
	Encode(Request) ([]byte, error)
	// Send makes one request, and calls alive whenever part of the reply arrives. A server's refusal is an
	// [*Error]. Even with an error, the response holds the text and usage that had arrived.
	Send(ctx context.Context, body []byte, alive func()) (Response, error)
}

// A Request is a conversation so far. From one turn to the next only Turns may change, and only by
// growing: providers bind their reasoning and their caches to all that came before.
type Request struct {
	System string
	// Context opens the first user turn, ahead of Prompt, so that calls which share it share a prefix.
	Context string
	Prompt  string
	// Media goes with the first user turn, between Context and Prompt.
	Media []Media
	Turns []Turn
	Tools []Tool
	// Layout and Cache change how the request is sent and billed, and nothing that it says.
	Layout Layout
	Cache  Cache
	// Format, if set, is a JSON Schema that the server is asked to hold the reply to. It goes without Tools.
	Format json.RawMessage
	// Search lets the server search the web once before it replies. It goes without Tools.
	Search bool

	MaxTokens   int64
	Temperature *float64
	Effort      string
	// Batch says that the request goes in a batch, so its reply is not streamed.
	Batch bool
	// Without holds the optional parameters that this server has refused.
	Without map[Parameter]bool
}

// A Turn is one reply of the model, and the answer to it.
type Turn struct {
	// Reply is [Response.Replay]. If it is nil, the reply is sent as Said and Calls, without its reasoning.
	Reply []json.RawMessage
	Said  string
	Calls []ToolCall
	// By and InputTokens are [Response.By] and the input that was counted for the reply.
	By          string
	InputTokens int64
	// Results answer each tool call of the reply. Text is the user's next message, which follows them.
	Results []ToolResult
	Text    string
	// Media goes with the result whose ID is its CallID or, if that is empty, with Text.
	Media []Media
}

// Media is an image or a PDF that a model is shown.
type Media struct {
	// Type is the MIME type: image/png, image/jpeg, image/gif, image/webp or application/pdf.
	Type string
	// Name is what people and the model know it by, such as its path in the workspace.
	Name string
	Data []byte
	// Tokens is an upper bound on the input tokens that it takes.
	Tokens int64
	// CallID is the tool call whose result holds it. It is empty for an attachment.
	CallID string
}

// A Tool is a function that the model may call. Its Schema describes an object.
type Tool struct {
	Name        string
	Description string
	Schema      json.RawMessage
}

// A ToolCall is a model's request to run a tool. Input is as the model wrote it, and may not be valid JSON.
type ToolCall struct {
	ID    string
	Name  string
	Input string
}

// A ToolResult answers the call with the same ID.
type ToolResult struct {
	ID    string
	Text  string
	Error bool
}

// A Response is one reply.
type Response struct {
	Text      string
	Thinking  string
	ToolCalls []ToolCall
	Ending    Ending
	// Reasoned says that the reply holds reasoning, even if the server hides its text.
	Reasoned bool
	// Unreplayed says that the server refused the reasoning of the earlier turns, which must not be sent again.
	Unreplayed bool
	// Replay is the reply in the API's own form, reasoning included, to be sent back unchanged.
	Replay []json.RawMessage
	Usage  Usage
	// Sources are the pages that the server's own search found.
	Sources []Source
	// By names the model and API that can take Replay back.
	By string
	// Server holds the names that the server gave itself, in headers and in the reply.
	Server string
}

// A Source is a web page. Its Title may be empty.
type Source struct{ Title, URL string }

// Ending says why a reply ended.
type Ending string

// The endings of a reply.
const (
	Finished  Ending = ""
	Truncated Ending = "truncated"
	Refused   Ending = "refused"
	// Paused is an unfinished reply that the model continues when it is sent back.
	Paused Ending = "paused"
	// Overflowed is a reply that filled the context window.
	Overflowed Ending = "overflowed"
	// Unstated is a reply whose stream was closed in order, but with no word on why.
	Unstated Ending = "unstated"
)
