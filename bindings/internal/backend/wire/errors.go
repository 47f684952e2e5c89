package wire

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/llm"
)

const statusOverloaded = 529

var dialer = net.Dialer{Timeout: 30 * time.Second}

func connectionError(err error) *llm.Error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		return &llm.Error{Message: err.Error(), Unbilled: true}
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok && (failed.Op == "dial" || failed.Op == "proxyconnect") {
		return &llm.Error{Cause: llm.Transient, Unbilled: true, Message: "cannot connect (" + failed.Error() + "); check that the server is up and its base URL is right"}
	}
	return &llm.Error{Cause: llm.Transient, Message: "the connection failed: " + err.Error()}
}

func statusError(response *http.Response) *llm.Error {
	const longestBody = 1 << 20
	body, _ := io.ReadAll(io.LimitReader(response.Body, longestBody)) // The status alone is enough to go on.
	message, codes := string(body), ""
	if gjson.ValidBytes(body) {
		message, codes = describe(gjson.ParseBytes(body))
	}
	if target := response.Header.Get("Location"); target != "" {
		message = "the server redirects to " + target + "; correct the base URL"
	}
	err := Classify(response.StatusCode, codes, cmp.Or(strings.TrimSpace(message), http.StatusText(response.StatusCode)))
	err.Message = fmt.Sprintf("HTTP %d: %s", response.StatusCode, err.Message)
	err.RetryAfter, err.Unbilled = retryAfter(response.Header), true
	switch should := response.Header.Get("X-Should-Retry"); {
	case should == "true" && err.Cause == llm.BadRequest:
		err.Cause = llm.Transient
	case should == "false" && (err.Cause == llm.Transient || err.Cause == llm.Throttled):
		err.Cause = llm.BadRequest
	}
	return err
}

// EventError returns the error that an event or a body reports after HTTP 200, or nil.
func EventError(event gjson.Result) error {
	reported := event.Get("error")
	if !reported.IsObject() && reported.Str == "" && event.Get("type").Str != "error" {
		return nil
	}
	message, codes := describe(event)
	return Classify(int(reported.Get("code").Int()), codes, message)
}

// describe finds the message and the codes in the many shapes that an error body takes.
func describe(body gjson.Result) (message, codes string) {
	if body.IsArray() {
		body = body.Get("0")
	}
	if inner := body.Get("error"); inner.IsObject() {
		body = inner
	}
	for _, path := range []string{"type", "code", "status", "param", "details.error_code"} {
		codes += body.Get(path).String() + " "
	}
	return cmp.Or(body.Get("message").Str, body.Get("error").Str, body.Get("detail").String(), body.Raw), codes
}

// Classify sorts an error by what the server said as well as by its status, which is 0 if there was none.
func Classify(status int, codes, message string) *llm.Error {
	said := strings.ToLower(codes + " " + message)
	err := &llm.Error{Cause: cause(status, said), Message: Excerpt(message)}
	if err.Cause == llm.BadRequest || err.Cause == llm.Overflow {
		err.Parameter = refusedParameter(said)
	}
	return err
}

func cause(status int, said string) llm.Cause {
	switch {
	case status == http.StatusPaymentRequired || mentions(said, "insufficient_quota", "billing_error", "spend_limit_reached",
		"spend_limit_exceeded", "credit_balance_exhausted", "organization_usage_limit_exceeded", "credit balance is too low",
		"reached your specified api usage limits", "reached your specified workspace api usage limits", "organization_on_hold"):
		return llm.NoCredit
	case status == http.StatusUnauthorized || mentions(said, "authentication_error", "invalid_api_key", "api key not valid", "valid api key"):
		return llm.BadKey
	case status == http.StatusTooManyRequests || status == statusOverloaded || status == http.StatusServiceUnavailable:
		return llm.Throttled
	case status == http.StatusRequestEntityTooLarge || mentions(said, "prompt is too long", "context_length_exceeded", "context length",
		"context window", "context limit", "exceed_context_size", "exceeds the maximum number of tokens"):
		return llm.Overflow
	case status < http.StatusInternalServerError && mentions(said, "moderation", "content_filter", "content_policy", "flagged"):
		return llm.Blocked
	case status == http.StatusForbidden:
		return llm.BadKey
	case status == http.StatusRequestTimeout || status == http.StatusConflict || status >= http.StatusInternalServerError:
		return llm.Transient
	case status != 0 || mentions(said, "invalid_request", "invalid_prompt", "not_found"):
		return llm.BadRequest
	case mentions(said, "rate_limit", "overloaded", "slow_down"):
		return llm.Throttled
	}
	return llm.Transient
}

func refusedParameter(said string) llm.Parameter {
	switch {
	case mentions(said, "temperature"):
		return llm.Temperature
	case mentions(said, "effort", "output_config", "does not support thinking", "'reasoning'"):
		return llm.Effort
	case mentions(said, "cache_control", "prompt_cache"):
		return llm.CacheMarks
	case mentions(said, "stream_options"):
		return llm.StreamUsage
	case mentions(said, "max_completion_tokens") && mentions(said, "instead"):
		return llm.MaxTokensName
	case mentions(said, "max_tokens", "max_completion_tokens", "max_output_tokens", "in the completion", "in the output", "output tokens"):
		return llm.MaxTokensValue
	}
	return ""
}

func mentions(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

func retryAfter(header http.Header) *time.Duration {
	const longest = 1000 * time.Hour
	read := func(name string, unit time.Duration) *time.Duration {
		if count, err := strconv.ParseFloat(header.Get(name), 64); err == nil && count >= 0 {
			return new(time.Duration(min(count*float64(unit), float64(longest))))
		}
		return nil
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return new(max(0, time.Until(date)))
	}
	return cmp.Or(read("Retry-After-Ms", time.Millisecond), read("Retry-After", time.Second))
}
