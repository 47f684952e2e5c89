package agent

import (
	"cmp"
	"strings"

	"github.com/baton/baton/bindings/internal/provider"
	"github.com/baton/baton/runtime/effect"
)

// Most bounds the first request of a call that another machine will perform, as that machine would if the
// largest request it had seen were the one given.
func (s *Service) Most(request effect.Request, entryBytes int64, largest effect.Usage) (most effect.Usage) {
	// These cover the description of one tool, and the instructions for a format.
	const toolBytes, instructionBytes = 1500, 2000
	call, tuned, _ := s.decode(request) // Resolve made the request, and found its models.
	input := entryBytes + int64(instructionBytes+provider.ToolPreamble+toolBytes*len(call.Tools))
	if tuned.Brief != nil {
		input += int64(toolBytes + len(request.Tuning))
	}
	if tuned.Pack != nil {
		input += int64(len(request.Tuning))
	}
	for _, field := range request.Fields {
		input += int64(len(field))
	}
	for _, name := range call.models() {
		model, _ := s.catalog.Lookup(name)
		if model.IsProgram() || len(call.Attach) > 0 {
			input = max(input, provider.UnknownInput)
		}
		if usage := provider.MaxUsage(model, largest, input, cmp.Or(call.MaxTokens, tuned.ReplyTokens, provider.DefaultMaxTokens)); usage.Cost >= most.Cost {
			most = usage
		}
	}
	return most
}

// Providers returns the names of the providers that may answer a request.
func Providers(request effect.Request) (names []string) {
	call, _ := decodeSpec(request.Fields) // Resolve made the request.
	for _, model := range call.models() {
		name, _, _ := strings.Cut(model, "/")
		names = append(names, name)
	}
	return names
}
