//go:build unix

package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"
)

const replySize = 1024

// A server speaks just enough Chat Completions, streamed or not, to cost every contender the same little.
type server struct {
	url   string
	close func()

	mu       sync.Mutex
	delay    time.Duration
	requests int
	items    map[string]bool
}

func newServer() *server {
	const head = `{"id":"c","created":1,"model":"m","object":`
	const usage = `"usage":{"prompt_tokens":50,"completion_tokens":256,"total_tokens":306}`
	message := fmt.Sprintf(`{"role":"assistant","content":%q}`, strings.Repeat("a reply ", replySize/len("a reply ")))
	whole := []byte(head + `"chat.completion","choices":[{"index":0,"finish_reason":"stop","message":` + message + `}],` + usage + `}`)
	streamed := []byte("data: " + head + `"chat.completion.chunk","choices":[{"index":0,"finish_reason":"stop","delta":` + message + "}]}\n\n" +
		"data: " + head + `"chat.completion.chunk","choices":[],` + usage + "}\n\ndata: [DONE]\n\n")

	s := &server{items: map[string]bool{}}
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, item, _ := bytes.Cut(body, []byte(`item `))
		item, _, _ = bytes.Cut(item, []byte(`"`))
		s.mu.Lock()
		s.requests++
		s.items[string(item)] = true
		delay := s.delay
		s.mu.Unlock()
		time.Sleep(delay)
		kind, reply := "application/json", whole
		if bytes.Contains(body, []byte(`"stream":true`)) {
			kind, reply = "text/event-stream", streamed
		}
		w.Header().Set("Content-Type", kind)
		_, _ = w.Write(reply)
	}))
	s.url, s.close = listening.URL+"/v1", listening.Close
	return s
}

func (s *server) reset(delay time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.delay, s.requests, s.items = delay, 0, map[string]bool{}
}

// check fails unless there have been so many requests since the reset, all different.
func (s *server) check(want int) error { return s.checkRepeated(want, 1) }

func (s *server) checkRepeated(want, times int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.requests != want*times || len(s.items) != want {
		return fmt.Errorf("the server saw %d requests for %d items, not %d for %d", s.requests, len(s.items), want*times, want)
	}
	return nil
}
