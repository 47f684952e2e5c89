package sched

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/baton/baton/runtime/effect"
)

const capReached = "the run reached its cap of "

// Remaining is an estimate of the agents that have no result yet. Usage is zero if there is nothing to go by.
type Remaining struct {
	Calls int
	Usage effect.Usage
}

// Advise returns the message of a stop at one of the run's caps, with flags that raise every cap that what is left
// would reach. Any other message comes back as it is, and so does one with nothing to go by.
func (m *Meter) Advise(message string, left Remaining) string {
	// The script may have more calls to come, and the estimate is a mean.
	const margin = 1.25
	reached, _, _ := strings.Cut(message, ";")
	if !strings.HasPrefix(message, capReached) || left.Usage.Tokens() == 0 {
		return message
	}
	caps, spent := m.run.limits, m.run.spent
	var flags []string
	enough := func(used, rest float64) float64 { return used + max(margin*rest, (margin-1)*used) }
	if caps.Calls > 0 && m.run.calls+left.Calls > caps.Calls {
		flags = append(flags, fmt.Sprint("--max-calls ", int(math.Ceil(enough(float64(m.run.calls), float64(left.Calls))))))
	}
	if caps.Tokens > 0 && spent.Tokens()+left.Usage.Tokens() >= caps.Tokens {
		flags = append(flags, "--max-tokens "+roundUp(max(10, enough(float64(spent.Tokens()), float64(left.Usage.Tokens())))))
	}
	if caps.Cost > 0 && spent.Cost+left.Usage.Cost >= caps.Cost-costSlack {
		flags = append(flags, "--max-cost "+roundUp(enough(spent.Cost, left.Usage.Cost)))
	}
	if len(flags) == 0 {
		return message
	}
	unfinished := fmt.Sprint(left.Calls, " agents are")
	if left.Calls == 1 {
		unfinished = "1 agent is"
	}
	return fmt.Sprintf("%s, and %s not done; to go on, resume it with a higher one, such as %s", reached, unfinished, strings.Join(flags, " "))
}

// roundUp keeps two digits.
func roundUp(amount float64) string {
	exponent := int(math.Floor(math.Log10(amount))) - 1
	unit := math.Pow10(exponent)
	return strconv.FormatFloat(math.Ceil(amount/unit-costSlack)*unit, 'f', max(0, -exponent), 64)
}
