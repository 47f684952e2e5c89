package agent

import (
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

const (
	// unknownInput is reserved where nothing else bounds the input: it is the largest context window.
	unknownInput = 1_000_000
	// toolPreamble covers the instructions that a provider adds to a request with tools.
	toolPreamble  = 600
	bytesPerToken = 4
)

// most returns the greatest usage that a request can have. No token is shorter than a byte, but a gateway
// may add to the prompt and ignore the limit, so what it has reported before counts too.
func (s *server) most(input, output int64) effect.Usage {
	if !s.model.Official && s.measured.Err() == nil {
		input = max(input, unknownInput)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	price := s.model.Price
	if price == nil && s.model.Name == models.ClaudeCode {
		price = models.Dearest()
	}
	most := price.Most(max(input, s.largest.Input), max(output, s.largest.Output))
	most.Cost = max(most.Cost, s.largest.Cost)
	return most
}

// learn must come before settling, so that the requests which that lets through know of this one.
func (s *server) learn(used effect.Usage) {
	s.mu.Lock()
	s.largest = effect.Usage{Input: max(s.largest.Input, used.Input), Output: max(s.largest.Output, used.Output), Cost: max(s.largest.Cost, used.Cost)}
	s.mu.Unlock()
	s.markMeasured()
}

// reserve waits for the provider to admit a request, and then for the caps to. If it succeeds, the caller
// has a turn at the gate. The bound can change during the wait, and then it asks again.
func (j *job) reserve(ctx context.Context, most func() effect.Usage) (settle func(effect.Usage), err error) {
	if err := j.gate.Enter(ctx); err != nil {
		return nil, err
	}
	for err = j.gate.Stopped(); err == nil; err = j.gate.Stopped() {
		var asked effect.Usage
		if asked, settle, err = j.reserveOnce(ctx, most); err != nil {
			break
		}
		if settle == nil {
			continue
		}
		if now := most(); now.Tokens() <= asked.Tokens() && now.Cost <= asked.Cost && j.gate.Stopped() == nil {
			return settle, nil
		}
		settle(effect.Usage{})
	}
	j.gate.Leave()
	return nil, err
}

var errMeasured = errors.New("the model's usage is now known")

// reserveOnce returns no settle function and no error if a smaller reservation will now do.
func (j *job) reserveOnce(ctx context.Context, most func() effect.Usage) (asked effect.Usage, settle func(effect.Usage), err error) {
	waiting := ctx
	if !j.model.Official && j.measured.Err() == nil {
		var cancel context.CancelCauseFunc
		waiting, cancel = context.WithCancelCause(ctx)
		defer cancel(nil)
		defer context.AfterFunc(j.measured, func() { cancel(errMeasured) })()
	}
	asked = most()
	settle, err = j.host.Reserve(waiting, asked)
	if ctx.Err() == nil && (errors.Is(err, errMeasured) || errors.Is(err, context.Canceled) && waiting.Err() != nil) {
		return asked, nil, nil
	}
	return asked, settle, err
}

// used returns what a request used: what the server reported, and estimates for what it did not.
func (s *server) used(body []byte, response llm.Response, err error) effect.Usage {
	reported := response.Usage
	written := estimateTokens(response.Text) + estimateTokens(response.Thinking)
	for _, call := range response.ToolCalls {
		written += estimateTokens(call.Input)
	}
	refusal, ok := errors.AsType[*llm.Error](err)
	if ok && reported.Input == 0 && written == 0 && (refusal.Unbilled || refusal.Cause != llm.Transient) {
		return effect.Usage{}
	}
	used := effect.Usage{Input: reported.Input, Output: reported.Output, CacheRead: reported.CacheRead, CacheWrite: reported.CacheWrite}
	if used.Input == 0 {
		used.Input, used.Estimated = estimateTokens(string(body)), true
	}
	if (used.Output == 0 || err != nil) && written > used.Output {
		used.Output, used.Estimated = written, true
	}
	// Another server's cost may be in any currency.
	if s.model.Name != "openrouter" {
		reported.Cost = nil
	}
	return charge(s.model.Price, used, reported.Cost)
}

// charge prefers the user's price, then the cost that was stated, then the built-in price.
func charge(price *models.Price, used effect.Usage, stated *float64) effect.Usage {
	if stated != nil && (price == nil || !price.Configured) {
		used.Cost = *stated
		return used
	}
	return price.Charge(used)
}

// estimateTokens counts a token for four bytes of ASCII, and one for every other character.
func estimateTokens(text string) int64 {
	var quarters int64
	for i := range len(text) {
		if text[i] < utf8.RuneSelf {
			quarters++
		} else if utf8.RuneStart(text[i]) {
			quarters += bytesPerToken
		}
	}
	return (quarters + bytesPerToken - 1) / bytesPerToken
}

// checkPromptArrived warns of a server that counts far fewer tokens than were sent. Local servers drop what
// does not fit their context window, and say nothing.
func (j *job) checkPromptArrived(request llm.Request, reported int64) {
	const leastSent, leastShare = 2000, 0.45
	size := len(request.System) + len(request.Context) + len(request.Prompt)
	for _, turn := range request.Turns {
		for _, result := range turn.Results {
			size += len(result.Text)
		}
	}
	sent := int64(size / bytesPerToken)
	if reported == 0 || sent < leastSent || float64(reported) >= leastShare*float64(sent) || j.model.Official && j.model.KeyEnv != "" {
		return
	}
	j.warnOnce.Do(func() {
		j.host.Notice(fmt.Sprintf("%s counted %d input tokens where about %d were sent, so it probably truncated the prompt to fit its context window; "+
			"raise the server's context length (for Ollama, OLLAMA_CONTEXT_LENGTH), or send less", j.model, reported, sent))
	})
}
