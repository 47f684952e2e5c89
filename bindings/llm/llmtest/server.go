// Package llmtest is a scripted model server for tests and benchmarks.
//
// It speaks Anthropic Messages, OpenAI Responses and Chat Completions on one loopback port:
//
//	server := llmtest.NewServer(func(r llmtest.Request) llmtest.Reply {
//		return llmtest.Reply{Text: "You said: " + r.Prompt}
//	})
//	defer server.Close()
//
// Point ANTHROPIC_BASE_URL at server.URL, or OPENAI_BASE_URL at server.URL + "/v1".
package llmtest

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// The values of [Request.API], which are also those of api in baton.toml.
const (
	Anthropic = "anthropic"
	Responses = "responses"
	Chat      = "chat"
)

// A Server answers requests from a script, and keeps them.
type Server struct {
	// URL is http://127.0.0.1:PORT.
	URL string

	http     *httptest.Server
	cancel   context.CancelFunc
	mu       sync.Mutex
	requests []Request
	// script keeps each request. batches is nil until [Server.ServeBatches].
	script  func(Request) Reply
	batches atomic.Pointer[BatchAPI]
	// connections counts those that are open.
	connections atomic.Int64
}

// NewServer starts a server. It calls script for each request, from many goroutines at once.
func NewServer(script func(Request) Reply) *Server {
	ctx, cancel := context.WithCancel(context.Background())
	s := &Server{cancel: cancel}
	s.script = func(request Request) Reply {
		s.mu.Lock()
		s.requests = append(s.requests, request)
		s.mu.Unlock()
		return script(request)
	}
	ordinary := Handler(s.script)
	s.http = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if batches := s.batches.Load(); batches != nil && apiAt(r.URL.Path) == "" {
			batches.serve(w, r)
		} else {
			ordinary.ServeHTTP(w, r)
		}
	}))
	s.http.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	s.http.Config.ConnState = s.countConnections
	s.http.Start()
	s.URL = s.http.URL
	return s
}

func (s *Server) countConnections(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		s.connections.Add(1)
	case http.StateClosed, http.StateHijacked:
		s.connections.Add(-1)
	default:
	}
}

// Idle reports whether every client so far has hung up, and all that it sent has been served. A request of a process
// that has been killed can otherwise still be on its way.
func (s *Server) Idle() bool {
	// Connections are accepted in order, so the earlier ones have been counted once this one has been closed.
	last, err := net.Dial("tcp", s.http.Listener.Addr().String())
	if err != nil {
		return false
	}
	defer func() { _ = last.Close() }()
	_ = last.(*net.TCPConn).CloseWrite()
	_, _ = io.Copy(io.Discard, last)
	time.Sleep(time.Millisecond) // The server counts a connection as closed just after it has closed it.
	return s.connections.Load() == 0
}

// Requests returns those received so far, in order of arrival.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Close ends the context of every request in progress, and stops the server.
func (s *Server) Close() {
	s.cancel()
	s.http.Close()
}

// Handler serves a script and keeps nothing, which suits long benchmarks.
func Handler(script func(Request) Reply) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		api := apiAt(r.URL.Path)
		if api == "" || r.Method != http.MethodPost {
			http.NotFound(w, r)
			return
		}
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		request := parseRequest(api, r, body)
		script(request).serve(w, request)
	})
}

func apiAt(path string) string {
	switch {
	case strings.HasSuffix(path, "/v1/messages"):
		return Anthropic
	case strings.HasSuffix(path, "/v1/responses"):
		return Responses
	case strings.HasSuffix(path, "/v1/chat/completions"):
		return Chat
	}
	return ""
}
