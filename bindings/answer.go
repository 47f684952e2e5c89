package bindings

import (
	"context"

	"github.com/baton/baton/bindings/internal/agent"
	"github.com/baton/baton/runtime/effect"
)

// ReadAnswer returns what an agent's request resolves to if the model's last reply is the text. The error
// says how the text breaks the request's schema or contract. It is for handlers that script answers.
func ReadAnswer(request effect.Request, text string) (any, error) {
	return agent.ReadAnswer(request, text)
}

// A Part is the value of an agent's request that is [effect.Request.Followable]: it holds the answer, or the
// calls of the script's tools that come before one.
type Part = agent.Part

// A FunctionCall asks the script to run one of its tools.
type FunctionCall = agent.FunctionCall

// Give performs an agent's request with a scripted outcome in place of its model's. A session remembers it.
func (s *Standard) Give(ctx context.Context, host effect.Host, request effect.Request, outcome Part) (any, error) {
	return s.agents.Give(ctx, host, request, outcome)
}
