package sched

import (
	"fmt"
	"time"

	"github.com/baton/baton/runtime/effect"
)

// costSlack keeps ten requests of $0.10 from adding up to just under $1.
const costSlack = 1e-9

// A Budget is a set of caps and what has been counted against them: the run's, or one item's share.
type Budget struct {
	parent   *Budget
	limits   effect.Limits
	deadline time.Time

	calls int
	spent effect.Usage
	// held is the most that the requests in flight can still use.
	held     effect.Usage
	inFlight int
}

// NewShare returns a budget inside parent, which is nil for one directly inside the run's. Its time starts now.
func NewShare(now time.Time, parent *Budget, limits effect.Limits) *Budget {
	share := &Budget{parent: parent, limits: limits}
	if limits.Timeout > 0 {
		share.deadline = now.Add(time.Duration(limits.Timeout))
	}
	return share
}

// Deadline returns when the time of a share, or of one around it, is up, and the failure of a call that is still
// running then. The failure is nil if no time limit applies. It may be called without a lock, and on nil.
func (b *Budget) Deadline() (time.Time, *effect.Failure) {
	var first *Budget
	for ; b != nil; b = b.parent {
		if !b.deadline.IsZero() && (first == nil || b.deadline.Before(first.deadline)) {
			first = b
		}
	}
	if first == nil {
		return time.Time{}, nil
	}
	return first.deadline, shareUsedUp(first.limits.Timeout.String())
}

func shareUsedUp(limit string) *effect.Failure {
	return effect.Failf(effect.KindLimit, "this item's limit of %s is used up", limit)
}

// reached names the cap that a usage has reached, if any, and the flag that sets it.
func (b *Budget) reached(usage effect.Usage, newCall bool) (limit, flag string) {
	switch caps := b.limits; {
	case caps.Calls < 0:
		return "0", ""
	case newCall && caps.Calls > 0 && b.calls >= caps.Calls:
		return fmt.Sprintf("%d agent calls", caps.Calls), fmt.Sprintf("--max-calls %d", 2*b.calls)
	case caps.Tokens > 0 && usage.Tokens() >= caps.Tokens:
		return fmt.Sprintf("%d tokens", caps.Tokens), fmt.Sprintf("--max-tokens %d", max(2*caps.Tokens, usage.Tokens()+caps.Tokens))
	case caps.Cost > 0 && usage.Cost >= caps.Cost-costSlack:
		return effect.Dollars(caps.Cost), fmt.Sprintf("--max-cost %.4g", max(2*caps.Cost, usage.Cost+caps.Cost))
	}
	return "", ""
}
