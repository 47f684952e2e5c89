package retry

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

const (
	// A request is tried this many times after faults, and this many times while nothing gets through.
	faultTries, throttledTries = 5, 8
	// exhaustedCalls in a row show that the model is down, rather than one call unlucky.
	exhaustedCalls = 5

	// With another model to go to, a request is tried this many times in all while nothing gets through.
	triesBeforeFallback = 3

	// The waits of throttledTries add up to over a minute, after which most rate limits start afresh.
	firstWait, longestWait = 500 * time.Millisecond, 32 * time.Second
	// longestPause is the longest Retry-After that is waited for. Beyond it, a later resume serves better.
	longestPause = 5 * time.Minute
)

// A Call follows the tries of one request.
type Call struct {
	Gate *Gate
	// Model is for messages, and KeyHint says what to do about a refused key.
	Model, KeyHint string
	// HasFallback says that another model can take over.
	HasFallback bool

	faults, throttles int
	// successes is the gate's count when this call was last throttled.
	successes int
}

// Succeeded gives up the turn of a request that got its reply.
func (c *Call) Succeeded() {
	c.Gate.mu.Lock()
	defer c.Gate.mu.Unlock()
	c.Gate.recover()
	c.Gate.release()
}

// Failed gives up the turn of a request that failed. It returns how long to wait before trying again, or
// else the [effect.Failure] or [effect.Stop] that ends the call.
func (c *Call) Failed(err *llm.Error) (time.Duration, error) {
	g := c.Gate
	g.mu.Lock()
	defer g.mu.Unlock()
	defer g.release()

	asked := *cmp.Or(err.RetryAfter, new(time.Duration))
	switch {
	case err.Cause != llm.Throttled && err.Cause != llm.Transient:
		return 0, c.end(c.final(err))
	case asked > longestPause:
		return 0, c.end(until(err, effect.Stopf(effect.KindUnavailable, "%s asks for a wait of %s (%s); resume the run after that", c.Model, asked.Round(time.Second), err)))
	case err.Cause == llm.Transient:
		c.faults++
	default:
		g.throttle(asked)
		// While others get through, this call only has to wait its turn.
		if c.successes != g.successes {
			c.successes, c.throttles = g.successes, 0
		}
		c.throttles++
	}

	if c.faults >= faultTries || err.Cause == llm.Throttled && max(c.throttles, g.pauses) >= throttledTries && g.active == 1 ||
		c.HasFallback && c.faults+c.throttles >= triesBeforeFallback {
		if g.exhausted++; g.exhausted >= exhaustedCalls {
			return 0, c.end(effect.Stopf(effect.KindUnavailable, "%s is unavailable: %d calls in a row ran out of retries (%s); resume the run when it is back%s", c.Model, exhaustedCalls, err, c.setUpAdvice(err)))
		}
		return 0, effect.Failf(effect.KindUnavailable, "%s is unavailable, after retries: %s%s", c.Model, err, c.setUpAdvice(err))
	}
	if asked > 0 {
		return asked, nil
	}
	tries := c.faults
	if err.Cause == llm.Throttled {
		tries = c.throttles
	}
	wait := min(firstWait<<min(tries-1, throttledTries), longestWait)
	return wait + rand.N(wait/4), nil
}

// GaveUp is [Call.Failed] for a request that has been retried elsewhere.
func (c *Call) GaveUp(err *llm.Error) error {
	c.faults = faultTries
	_, final := c.Failed(err)
	return final
}

// end closes the gate if the error stops the run.
func (c *Call) end(err error) error {
	if stop, ok := errors.AsType[*effect.Stop](err); ok && c.Gate.stop == nil {
		c.Gate.stop = stop
	}
	return err
}

// final returns the [effect.Failure] or [effect.Stop] for an error that will not be retried.
func (c *Call) final(err *llm.Error) error {
	model := c.Model
	switch err.Cause {
	case llm.BadKey:
		return effect.Stopf(effect.KindAuth, "%s refused the key or login (%s); %s, then resume the run%s", model, err, c.KeyHint, llm.TrySetUp(model))
	case llm.NoCredit:
		return until(err, effect.Stopf(effect.KindQuota, "the account for %s is out of credit or at a spending or usage limit (%s); add credit or wait for the limit to reset, then resume the run", model, err))
	case llm.UnknownModel:
		return effect.Stopf(effect.KindConfig, "%s is not a model that its server gives (%s); check its name and the base URL, or pull it, then resume the run%s", model, err, llm.TrySetUp(model))
	case llm.Misconfigured:
		return effect.Stopf(effect.KindAuth, "%s refuses every request (%s); %s, then resume the run%s", model, err, err.Hint, llm.TrySetUp(model))
	case llm.Overflow:
		return ContextFailure(model, err)
	case llm.Blocked:
		return effect.Failf(effect.KindRefusal, "%s refused the prompt: %s", model, err)
	default:
		return effect.Failf(effect.KindRequest, "%s: %s", model, strings.TrimSuffix(err.Message+"; "+err.Hint, "; ")+c.setUpAdvice(err))
	}
}

// setUpAdvice is empty for an error that the provider's settings are unlikely to have caused.
func (c *Call) setUpAdvice(err *llm.Error) string {
	if err.Parameter == llm.Route || err.Parameter == llm.ToolCalling {
		return llm.TrySetUp(c.Model)
	}
	return ""
}

// ContextFailure is the failure for a conversation that does not fit a model.
func ContextFailure(model string, err *llm.Error) *effect.Failure {
	return effect.Failf(effect.KindContext, "the conversation is too long for %s (%s); %s", model, err, cmp.Or(err.Hint, "send less context, or split the task"))
}
