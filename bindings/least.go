package bindings

import (
	"context"

	"github.com/baton/baton/bindings/internal/agent"
	"github.com/baton/baton/runtime/effect"
)

// WithLeast returns a context for performing an agent's request in a dry run. report gets the least that the call could use.
func WithLeast(ctx context.Context, report func(effect.Usage)) context.Context {
	return agent.WithLeast(ctx, report)
}
