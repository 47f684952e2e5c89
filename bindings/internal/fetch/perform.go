package fetch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/bindings/internal/files"
	"github.com/baton/baton/bindings/internal/network"
	"github.com/baton/baton/bindings/internal/secrets"
	"github.com/baton/baton/runtime/effect"
)

const maxRedirects = 10

// changingHeaders differ from one response to the next, so with them no read-only result would ever be found unchanged.
var changingHeaders = []string{"date", "age"}

type result struct {
	Status     int               `json:"status"`
	StatusText string            `json:"statusText"`
	URL        string            `json:"url"`
	Headers    map[string]string `json:"headers"`
	// Body is nil if it is not text.
	Body *string `json:"body,omitempty"`
}

// perform returns nil for a request that is skipped.
func (c Config) perform(ctx context.Context, host effect.Host, request effect.Request) (any, error) {
	var wanted fields
	var limits tuning
	if err := errors.Join(request.Fields.Decode(&wanted), json.Unmarshal(request.Tuning, &limits)); err != nil {
		return nil, err
	}
	if wanted.Offline {
		host.Notice(fmt.Sprintf("%s: skipped %s, which is not marked readOnly", map[bool]string{false: "offline", true: "dry run"}[c.DryRun], wanted))
		return json.RawMessage("null"), nil
	}
	outgoing, err := c.build(ctx, wanted)
	if err != nil {
		return nil, fmt.Errorf("fetch: %w", err)
	}
	// A request that cannot connect has changed nothing, so the journal hears of a write only once it has.
	beginWrite := sync.OnceValue(func() error {
		if wanted.ReadOnly {
			return nil
		}
		host.Unchecked()
		return host.BeginWrite(ctx, false)
	})
	// With a connection of its own, a request is never sent again by net/http after a kept one is found closed.
	transport := c.Guard.Transport()
	dial := transport.DialContext
	transport.DisableKeepAlives, transport.ForceAttemptHTTP2 = true, false
	transport.DialContext = func(ctx context.Context, protocol, address string) (net.Conn, error) {
		connection, err := dial(ctx, protocol, address)
		if err != nil {
			return nil, err
		}
		if err := beginWrite(); err != nil {
			return nil, errors.Join(err, connection.Close())
		}
		return connection, nil
	}
	client := http.Client{Transport: transport, Timeout: time.Duration(limits.Timeout), CheckRedirect: c.redirectPolicy(wanted)}
	response, err := client.Do(outgoing)
	if err != nil {
		return nil, explain(ctx, err, wanted, limits)
	}
	defer func() { _ = response.Body.Close() }()
	outcome, err := read(response)
	if err != nil {
		return nil, explain(ctx, err, wanted, limits)
	}
	if outcome.Status >= http.StatusBadRequest && !request.Repeat {
		host.Unsuccessful()
	}
	return outcome, nil
}

func (c Config) build(ctx context.Context, wanted fields) (*http.Request, error) {
	address, err := c.Secrets.Listed.Fill(wanted.URL, func(value string, part int) string {
		_, afterScheme, _ := strings.Cut(wanted.URL[:part].String(), "://")
		rest, _, _ := strings.Cut(wanted.URL[part:].String(), "/")
		switch inHost := !strings.Contains(afterScheme, "/"); {
		case part == 0:
			return value
		case strings.Contains(wanted.URL[:part].String(), "?"), inHost && strings.Contains(rest, "@"):
			return secrets.EscapeComponent(value)
		}
		return secrets.EscapePath(value)
	})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, wanted.Method, strings.TrimSpace(address), strings.NewReader(wanted.Body))
	if err != nil || request.URL.Host == "" || request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return nil, fmt.Errorf("%s is not a valid http or https URL", wanted.URL)
	}
	request.URL.RawQuery = escapeQuery(request.URL.RawQuery)
	request.Header.Set("User-Agent", "baton")
	request.Header.Set("Accept", "*/*")
	for name, template := range wanted.Headers {
		value, err := c.Secrets.Listed.Fill(template, nil)
		if err != nil {
			return nil, err
		}
		request.Header.Set(name, value)
	}
	// net/http decompresses a response only if this header is its own.
	request.Header.Del("Accept-Encoding")
	return request, nil
}

// escapeQuery escapes what a browser does. net/url would send spaces and other letters than ASCII as they are.
func escapeQuery(query string) string {
	var escaped strings.Builder
	for _, b := range []byte(query) {
		if b <= ' ' || b > '~' || strings.IndexByte(`"<>'`, b) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}

// redirectPolicy keeps secrets from any origin but the one that the script named.
func (c Config) redirectPolicy(wanted fields) func(*http.Request, []*http.Request) error {
	return func(next *http.Request, earlier []*http.Request) error {
		switch {
		case wanted.Redirect == "manual":
			return http.ErrUseLastResponse
		case wanted.Redirect == "error":
			return errors.New("the server redirects, and redirect is 'error'")
		case len(earlier) > maxRedirects:
			return fmt.Errorf("the server redirects more than %d times", maxRedirects)
		}
		next.Header.Del("Referer")
		elsewhere := func(r *http.Request) bool {
			return r.URL.Scheme != next.URL.Scheme || !strings.EqualFold(r.URL.Host, next.URL.Host)
		}
		if !slices.ContainsFunc(earlier, elsewhere) {
			return nil
		}
		next.Header.Del("Authorization")
		for name, value := range wanted.Headers {
			if value.HasSecret() {
				next.Header.Del(name)
			}
		}
		if c.Secrets.Holds([]byte(next.URL.String())) {
			return fmt.Errorf("the server redirects to %s with a secret in the URL; if you trust that host, fetch from it directly", next.URL.Host)
		}
		return nil
	}
}

func read(response *http.Response) (result, error) {
	_, statusText, _ := strings.Cut(response.Status, " ")
	outcome := result{Status: response.StatusCode, StatusText: statusText, URL: response.Request.URL.Redacted(), Headers: map[string]string{}}
	for name, values := range response.Header {
		if name = strings.ToLower(name); !slices.Contains(changingHeaders, name) {
			outcome.Headers[name] = strings.Join(values, ", ")
		}
	}
	body, err := network.ReadBody(response)
	if err != nil || files.IsBinary(body) {
		return outcome, err
	}
	body, err = network.ToUTF8(body, response.Header.Get("Content-Type"))
	outcome.Body = new(strings.TrimPrefix(string(body), "\uFEFF"))
	return outcome, err
}

func explain(ctx context.Context, err error, wanted fields, limits tuning) error {
	if _, stops := errors.AsType[*effect.Stop](err); stops || ctx.Err() != nil {
		return err
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return effect.Failf(effect.KindTimeout, "fetch: %s had no whole response after %s: raise its timeout option if it needs longer", wanted, limits.Timeout)
	}
	if refused, ok := errors.AsType[*network.PrivateHostError](err); ok {
		return fmt.Errorf("fetch: %w", refused)
	}
	if located, ok := errors.AsType[*url.Error](err); ok {
		err = located.Err // The URL in its text holds the secrets' values.
	}
	if _, ok := errors.AsType[*net.OpError](err); ok {
		return effect.Failf(effect.KindUnavailable, "fetch: %s: %v", wanted, err)
	}
	return fmt.Errorf("fetch: %s: %w", wanted, err)
}
