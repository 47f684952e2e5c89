package bindings

import (
	"github.com/baton/baton/bindings/internal/agent"
	"github.com/baton/baton/runtime/effect"
)

// ReadAnswer returns what an agent's request resolves to if the model's last reply is the text. The error
// says how the text breaks the request's schema or contract. It is for handlers that script answers.
func ReadAnswer(request effect.Request, text string) (any, error) {
	return agent.ReadAnswer(request, text)
}
