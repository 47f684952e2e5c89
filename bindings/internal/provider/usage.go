package provider

import (
	"context"
	"errors"

	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

const (
	// UnknownInput is reserved where nothing else bounds the input: it is the largest context window.
	UnknownInput = 1_000_000
	// ToolPreamble covers the instructions that a provider adds to a request with tools.
	ToolPreamble = 600
	// searchInput covers the pages that a provider's search adds to a request. It is OpenAI's limit for them.
	searchInput = 128_000
)

// MaxUsage returns what a machine reserves for a request of so many tokens, if the largest that it has seen
// is the one given, or zero.
func MaxUsage(model models.Model, largest effect.Usage, input, output int64) effect.Usage {
	// No token is shorter than a byte, but a gateway may add to the prompt and ignore the limit.
	if !model.Official && largest.Tokens() == 0 {
		input = max(input, UnknownInput)
	}
	price := model.Price
	if price == nil && model.Name == models.ClaudeCode {
		price = models.Dearest()
	}
	most := price.Most(max(input, largest.Input), max(output, largest.Output))
	most.Cost = max(most.Cost, largest.Cost)
	return most
}

// noteUsage must come before settling, so that the requests which that lets through know of this one.
func (m *Model) noteUsage(used effect.Usage) {
	m.update(func(s *modelState) {
		s.largest = effect.Usage{Input: max(s.largest.Input, used.Input), Output: max(s.largest.Output, used.Output), Cost: max(s.largest.Cost, used.Cost)}
	})
	m.markMeasured()
}

// reserve waits for the model's gate, the provider's concurrency and the caps to admit a request. If it
// succeeds, the caller has a turn at the gate, and must settle.
func (m *Model) reserve(ctx context.Context, host effect.Host, input int64, request llm.Request) (settle func(effect.Usage), err error) {
	if err := m.gate.Enter(ctx); err != nil {
		return nil, err
	}
	release := func() {}
	if slots := m.shared.slots; slots != nil {
		if slots.Acquire(ctx, 1) != nil {
			m.gate.Leave()
			return nil, context.Cause(ctx)
		}
		release = func() { slots.Release(1) }
	}
	settleCaps, err := m.reserveCaps(ctx, host, func() effect.Usage {
		if !request.Search {
			return MaxUsage(m.Model, m.known().largest, input, request.MaxTokens)
		}
		most := MaxUsage(m.Model, m.known().largest, input+searchInput, request.MaxTokens)
		most.Cost += m.Price.OfSearches(1)
		return most
	})
	if err != nil {
		release()
		m.gate.Leave()
		return nil, err
	}
	return func(used effect.Usage) {
		settleCaps(used)
		release()
	}, nil
}

// admit is [Model.reserve] for a request that is settled by its response.
func (m *Model) admit(ctx context.Context, host effect.Host, price *models.Price, input int64, request llm.Request, estimateInput func() int64) (settle func(llm.Response, error), err error) {
	settleUsage, err := m.reserve(ctx, host, input, request)
	if err != nil {
		return nil, err
	}
	estimate := estimateInput()
	m.announce(host, estimate)
	return func(response llm.Response, err error) {
		used := m.used(price, func() int64 { return estimate }, response, err)
		if err == nil {
			m.noteUsage(used)
		}
		if err == nil && !request.Search {
			m.update(func(s *modelState) { s.inputRatio = float64(used.Input) / float64(estimate) })
		}
		settleUsage(used)
	}, nil
}

// announce journals the input of a request that is about to go out. A kill would otherwise hide it from the caps.
func (m *Model) announce(host effect.Host, estimate int64) {
	if journal, ok := host.(effect.SendingHost); ok {
		input := int64(float64(estimate) * max(m.known().inputRatio, 1))
		journal.Sending(m.Price.Charge(effect.Usage{Input: input, Estimated: true}))
	}
}

// reserveCaps asks again if the bound changes during the wait.
func (m *Model) reserveCaps(ctx context.Context, host effect.Host, maxUsage func() effect.Usage) (func(effect.Usage), error) {
	for {
		if stop := m.gate.Stopped(); stop != nil {
			return nil, m.markOutage(stop)
		}
		asked, settle, err := m.reserveOnce(ctx, host, maxUsage)
		if err != nil {
			return nil, err
		}
		if settle == nil {
			continue
		}
		if now := maxUsage(); now.Tokens() <= asked.Tokens() && now.Cost <= asked.Cost && m.gate.Stopped() == nil {
			return settle, nil
		}
		settle(effect.Usage{})
	}
}

var errMeasured = errors.New("the model's usage is now known")

// reserveOnce returns no settle function and no error if a smaller reservation will now do.
func (m *Model) reserveOnce(ctx context.Context, host effect.Host, maxUsage func() effect.Usage) (asked effect.Usage, settle func(effect.Usage), err error) {
	waiting := ctx
	if !m.Official && m.measured.Err() == nil {
		var cancel context.CancelCauseFunc
		waiting, cancel = context.WithCancelCause(ctx)
		defer cancel(nil)
		defer context.AfterFunc(m.measured, func() { cancel(errMeasured) })()
	}
	asked = maxUsage()
	settle, err = host.Reserve(waiting, asked)
	if ctx.Err() == nil && (errors.Is(err, errMeasured) || errors.Is(err, context.Canceled) && waiting.Err() != nil) {
		return asked, nil, nil
	}
	return asked, settle, err
}

// used returns what a request used: what the server reported, and estimates for what it did not.
func (m *Model) used(price *models.Price, estimateInput func() int64, response llm.Response, err error) effect.Usage {
	reported := response.Usage
	written := EstimateTokens(response.Text) + EstimateTokens(response.Thinking)
	for _, call := range response.ToolCalls {
		written += EstimateTokens(call.Input)
	}
	refusal, ok := errors.AsType[*llm.Error](err)
	if ok && reported.Input == 0 && written == 0 && (refusal.Unbilled || refusal.Cause != llm.Transient) {
		return effect.Usage{}
	}
	used := effect.Usage{Input: reported.Input, Output: reported.Output, CacheRead: reported.CacheRead, CacheWrite: reported.CacheWrite}
	if used.Input == 0 {
		used.Input, used.Estimated = estimateInput(), true
	}
	if (used.Output == 0 || err != nil) && written > used.Output {
		used.Output, used.Estimated = written, true
	}
	// Another server's cost may be in any currency.
	if !m.Server.StatesCost && !reported.InDollars {
		reported.Cost = nil
	}
	used = Charge(m.AsStated(price, reported), used, reported.Cost)
	if !statedCostHolds(price, reported.Cost) {
		used.Cost += price.OfSearches(reported.Searches) + reported.Fees
	}
	return used
}

func statedCostHolds(price *models.Price, stated *float64) bool {
	return stated != nil && (price == nil || !price.Configured)
}

// Charge prices usage by the user's price, else by the cost that was stated, else by the built-in price.
func Charge(price *models.Price, used effect.Usage, stated *float64) effect.Usage {
	if statedCostHolds(price, stated) {
		used.Cost = *stated
		return used
	}
	return price.Charge(used)
}
