package provider

import (
	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

// checkEnding judges the endings that cannot be taken at their word, by what is known of the server.
// The error is for a reply to ask for again.
func (m *Model) checkEnding(host effect.Host, request llm.Request, response *llm.Response) error {
	var state modelState
	m.update(func(s *modelState) {
		state = *s
		s.statedEnding, s.itemised = s.statedEnding || response.Ending != llm.Unstated, s.itemised || response.Usage.Itemised
	})
	finished, usage := response.Ending == llm.Finished, response.Usage
	switch {
	case response.Ending == llm.Unstated && (state.statedEnding || state.server.StatesEnding || m.hosted()):
		return &llm.Error{Cause: llm.Transient, Message: "the reply ended without a finish reason, so it may not be whole"}

	case response.Ending == llm.Unstated:
		host.Notice(m.name + " gives no finish reason, so a reply that it cuts off cannot be told from a whole one")

	case finished && state.server.InventsEnding && state.apiName == models.Chat && !usage.Itemised && !request.Without[llm.Streaming]:
		// Behind this gateway may be a server that never itemises. Only a reply in one piece can tell then.
		if !state.itemised {
			m.update(func(s *modelState) { s.without = with(s.without, llm.Streaming) })
			host.Notice(m.name + " is behind a gateway that hides broken streams, so its replies are not streamed; for long ones, raise stallMs")
		}
		return &llm.Error{Cause: llm.Transient, Message: "the gateway ended the reply itself, so it may not be whole"}

	// Ollama's Responses API calls a reply completed at the output limit too.
	case finished && state.apiName == models.Responses && !m.hosted() && usage.Output == request.MaxTokens && 2*EstimateTokens(response.Text) >= usage.Output:
		response.Ending = llm.Truncated
	}
	return nil
}
