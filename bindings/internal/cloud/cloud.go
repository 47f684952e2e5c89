// Package cloud finds the address and the credentials for a model on Bedrock, Vertex or Azure, from the
// variables that each cloud's own tools use. Each cloud's own library finds and renews the credentials.
package cloud

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/baton/baton/bindings/internal/backend/anthropic"
	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/internal/process"
)

// A Route is a way to one model.
type Route struct {
	API, BaseURL, ID string
	// Version is that of Anthropic's API.
	Version string
	// Sign adds the credentials to a request. Its error is an [*llm.Error].
	Sign func(request *http.Request, body []byte) error
	// KeyHint says what to do if they are refused.
	KeyHint string
	// Regional says that its host does not exist in every region.
	Regional bool
	// Notice, if any, says how the route differs from what the model's name promises.
	Notice string
	// Otherwise, if any, is what a person can try if the route does not serve the model.
	Otherwise string
}

// settings are what a route is found from. The libraries read only the process's own variables, so those
// that may come from .env are handed to them.
type settings struct {
	models.Model
	env    []string
	client *http.Client
}

var routes = map[string]func(context.Context, settings) ([]Route, error){"bedrock": bedrock, "vertex": vertex, "azure": azure}

// Find returns the routes that may lead to a model of a cloud, the likeliest first. The error says which setting is missing.
func Find(ctx context.Context, model models.Model, env []string, client *http.Client) ([]Route, error) {
	found, err := routes[model.Name](ctx, settings{model, env, client})
	for i := range found {
		found[i].Version = cmp.Or(found[i].Version, anthropic.First)
	}
	return found, err
}

// first returns the first of the variables that is set.
func (s settings) first(names ...string) string {
	for _, name := range names {
		if value, _ := process.Getenv(s.env, name); strings.TrimSpace(value) != "" {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func (s settings) isClaude() bool { return strings.Contains(strings.ToLower(s.ID), "claude") }

// root takes the API's part off an address, which people give with or without it.
func root(address string) string {
	for _, suffix := range []string{"/", "/v1", "/openai", "/anthropic"} {
		address = strings.TrimSuffix(address, suffix)
	}
	return address
}

func withHeader(name, value string) func(*http.Request, []byte) error {
	return func(request *http.Request, _ []byte) error {
		request.Header.Set(name, value)
		return nil
	}
}

func withToken(token func(context.Context) (string, error)) func(*http.Request, []byte) error {
	return func(request *http.Request, _ []byte) error {
		value, err := token(request.Context())
		if err != nil {
			return credentialError(err)
		}
		request.Header.Set("Authorization", "Bearer "+value)
		return nil
	}
}
