package effect

import (
	"math"
	"strconv"
	"strings"
)

// Usage is what model requests used. The zero value is nothing, at no cost.
type Usage struct {
	// Input counts every prompt token, CacheRead and CacheWrite among them.
	Input      int64 `json:"inputTokens"`
	Output     int64 `json:"outputTokens"`
	CacheRead  int64 `json:"cacheReadTokens,omitempty"`
	CacheWrite int64 `json:"cacheWriteTokens,omitempty"`
	// Cost is in US dollars, and leaves out the requests that had no price.
	Cost float64 `json:"cost,omitempty"`
	// Unpriced says that the true cost is unknown.
	Unpriced bool `json:"unpriced,omitempty"`
	// Estimated says that some of the counts did not come from the server.
	Estimated bool `json:"estimated,omitempty"`
}

// Minus returns what is left of the tokens and the cost without some of them.
func (u Usage) Minus(some Usage) Usage {
	return u.Plus(Usage{Input: -some.Input, Output: -some.Output, CacheRead: -some.CacheRead, CacheWrite: -some.CacheWrite, Cost: -some.Cost})
}

// Tokens is the figure that a token cap counts.
func (u Usage) Tokens() int64 { return u.Input + u.Output }

// Plus returns the sum of two usages.
func (u Usage) Plus(v Usage) Usage {
	return Usage{
		Input:      u.Input + v.Input,
		Output:     u.Output + v.Output,
		CacheRead:  u.CacheRead + v.CacheRead,
		CacheWrite: u.CacheWrite + v.CacheWrite,
		Cost:       u.Cost + v.Cost,
		Unpriced:   u.Unpriced || v.Unpriced,
		Estimated:  u.Estimated || v.Estimated,
	}
}

// Limits are caps. A zero is no cap.
type Limits struct {
	Calls  int   `json:"calls,omitempty" toml:"calls"`
	Tokens int64 `json:"tokens,omitempty" toml:"tokens"`
	// Cost is in US dollars.
	Cost    float64  `json:"cost,omitempty" toml:"cost"`
	Timeout Duration `json:"timeout,omitempty" toml:"timeout"`
}

// Lower returns the tighter of each pair of caps.
func (l Limits) Lower(m Limits) Limits {
	return Limits{tighter(l.Calls, m.Calls), tighter(l.Tokens, m.Tokens), tighter(l.Cost, m.Cost), tighter(l.Timeout, m.Timeout)}
}

func tighter[T ~int | ~int64 | ~float64](a, b T) T {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

// Bill returns the usage as it is reported.
func (u Usage) Bill() Bill {
	bill := Bill{InputTokens: u.Input, OutputTokens: u.Output, CacheReadTokens: u.CacheRead, CacheWriteTokens: u.CacheWrite, Estimated: u.Estimated}
	if !u.Unpriced {
		// Rounding hides the error that adding many binary fractions leaves.
		bill.CostUSD = new(math.Round(u.Cost*1e9) / 1e9)
	}
	return bill
}

// A Budget caps what all the runs of a project spend in a UTC day and month, in US dollars. A zero is no cap.
type Budget struct{ Day, Month float64 }

// Dollars writes a sum in full, as $3, $0.80 or $0.00005.
func Dollars(sum float64) string {
	digits := strconv.FormatFloat(sum, 'f', -1, 64)
	if _, fraction, _ := strings.Cut(digits, "."); len(fraction) == 1 {
		digits += "0"
	}
	return "$" + digits
}
