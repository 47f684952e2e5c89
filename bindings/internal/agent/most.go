package agent

import (
	"cmp"
	"context"

	"github.com/baton/baton/runtime/effect"
)

// Most bounds the first request of a call that another machine will perform, as that machine would if the
// largest request it had seen were the one given.
func (s *Service) Most(request effect.Request, largest effect.Usage) effect.Usage {
	// These cover the description of one tool, and the instructions for a format.
	const toolBytes, instructionBytes = 1500, 2000
	call, _, _ := decode(request)            // Resolve made the request,
	model, _ := s.catalog.Lookup(call.Model) // and found its model.
	there := &server{model: model}
	there.measured, there.markMeasured = context.WithCancel(context.Background())
	defer there.markMeasured()
	if largest.Tokens() > 0 {
		there.learn(largest)
	}
	input := int64(instructionBytes + toolPreamble + toolBytes*len(call.Tools))
	for _, field := range request.Fields {
		input += int64(len(field))
	}
	if model.IsProgram() {
		input = unknownInput
	}
	return there.most(input, cmp.Or(call.MaxTokens, defaultMaxTokens))
}
