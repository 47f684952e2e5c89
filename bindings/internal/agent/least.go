package agent

import (
	"context"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/provider"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

type leastKey struct{}

// WithLeast returns a context under which a call of a dry run also reports the least that it could use: with a reply as
// short as its stand-in, and with what it shares read from the provider's cache.
func WithLeast(ctx context.Context, report func(effect.Usage)) context.Context {
	return context.WithValue(ctx, leastKey{}, report)
}

// reportLeast takes the call's usual estimate.
func (c *conversation) reportLeast(ctx context.Context, estimate effect.Usage, answer any) {
	report, wanted := ctx.Value(leastKey{}).(func(effect.Usage))
	if !wanted {
		return
	}
	model, _ := c.service.catalog.Lookup(c.Model) // The estimate has found it, or else there is no model and no price.
	if c.batch && !model.NoBatches {
		model.Price = model.Price.InBatch()
	}
	if c.format.pack != nil {
		answer = c.format.pack.withEach(answer, false)
	}
	estimate.Output = min(estimate.Output, provider.EstimateTokens([]byte(wire.Raw(answer))))
	estimate.CacheRead = min(estimate.Input, c.sharedTokens())
	report(model.Price.Charge(estimate))
}

// sharedTokens estimates the start of the next request that an earlier one may have left in a provider's cache.
func (c *conversation) sharedTokens() int64 {
	const leastCached = 512
	request := c.request()
	if turns := request.Turns; len(turns) > 0 {
		return turns[len(turns)-1].InputTokens
	}
	if c.others(afterSystem).All == 0 {
		return 0
	}
	shared := llm.Request{Tools: request.Tools, System: request.System}
	for i, block := range request.Opening() {
		if i >= len(c.opening) || c.opening[i] == 0 {
			break
		}
		shared.Context += block.Text
		if block.Media != nil {
			shared.Media = append(shared.Media, *block.Media)
		}
	}
	if tokens := provider.EstimateInput(shared); tokens >= leastCached {
		return tokens
	}
	return 0
}
