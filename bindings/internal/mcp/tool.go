package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/runtime/effect"
)

const callTimeout = 10 * time.Minute

// A Tool is one function of a server.
type Tool struct {
	Name        string
	Description string
	Schema      json.RawMessage
	// ReadOnly is the server's word that the tool changes nothing.
	ReadOnly bool

	connection *connection
}

// Call returns the tool's answer as text. An answer that the server marks as an error is returned as one.
func (t Tool) Call(ctx context.Context, input json.RawMessage) (string, error) {
	c := t.connection
	limited, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	defer context.AfterFunc(c.open, cancel)()
	result, err := c.session.CallTool(limited, &sdk.CallToolParams{Name: t.Name, Arguments: input})
	switch {
	case err == nil && result.IsError:
		return "", errors.New(resultText(result))
	case err == nil:
		return resultText(result), nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	case errors.Is(limited.Err(), context.DeadlineExceeded):
		return "", fmt.Errorf("MCP server %q did not answer within %s", c.name, callTimeout)
	}
	return "", fmt.Errorf("MCP server %q: %w", c.name, c.link.explain(err))
}

func resultText(result *sdk.CallToolResult) string {
	var parts []string
	for _, content := range result.Content {
		part := "[content other than text was left out]"
		switch content := content.(type) {
		case *sdk.TextContent:
			part = content.Text
		case *sdk.ResourceLink:
			part = fmt.Sprintf("[%s](%s)", content.Name, content.URI)
		case *sdk.EmbeddedResource:
			if content.Resource != nil && content.Resource.Text != "" {
				part = content.Resource.Text
			}
		}
		parts = append(parts, part)
	}
	if len(parts) > 0 {
		return strings.Join(parts, "\n")
	}
	if structured, err := effect.JSON(result.StructuredContent); err == nil && result.StructuredContent != nil {
		return string(structured)
	}
	return "(no output)"
}
