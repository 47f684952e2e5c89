package cache

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/baton/baton/bindings/internal/network"
	"github.com/baton/baton/runtime/effect"
)

// A refusal is a reply whose status is no success.
type refusal struct {
	status int
	body   []byte
}

func (r *refusal) Error() string { return fmt.Sprint(r.status, " ", http.StatusText(r.status)) }

func (r *refusal) isDenial() bool {
	return r.status == http.StatusUnauthorized || r.status == http.StatusForbidden
}

// send returns the body of the reply, which is not nil, or an error that does not quote the URL.
func send(ctx context.Context, client *http.Client, method string, address *url.URL, body []byte, sign func(*http.Request, []byte) error) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if request.Header.Set("User-Agent", "baton"); body != nil {
		request.Header.Set("Content-Type", "application/octet-stream")
	}
	if err := sign(request, body); err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, effect.MaxCacheEntry))
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, &refusal{response.StatusCode, reply}
	}
	return reply, err
}

// A server is any that takes GET and PUT. A user and password in its URL are sent by basic authentication.
type server struct {
	base   *url.URL
	token  string
	client *http.Client
}

func openHTTP(address *url.URL, config Config) *server {
	return &server{address, config.getenv(TokenName), network.Client(config.Env)}
}

func (s *server) String() string {
	return (&url.URL{Scheme: s.base.Scheme, Host: s.base.Host, Path: s.base.Path}).String()
}

func (s *server) do(ctx context.Context, method, key string, body []byte) ([]byte, error) {
	reply, err := send(ctx, s.client, method, s.base.JoinPath(entriesDir, key), body, func(request *http.Request, _ []byte) error {
		if s.token != "" {
			request.Header.Set("Authorization", "Bearer "+s.token)
		}
		return nil
	})
	refused, ok := errors.AsType[*refusal](err)
	switch {
	case err == nil:
		return reply, nil
	case ok && refused.status == http.StatusNotFound && method == http.MethodGet:
		return nil, nil
	case ok && method == http.MethodPut && (refused.isDenial() || refused.status == http.StatusMethodNotAllowed):
		err = fmt.Errorf("%w; check %s, or use --cache-read-only", err, TokenName)
	case ok && refused.isDenial():
		err = fmt.Errorf("%w; check %s, or the user and password in the URL", err, TokenName)
	}
	return nil, fmt.Errorf("%s: %w", s, err)
}

func (s *server) Get(ctx context.Context, key string) ([]byte, error) {
	return s.do(ctx, http.MethodGet, key, nil)
}

func (s *server) Put(ctx context.Context, key string, entry []byte) error {
	_, err := s.do(ctx, http.MethodPut, key, entry)
	return err
}

func (s *server) List(context.Context) ([]Entry, error) {
	return nil, fmt.Errorf("%s cannot be listed over HTTP; run this on the server, with --cache and the folder that it serves", s)
}

func (s *server) Delete(ctx context.Context, entry Entry) error {
	_, err := s.do(ctx, http.MethodDelete, entry.Name, nil)
	return err
}
