package wire

import (
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/bindings/llm"
)

// The numbers that refusals state.
const (
	overRateLimit = `limit:? ([\d,]+),(?: used:? [\d,]+,)? requested:? ~?([\d,]+)`
	outputLimit   = `(?:can only afford ([\d,]+)|([\d,]+) output tokens per minute)`
	window        = `(?:maximum (?:context|prompt|model) length (?:is|of) (?:only )?(\d+)|> (\d+) maximum|context size \((\d+)|tokens allowed \((\d+)` +
		`|context limit: \d+ \+ \d+ > (\d+)|max_new_tokens. must be <= (\d+)|model.s context length \((\d+)|with (\d+) maximum context)`
	// vLLM's "at least N input tokens" is no count: it is one more than would fit.
	promptTokens = `(?:(\d+) in (?:the|your) (?:messages|prompt)|(\d+) of text input|(\d+) tokens from the input|(?:has|contains|passed) (\d+) input tokens` +
		`|messages resulted in (\d+)|context limit: (\d+) \+|given: (\d+) .inputs)`
	waitInWords = `(?:(?:try again|retry) (?:in|after)|please wait) ((?:[\d.]+ ?(?:ms|milliseconds?|h|hours?|m|minutes?|s|seconds?) ?)+)\b`
	waitInCodes = `retrydelay=([\d.]+s)`
)

// shortestWait is the least that is waited on a message's word. A message gives the time until one more token is free,
// which may be milliseconds, and a call would use up its tries in those.
const shortestWait = 500 * time.Millisecond

// readFigures adds to an error the limits and the wait that the server states.
func readFigures(err *llm.Error, said string) {
	if err.Cause == llm.Overflow {
		err.Window = firstCount(window, said)
		err.Input = firstCount(promptTokens, said)
	}
	err.OutputLimit = firstCount(outputLimit, said)
	if stated := match(overRateLimit, said); stated != nil && count(stated[1]) > count(stated[0]) && match(`token|tpm`, said) != nil {
		// No wait helps a request that is larger than the limit. Half of the limit leaves room for the next.
		err.Cause = llm.Overflow
		err.Excess = count(stated[1]) - count(stated[0])
		err.OutputLimit = count(stated[0]) / 2
		err.Hint = "the request is larger than the account's limit on tokens a minute; send less context, lower maxTokens, or have the limit raised"
	}
	if wait := longer(statedWait(waitInWords, said), statedWait(waitInCodes, said)); wait != nil {
		err.RetryAfter = new(max(*wait, shortestWait))
	}
}

func statedWait(pattern, said string) *time.Duration {
	stated := match(pattern, said)
	if stated == nil {
		return nil
	}
	units := strings.NewReplacer(" ", "", "milliseconds", "ms", "millisecond", "ms", "seconds", "s", "second", "s", "minutes", "m", "minute", "m", "hours", "h", "hour", "h")
	wait, _ := time.ParseDuration(units.Replace(stated[0])) // What is no duration states no wait.
	return &wait
}

func firstCount(pattern, said string) int64 {
	if stated := match(pattern, said); stated != nil {
		return count(stated[0])
	}
	return 0
}

func count(digits string) int64 {
	n, _ := strconv.ParseInt(strings.ReplaceAll(digits, ",", ""), 10, 64) // What is no number states no limit.
	return n
}
