// Package wire holds what the HTTP back ends share: the transport, reading a stream, and what servers mean
// by their endings and refusals.
//
// The back ends build and read the JSON themselves, which keeps the fields that an SDK does not know.
// The module in bindings/oracle checks them against the makers' SDKs.
package wire

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"

	"github.com/baton/baton/bindings/llm"
)

// An Endpoint is a server, and all that a request to it needs besides its body.
type Endpoint struct {
	// Base is the URL that an API's path is added to. Its query is kept.
	Base *url.URL
	// Header holds the key and the user's headers, which beat an API's own.
	Header http.Header
	// Sign, if set, adds credentials that expire or that depend on the body.
	Sign   func(request *http.Request, body []byte) error
	Client *http.Client
}

func (e Endpoint) do(ctx context.Context, method, path string, header http.Header, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, e.Base.JoinPath(path).String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	public := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}, "User-Agent": {"baton"}}
	maps.Copy(public, header)
	request.Header = maps.Clone(public)
	maps.Copy(request.Header, e.Header)
	if e.Sign != nil {
		if err := e.Sign(request, body); err != nil {
			return nil, err
		}
	}
	trace(request, public)
	response, err := e.Client.Do(request)
	if err != nil {
		// The wrapper quotes the URL, whose query may hold a key.
		return nil, connectionError(errors.Unwrap(err))
	}
	return response, nil
}

// Post sends a request to a path, and has reader build the reply.
func (e Endpoint) Post(ctx context.Context, path string, header http.Header, body []byte, reader Reader, alive func()) (llm.Response, error) {
	response, err := e.do(ctx, http.MethodPost, path, header, body)
	if err != nil {
		return llm.Response{}, err
	}
	defer func() { _ = response.Body.Close() }()
	server := response.Header.Get("Server")
	if response.Header.Get("X-Litellm-Call-Id") != "" {
		server = "litellm"
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return llm.Response{Server: server}, statusError(response)
	}
	err = readEvents(asEvents(response), watchBeginning(ctx, reader), alive)
	reply, endingErr := reader.Response(&CallIDs{request: body})
	reply.Server = server + " " + reply.Server
	for _, name := range tierHeaders {
		reply.Usage.Tier = cmp.Or(reply.Usage.Tier, response.Header.Get(name))
	}
	if err == nil {
		err = endingErr
	}
	return reply, err
}

// Ask returns the body at a path, or nil if the server does not give one. A question, if any, is posted.
func (e Endpoint) Ask(ctx context.Context, path string, question []byte) []byte {
	method := http.MethodGet
	if question != nil {
		method = http.MethodPost
	}
	response, err := e.do(ctx, method, path, nil, question)
	if err != nil {
		return nil
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxReply))
	if err != nil || response.StatusCode != http.StatusOK {
		return nil
	}
	return body
}
