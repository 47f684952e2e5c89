package mcp

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/runtime/effect"
)

// A FileFunc takes binary content from a result, whose name may be empty, and returns the text for its place.
type FileFunc func(name string, content []byte) string

// resultText gives a result's content, then its structured content unless that only repeats it.
func resultText(result *sdk.CallToolResult, file FileFunc) string {
	var parts []string
	var files [][]byte
	for _, content := range result.Content {
		part := "[content other than text was left out]"
		var name string
		var binary []byte
		switch content := content.(type) {
		case *sdk.TextContent:
			part = content.Text
		case *sdk.ImageContent:
			binary = content.Data
		case *sdk.ResourceLink:
			part = fmt.Sprintf("[%s](%s)", content.Name, content.URI)
		case *sdk.EmbeddedResource:
			if content.Resource != nil {
				part, name, binary = cmp.Or(content.Resource.Text, part), content.Resource.URI, content.Resource.Blob
			}
		}
		if len(binary) > 0 {
			if files = append(files, binary); file != nil {
				part = file(name, binary)
			}
		}
		parts = append(parts, part)
	}
	structured, _ := effect.JSON(withExactNumbers(result.StructuredContent)) // It was decoded from JSON.
	if result.StructuredContent != nil && !repeats(structured, parts) {
		// Servers repeat a file there in base64, which a model cannot read but would be charged for.
		for _, binary := range files {
			structured = bytes.ReplaceAll(structured, []byte(`"`+base64.StdEncoding.EncodeToString(binary)+`"`), []byte(`"(the file above)"`))
		}
		parts = append(parts, string(structured))
	}
	return cmp.Or(strings.Join(parts, "\n"), "(no output)")
}

// repeats reports whether a part spells the value, or its only member, which is how SDKs wrap what is not an object.
func repeats(structured []byte, parts []string) bool {
	// A text in which a long number has been rounded is no stand-in for it.
	spelt := map[string]bool{}
	for _, number := range longNumber().FindAllString(strings.Join(parts, " "), -1) {
		spelt[number] = true
	}
	if slices.ContainsFunc(longNumber().FindAll(structured, -1), func(number []byte) bool { return !spelt[string(number)] }) {
		return false
	}
	var value any
	_ = json.Unmarshal(structured, &value) // It has just been encoded.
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
