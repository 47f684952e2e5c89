package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/runtime/effect"
)

// resultText gives a result's content, then its structured content unless that only repeats the text.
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
	if value := result.StructuredContent; value != nil && !repeats(value, parts) {
		structured, _ := effect.JSON(value) // It was decoded from JSON.
		parts = append(parts, string(structured))
	}
	return cmp.Or(strings.Join(parts, "\n"), "(no output)")
}

// repeats reports whether a part spells the value, or its only member, which is how SDKs wrap what is not an object.
func repeats(value any, parts []string) bool {
	member := value
	if object, _ := value.(map[string]any); len(object) == 1 {
		for _, only := range object {
			member = only
		}
	}
	for _, part := range parts {
		var spelled any
		if json.Unmarshal([]byte(part), &spelled) == nil && (reflect.DeepEqual(spelled, value) || reflect.DeepEqual(spelled, member)) || member == part {
			return true
		}
	}
	return false
}
