package retry

import (
	"cmp"
	"math/rand/v2"
	"time"

	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

const (
	// A request is tried this many times after faults, and this many times while nothing gets through.
	faultTries, throttledTries = 5, 8
	// exhaustedCalls in a row show that the provider is down, rather than one call unlucky.
	exhaustedCalls = 5

	firstWait, longestWait = 500 * time.Millisecond, 8 * time.Second
	// longestPause is the longest Retry-After that is waited for. Beyond it, a later resume serves better.
	longestPause = 5 * time.Minute
)

// A Call follows the tries of one request.
type Call struct {
	Gate *Gate
	// Model and KeyEnv are for messages.
	Model, KeyEnv string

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
		return 0, c.end(Final(err, c.Model, c.KeyEnv))
	case asked > longestPause:
		return 0, c.end(effect.Stopf(effect.KindUnavailable, "%s asks for a wait of %s (%s); resume the run after that", c.Model, asked.Round(time.Second), err))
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

	if c.faults >= faultTries || err.Cause == llm.Throttled && max(c.throttles, g.pauses) >= throttledTries && g.active == 1 {
		if g.exhausted++; g.exhausted >= exhaustedCalls {
			return 0, c.end(effect.Stopf(effect.KindUnavailable, "%s is unavailable: %d calls in a row ran out of retries (%s); resume the run when it is back", c.Model, exhaustedCalls, err))
		}
		return 0, effect.Failf(effect.KindUnavailable, "%s is unavailable, after retries: %s", c.Model, err)
	}
	if err.RetryAfter != nil {
		return asked, nil
	}
	wait := min(firstWait<<min(c.faults+c.throttles-1, throttledTries), longestWait)
	return wait - rand.N(wait/4), nil
}

// end closes the gate if the error stops the run.
func (c *Call) end(err error) error {
	if stop, ok := err.(*effect.Stop); ok && c.Gate.stop == nil { //nolint:errorlint // Made here, never wrapped.
		c.Gate.stop = stop
	}
	return err
}

// Final returns the [effect.Failure] or [effect.Stop] for an error that will not be retried.
func Final(err *llm.Error, model, keyEnv string) error {
	switch err.Cause {
	case llm.BadKey:
		if keyEnv == "" {
			return effect.Stopf(effect.KindAuth, "%s refused a request without a key (%s); set the provider's key_env in baton.toml, then resume the run", model, err)
		}
		return effect.Stopf(effect.KindAuth, "%s refused the key (%s); check %s, then resume the run", model, err, keyEnv)
	case llm.NoCredit:
		return effect.Stopf(effect.KindQuota, "the account for %s is out of credit or at its spending limit (%s); add credit, then resume the run", model, err)
	case llm.Overflow:
		return effect.Failf(effect.KindContext, "the conversation is too long for %s (%s); send less context, or split the task", model, err)
	case llm.Blocked:
		return effect.Failf(effect.KindRefusal, "%s refused the prompt: %s", model, err)
	case llm.Transient, llm.Throttled:
		return effect.Failf(effect.KindUnavailable, "%s is unavailable: %s", model, err)
	default:
		return effect.Failf(effect.KindRequest, "%s: %s", model, err)
	}
}
