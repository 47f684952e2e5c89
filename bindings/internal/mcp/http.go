package mcp

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/bindings/internal/network"
)

// An httpLink reaches a server over streamable HTTP, and adds the configured headers to its requests.
type httpLink struct {
	sdk.StreamableClientTransport
	origin     *url.URL
	headers    map[string]string
	transport  *http.Transport
	lastStatus atomic.Int32
}

func newHTTPLink(server Server, env []string) (link, error) {
	origin, err := url.Parse(server.URL)
	if err != nil {
		return nil, errors.New("its url is not valid")
	}
	l := &httpLink{origin: origin, transport: network.Client(env).Transport.(*http.Transport).Clone()}
	if l.headers, err = expand(server.Headers, env); err != nil {
		return nil, err
	}
	l.Endpoint, l.HTTPClient, l.DisableStandaloneSSE = server.URL, &http.Client{Transport: l}, true
	return l, nil
}

// undeliveredKey marks an *atomic.Bool in a call's context. It is set if the server cannot have begun the call.
type undeliveredKey struct{}

// RoundTrip keeps the headers, which often hold a token, from any other server that a redirect names.
func (l *httpLink) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme == l.origin.Scheme && request.URL.Host == l.origin.Host {
		request = request.Clone(request.Context())
		for name, value := range l.headers {
			request.Header.Set(name, value)
		}
	}
	response, err := l.transport.RoundTrip(request)
	if err == nil {
		l.lastStatus.Store(int32(response.StatusCode))
		response.Body = markingNumbers(response.Body, response.Header.Get("Content-Type"))
	}
	if undelivered, ok := request.Context().Value(undeliveredKey{}).(*atomic.Bool); ok && request.Method == http.MethodPost {
		failed, _ := errors.AsType[*net.OpError](err)
		undelivered.Store(failed != nil && failed.Op == "dial" || err == nil && response.StatusCode/100 == 4)
	}
	return response, err
}

func (l *httpLink) explain(err error) error {
	if status := l.lastStatus.Load(); status == http.StatusUnauthorized || status == http.StatusForbidden {
		return fmt.Errorf("it refused access (HTTP %d): check its headers in baton.toml", status)
	}
	return err
}

func (l *httpLink) close() { l.transport.CloseIdleConnections() }
