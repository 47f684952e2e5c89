package llmtest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"
)

// A Reply is what the server does with a request. The zero value is an empty answer.
type Reply struct {
	Text      string
	Thinking  string
	ToolCalls []ToolCall

	// InputTokens counts every prompt token, the cached ones among them. It and OutputTokens default to a
	// quarter of the bytes received and written.
	InputTokens, OutputTokens         int
	CacheReadTokens, CacheWriteTokens int
	// NoUsage reports no token counts at all.
	NoUsage bool

	// Truncated and Refused end the reply as each API does at the token limit, and on a refusal.
	Truncated, Refused bool
	// StopReason replaces the stop_reason or finish_reason that would be sent.
	StopReason string

	// Status, unless zero, is the HTTP status of an error that is sent in place of a reply.
	Status int
	// ErrorCode and ErrorMessage describe that error. Without a Status, an ErrorCode ends the stream after
	// the content has been sent.
	ErrorCode, ErrorMessage string
	// RetryAfter is sent in whole seconds and in milliseconds.
	RetryAfter time.Duration
	// Header adds to the headers of the response.
	Header http.Header

	// Delay is the time before the first byte.
	Delay time.Duration
	// Stall sends the headers, then nothing until the client hangs up.
	Stall bool
	// Broken ends the stream after the content, without its closing events.
	Broken bool
	// Unfinished leaves a request in a batch unanswered: it has expired or, if the batch was, been cancelled.
	Unfinished bool
	// Raw replaces the body.
	Raw string
}

// A ToolCall asks the client to run a tool.
type ToolCall struct {
	Name string
	// Input is JSON text, and is sent as it is.
	Input string
	// ID defaults to one that is unique in the conversation.
	ID string
}

// Call returns a reply that calls one tool. Input is JSON text.
func Call(tool, input string) Reply {
	return Reply{ToolCalls: []ToolCall{{Name: tool, Input: input}}}
}

func (r Reply) serve(w http.ResponseWriter, request Request) {
	if r.Delay > 0 {
		select {
		case <-time.After(r.Delay):
		case <-request.Context.Done():
			return
		}
	}
	r = r.withDefaults(request)
	w.Header().Set("Content-Type", "text/event-stream")
	if r.Status != 0 {
		w.Header().Set("Content-Type", "application/json")
	}
	if r.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(r.RetryAfter.Seconds()))))
		w.Header().Set("Retry-After-Ms", strconv.FormatInt(r.RetryAfter.Milliseconds(), 10))
	}
	maps.Copy(w.Header(), r.Header)
	if r.Stall {
		_ = http.NewResponseController(w).Flush()
		<-request.Context.Done()
		return
	}

	var body stream
	switch {
	case r.Raw != "":
		body.WriteString(r.Raw)
	case r.Status != 0:
		body.WriteString(r.errorBody(request.API))
	case request.API == Anthropic:
		r.writeMessages(&body, request)
	case request.API == Responses:
		r.writeResponses(&body, request)
	default:
		r.writeChat(&body, request)
	}
	w.Header().Set("Content-Length", strconv.Itoa(body.Len()))
	w.WriteHeader(cmp.Or(r.Status, http.StatusOK))
	_, _ = w.Write(body.Bytes())
}

func (r Reply) withDefaults(request Request) Reply {
	written := len(r.Text) + len(r.Thinking)
	r.ToolCalls = slices.Clone(r.ToolCalls)
	for i, call := range r.ToolCalls {
		r.ToolCalls[i].ID = cmp.Or(call.ID, fmt.Sprintf("call_%d_%d", request.Turn, i+1))
		written += len(call.Input)
	}
	r.InputTokens = cmp.Or(r.InputTokens, max(len(request.Body)/4, r.CacheReadTokens+r.CacheWriteTokens))
	r.OutputTokens = cmp.Or(r.OutputTokens, written/4+1)
	r.ErrorMessage = cmp.Or(r.ErrorMessage, http.StatusText(r.Status), r.ErrorCode)
	return r
}

var anthropicErrorTypes = map[int]string{
	400: "invalid_request_error", 401: "authentication_error", 402: "billing_error", 403: "permission_error",
	404: "not_found_error", 429: "rate_limit_error", 529: "overloaded_error",
}

func (r Reply) errorBody(api string) string {
	message, code := quote(r.ErrorMessage), quote(r.ErrorCode)
	if api != Anthropic {
		return fmt.Sprintf(`{"error":{"message":%s,"type":%s,"code":%[2]s,"param":null}}`, message, code)
	}
	kind := quote(cmp.Or(anthropicErrorTypes[r.Status], r.ErrorCode, "api_error"))
	return fmt.Sprintf(`{"type":"error","error":{"type":%s,"message":%s,"details":{"error_code":%s}}}`, kind, message, code)
}

// A stream is a body of server-sent events.
type stream struct{ bytes.Buffer }

func (s *stream) data(format string, args ...any) {
	s.WriteString("data: ")
	fmt.Fprintf(s, format, args...)
	s.WriteString("\n\n")
}

// event writes an object of the given type, with further fields that each start with a comma.
func (s *stream) event(kind, fields string, args ...any) {
	s.WriteString("event: " + kind + "\n")
	s.data(`{"type":"`+kind+`"`+fields+`}`, args...)
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return string(quoted)
}

// halves splits text in two, so that a client which does not join deltas is found out.
func halves(text string) []string {
	middle := len(text) / 2
	for middle > 0 && !utf8.RuneStart(text[middle]) {
		middle--
	}
	return slices.DeleteFunc([]string{text[:middle], text[middle:]}, func(half string) bool { return half == "" })
}
