package mcp

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/runtime/effect"
)

const (
	mostPages = 1000
	// mostIdlePages is how many pages in a row may bring no new tool. Some servers ignore the cursor, and give a new one each time.
	mostIdlePages = 5
)

// listTools returns each of the server's tools once, by name. The SDK's own loop would follow a repeated cursor for ever.
func (c *connection) listTools(ctx context.Context) ([]Tool, error) {
	found, followed := map[string]Tool{}, map[string]bool{}
	for cursor, idle := "", 0; !followed[cursor] && idle < mostIdlePages; {
		if len(followed) == mostPages {
			return nil, fmt.Errorf("its list of tools has no end after %d pages", mostPages)
		}
		followed[cursor] = true
		page, err := c.session.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
		if err != nil {
			return nil, err
		}
		idle++
		for _, listed := range page.Tools {
			if _, known := found[listed.Name]; known {
				continue
			}
			idle = 0
			if found[listed.Name], err = c.newTool(listed); err != nil {
				return nil, err
			}
		}
		// The last page has no cursor, like the request for the first.
		cursor = page.NextCursor
	}
	return slices.SortedFunc(maps.Values(found), func(a, b Tool) int { return strings.Compare(a.Name, b.Name) }), nil
}

func (c *connection) newTool(listed *sdk.Tool) (tool Tool, err error) {
	schema, _ := listed.InputSchema.(map[string]any)
	if schema == nil {
		schema = map[string]any{}
	}
	// Model APIs want an object with properties, and some refuse $schema.
	delete(schema, "$schema")
	schema["type"] = "object"
	if schema["properties"] == nil {
		schema["properties"] = map[string]any{}
	}
	tool = Tool{Name: listed.Name, Description: listed.Description, server: c.name}
	if hints := listed.Annotations; hints != nil {
		tool.ReadOnly = hints.ReadOnlyHint
		tool.idempotent = hints.IdempotentHint
	}
	tool.Schema, err = effect.JSON(withExactNumbers(schema))
	return tool, err
}
