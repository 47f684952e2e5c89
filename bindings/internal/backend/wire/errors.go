package wire

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/net/html"

	"github.com/baton/baton/bindings/llm"
)

func connectionError(err error) *llm.Error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return &llm.Error{Unbilled: true, Parameter: llm.Route, Message: err.Error() + "; if a proxy signs for this server, name its certificate in SSL_CERT_FILE"}
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return &llm.Error{Unbilled: true, Parameter: llm.Route, Message: err.Error()}
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok && (failed.Op == "dial" || failed.Op == "proxyconnect") {
		lookup, _ := errors.AsType[*net.DNSError](err)
		return &llm.Error{
			Cause: llm.Transient, Unbilled: true, Parameter: llm.Route, NoSuchHost: failed.Op == "dial" && lookup != nil && lookup.IsNotFound,
			Message: "cannot connect (" + failed.Error() + "); check that the server is up and its base URL is right",
		}
	}
	return &llm.Error{Cause: llm.Transient, Message: "the connection failed: " + err.Error()}
}

func statusError(response *http.Response) *llm.Error {
	const longestBody = 1 << 20
	read, _ := io.ReadAll(io.LimitReader(response.Body, longestBody)) // The status alone is enough to go on.
	// Some servers frame even an error as an event.
	body := strings.TrimPrefix(strings.TrimSpace(string(read)), "data:")
	message, codes := pageText(body), ""
	isPage := message != body
	if gjson.Valid(body) {
		message, codes = describe(gjson.Parse(body))
	}
	if target := response.Header.Get("Location"); target != "" {
		message = "the server redirects to " + target + "; correct the base URL"
	}
	err := Classify(response.StatusCode, codes+response.Header.Get("X-Amzn-Errortype"), cmp.Or(strings.TrimSpace(message), http.StatusText(response.StatusCode)))
	err.Message = fmt.Sprintf("HTTP %d: %s", response.StatusCode, err.Message)
	err.RetryAfter = longer(retryAfter(response.Header), err.RetryAfter)
	if limit := count(cmp.Or(response.Header.Get("X-Ratelimit-Limit-Tokens-Minute"), response.Header.Get("X-Ratelimit-Limit-Tokens"))); err.Cause == llm.Throttled {
		err.OutputLimit = cmp.Or(err.OutputLimit, limit/2)
	}
	if response.StatusCode == http.StatusMethodNotAllowed || response.Header.Get("Location") != "" {
		err.Parameter = llm.Route
	}
	switch should := response.Header.Get("X-Should-Retry"); {
	case isPage && response.StatusCode == http.StatusForbidden:
		err.Cause, err.Hint = llm.Misconfigured, "a proxy or firewall sent this page in place of the API's answer; check the base URL and the proxy's rules"
	case should == "true" && err.Cause == llm.BadRequest:
		err.Cause = llm.Transient
	case should == "false" && err.Unbilled && (err.Cause == llm.Transient || err.Cause == llm.Throttled):
		err.Cause = llm.BadRequest
	}
	return err
}

// EventError returns the error that an event or a body reports after HTTP 200, or nil.
func EventError(event gjson.Result) error {
	reported := event.Get("error")
	isError := reported.IsObject() && reported.Raw != "{}" || reported.Str != "" || event.Get("type").Str == "error" || event.Get("object").Str == "error"
	// MiniMax answers every request with 200.
	isError = isError || event.Get("base_resp.status_code").Int() != 0
	if !isError {
		return nil
	}
	message, codes := describe(event)
	status := cmp.Or(reported.Get("status_code").Int(), reported.Get("code").Int(), event.Get("code").Int())
	if status < http.StatusBadRequest || status > 599 {
		status = 0
	}
	err := Classify(int(status), codes, message)
	err.Unbilled = false
	return err
}

// describe finds the message and the codes in the many shapes that an error body takes. A gateway's own
// message comes first, and then that of the server behind it.
func describe(body gjson.Result) (message, codes string) {
	for _, path := range []string{"0", "error", "errors.0", "base_resp"} {
		if inner := body.Get(path); inner.IsObject() {
			body = inner
		}
	}
	for _, path := range []string{"type", "code", "status", "param", "details.error_code", "innererror.code", "details.#.reason", "details.#.violations.#.quotaId"} {
		codes += body.Get(path).String() + " "
	}
	for _, delay := range body.Get("details.#.retryDelay").Array() {
		codes += "retryDelay=" + delay.Str + " "
	}
	message = cmp.Or(body.Get("message").String(), body.Get("Message").Str, body.Get("error").Str, body.Get("detail").String(), body.Get("status_msg").Str, body.Raw)
	if behind := body.Get("metadata.raw").String(); behind != "" {
		if gjson.Valid(behind) && gjson.Parse(behind).Type == gjson.JSON {
			var more string
			behind, more = describe(gjson.Parse(behind))
			codes += more
		}
		message += ": " + pageText(behind)
	}
	return message, codes
}

// pageText returns the words of an HTML page, and any other text as it is.
func pageText(body string) string {
	if !strings.HasPrefix(strings.TrimSpace(body), "<") {
		return body
	}
	var words []string
	hidden := false
	for tokens := html.NewTokenizer(strings.NewReader(body)); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		if token.Type == html.TextToken && !hidden {
			words = append(words, strings.Fields(token.Data)...)
		}
		hidden = token.Type == html.StartTagToken && (token.Data == "style" || token.Data == "script" || token.Data == "noscript")
	}
	return strings.Join(words, " ")
}

// longer returns the longer of two waits, or nil if that is none. A server that asks for no wait has rounded one down.
func longer(a, b *time.Duration) *time.Duration {
	if wait := max(*cmp.Or(a, new(time.Duration)), *cmp.Or(b, new(time.Duration))); wait > 0 {
		return &wait
	}
	return nil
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
	// Where both are given, the seconds are the milliseconds rounded up.
	exact := longer(read("Retry-After-Ms", time.Millisecond), read("X-Ms-Retry-After-Ms", time.Millisecond))
	return cmp.Or(exact, read("Retry-After", time.Second))
}
