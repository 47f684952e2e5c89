package wire

import "github.com/baton/baton/bindings/llm"

// The sizes of the shortest prefixes that are cached: 512 tokens for the latest Claude models, and 1,024 for OpenAI's.
const (
	ClaudeCacheable = 2048
	OpenAICacheable = 4096
)

// ToolSize returns the bytes that describe some tools.
func ToolSize(tools []llm.Tool) (size int) {
	for _, tool := range tools {
		size += len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	return size
}
