package runtime

import (
	"time"

	"github.com/baton/baton/runtime/fold"
	"github.com/baton/baton/runtime/internal/spending"
)

// A Spend is all that one run has paid for one model on one UTC day, and what reuse saved it.
type Spend = spending.Row

// Amounts are US dollars in one UTC day, and in its month.
type Amounts = spending.Amounts

func (h History) record() spending.Record { return spending.Record{Runs: h.store()} }

// Spending returns what the project's runs have spent from the UTC day of a time on, whether or not they are still stored.
func (h History) Spending(since time.Time) ([]Spend, error) {
	return h.record().Since(fold.DayOf(since))
}

// Unsettled returns what a budget counts besides that: the most that open batches, and the requests which kills cut off,
// can cost.
func (h History) Unsettled(now time.Time) (Amounts, error) {
	return h.record().Unsettled(fold.DayOf(now))
}
