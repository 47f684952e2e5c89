package backend_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/baton/baton/bindings/internal/backend/anthropic"
	"github.com/baton/baton/bindings/internal/backend/openai"
	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/bindings/llm/llmtest"
)

type answering string

func (a answering) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(string(a)))}, nil
}

// FuzzStreams holds that no body makes a reader panic, and that whatever is read can be sent back.
func FuzzStreams(f *testing.F) {
	reply := llmtest.Reply{Thinking: "Hm", Text: "한글 \"text\"", ToolCalls: []llmtest.ToolCall{{Name: "read", Input: `{"path":"a"}`}, {Name: "x y", Input: `{`}}}
	for _, path := range []string{"/v1/messages", "/v1/responses", "/v1/chat/completions"} {
		recorder := httptest.NewRecorder()
		llmtest.Handler(func(llmtest.Request) llmtest.Reply { return reply }).ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, path, strings.NewReader("{}")))
		f.Add(recorder.Body.String())
	}
	f.Add(`{"choices":[{"message":{"content":[{"text":"\ud83d"}],"tool_calls":[null,{"function":{"arguments":{}}}]}}]}`)
	f.Add(`{"content":[{"type":"tool_use","input":7},3],"stop_reason":"tool_use"}`)
	f.Add(`{"status":"completed","output":[{"type":"function_call"},[]]}`)

	f.Fuzz(func(t *testing.T, body string) {
		endpoint := wire.Endpoint{Base: &url.URL{Scheme: "http", Host: "test.invalid"}, Client: &http.Client{Transport: answering(body)}}
		for _, model := range []llm.Model{anthropic.New(endpoint, "m", anthropic.First), openai.NewChat(endpoint, "m"), openai.NewResponses(endpoint, "m")} {
			response, err := model.Send(t.Context(), []byte("{}"), func() {})
			if err != nil {
				continue
			}
			ids := map[string]bool{"": true}
			for _, call := range response.ToolCalls {
				if ids[call.ID] {
					t.Errorf("the id %q is empty or repeated", call.ID)
				}
				ids[call.ID] = true
			}
			next, err := model.Encode(llm.Request{Prompt: "p", Turns: []llm.Turn{{Reply: response.Replay, Said: response.Text, Calls: response.ToolCalls, Text: "more"}}})
			if err != nil || !json.Valid(next) || !utf8.Valid(next) {
				t.Errorf("the reply cannot be sent back: %v: %q", err, next)
			}
		}
	})
}
