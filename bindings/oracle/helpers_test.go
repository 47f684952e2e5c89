package oracle

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/internal/backend/anthropic"
	"github.com/baton/baton/bindings/internal/backend/openai"
	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/bindings/llm/llmtest"
)

var apis = []string{llmtest.Anthropic, llmtest.Responses, llmtest.Chat}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// streamOf returns what the scripted server sends for a reply.
func streamOf(api string, reply llmtest.Reply) string {
	path := map[string]string{llmtest.Anthropic: "/v1/messages", llmtest.Responses: "/v1/responses", llmtest.Chat: "/v1/chat/completions"}[api]
	recorder := httptest.NewRecorder()
	llmtest.Handler(func(llmtest.Request) llmtest.Reply { return reply }).ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, path, strings.NewReader("{}")))
	return recorder.Body.String()
}

func httpResponse(stream string) *http.Response {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: io.NopCloser(strings.NewReader(stream))}
}

type playback string

func (p playback) RoundTrip(*http.Request) (*http.Response, error) {
	return httpResponse(string(p)), nil
}

// batonModel returns a back end whose every request gets the stream.
func batonModel(api, stream string) llm.Model {
	endpoint := wire.Endpoint{Base: &url.URL{Scheme: "http", Host: "test.invalid"}, Client: &http.Client{Transport: playback(stream)}}
	switch api {
	case llmtest.Anthropic:
		return anthropic.New(endpoint, "m", anthropic.Current)
	case llmtest.Responses:
		return openai.NewResponses(endpoint, "m")
	}
	return openai.NewChat(endpoint, "m")
}

func batonParses(t *testing.T, api, stream string) (llm.Response, error) {
	return batonModel(api, stream).Send(t.Context(), []byte("{}"), func() {})
}
