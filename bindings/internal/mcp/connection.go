package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/runtime/effect"
)

// startTimeout leaves room for a launcher such as npx to install the server.
const startTimeout = 2 * time.Minute

// A connection is one server in use. Its other fields are set when ready closes.
type connection struct {
	name  string
	ready chan struct{}

	err     error
	open    context.Context //nolint:containedctx // It is the lifetime of the pool, which outlasts any one call.
	link    link
	session *sdk.ClientSession
	tools   []Tool
}

// A link carries the protocol to a server.
type link interface {
	sdk.Transport
	// explain adds to an error what the link knows about its cause.
	explain(error) error
	close()
}

func newConnection(name string) *connection {
	return &connection{name: name, ready: make(chan struct{})}
}

// serve connects, and disconnects when open ends.
func (c *connection) serve(open context.Context, server Server, dir string, env []string) {
	c.open = open
	if server.URL != "" {
		c.link, c.err = newHTTPLink(server, env)
	} else {
		c.link, c.err = startChild(open, server, dir, env)
	}
	if c.err != nil {
		close(c.ready)
		return
	}
	defer c.link.close()
	if err := c.handshake(open); err != nil {
		c.err = c.link.explain(err)
	}
	close(c.ready)
	if c.err == nil {
		<-open.Done()
	}
	if c.session != nil {
		_ = c.session.Close()
	}
}

func (c *connection) handshake(open context.Context) (err error) {
	ctx, cancel := context.WithTimeout(open, startTimeout)
	defer cancel()
	client := sdk.NewClient(&sdk.Implementation{Name: "baton", Version: "1"}, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	if c.session, err = client.Connect(ctx, c.link, nil); err == nil {
		err = c.listTools(ctx)
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("it did not answer within %s", startTimeout)
	}
	return err
}

func (c *connection) listTools(ctx context.Context) error {
	for listed, err := range c.session.Tools(ctx, nil) {
		if err != nil {
			return err
		}
		schema, _ := listed.InputSchema.(map[string]any)
		if schema == nil {
			schema = map[string]any{}
		}
		// Model APIs want an object with properties, and some refuse $schema.
		delete(schema, "$schema")
		if schema["type"] = "object"; schema["properties"] == nil {
			schema["properties"] = map[string]any{}
		}
		tool := Tool{Name: listed.Name, Description: listed.Description, connection: c}
		tool.ReadOnly = listed.Annotations != nil && listed.Annotations.ReadOnlyHint
		if tool.Schema, err = effect.JSON(schema); err != nil {
			return err
		}
		c.tools = append(c.tools, tool)
	}
	slices.SortFunc(c.tools, func(a, b Tool) int { return strings.Compare(a.Name, b.Name) })
	return nil
}
