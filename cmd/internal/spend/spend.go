// Package spend adds up a project's record of spending, for baton spend and the page.
package spend

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/fold"
)

// Groupings are what a report can be by.
var Groupings = []string{"workflow", "model", "day"}

// A Query asks for a report. Empty fields have their defaults.
type Query struct {
	// Since is a time back from now, or a date. By is one of [Groupings].
	Since, By string
}

// A Report is what a project has spent from one UTC day on.
type Report struct {
	Since string `json:"since"`
	By    string `json:"by"`
	// Rows are the dearest first, or by day the earliest first.
	Rows  []*Sum `json:"rows"`
	Total *Sum   `json:"total"`
	// Today and Month are what budgets count, whatever Since is.
	Today Period `json:"today"`
	Month Period `json:"month"`
}

// A Sum is the spending of one workflow, model or day.
type Sum struct {
	Name         string  `json:"name,omitempty"`
	Runs         int     `json:"runs"`
	InputTokens  int64   `json:"inputTokens"`
	OutputTokens int64   `json:"outputTokens"`
	CostUSD      float64 `json:"costUsd"`
	// Unpriced says that CostUSD leaves out a model that had no price.
	Unpriced bool `json:"unpriced,omitempty"`
	// SavedUSD is what the reused calls and turns had cost.
	SavedUSD float64 `json:"savedUsd"`

	runs map[string]struct{}
}

// A Period is the present UTC day or month.
type Period struct {
	CostUSD float64 `json:"costUsd"`
	// SetAsideUSD is the most that open batches, and requests which kills cut off, can cost.
	SetAsideUSD float64 `json:"setAsideUsd"`
	// BudgetUSD is nil without a budget.
	BudgetUSD *float64 `json:"budgetUsd"`
}

// A QueryError is a mistake in a [Query]. It starts with the field's name.
type QueryError string

func (e QueryError) Error() string { return string(e) }

func (q Query) parse(now time.Time) (since time.Time, by string, err error) {
	by = strings.ToLower(cmp.Or(q.By, Groupings[0]))
	if !slices.Contains(Groupings, by) {
		return since, by, QueryError(fmt.Sprintf("by cannot be %.40q; write one of %s", q.By, strings.Join(Groupings, ", ")))
	}
	if date, err := time.Parse(time.DateOnly, q.Since); err == nil {
		return date, by, nil
	}
	age, err := config.ParseAge(cmp.Or(q.Since, "30d"))
	if err != nil {
		return since, by, QueryError(fmt.Sprintf("since cannot be %.40q; write a time such as 7d, or a date such as %s", q.Since, fold.DayOf(now)))
	}
	return now.Add(-age), by, nil
}

// Read makes a report.
func Read(project *config.Project, query Query, now time.Time) (*Report, error) {
	since, by, err := query.parse(now)
	if err != nil {
		return nil, err
	}
	from := now.UTC().AddDate(0, 0, 1-now.UTC().Day())
	monthStart, today := fold.DayOf(from), fold.DayOf(now)
	if since.Before(from) {
		from = since
	}
	spends, err := project.History().Spending(from)
	if err != nil {
		return nil, fmt.Errorf("cannot read the record of spending: %w", err)
	}
	unsettled, err := project.History().Unsettled(now)
	if err != nil {
		return nil, fmt.Errorf("cannot read the record of spending: %w", err)
	}
	report := &Report{
		Since: fold.DayOf(since), By: by, Rows: []*Sum{}, Total: &Sum{},
		Today: Period{SetAsideUSD: rounded(unsettled.Day), BudgetUSD: project.File.Budget.Day},
		Month: Period{SetAsideUSD: rounded(unsettled.Month), BudgetUSD: project.File.Budget.Month},
	}
	sums := map[string]*Sum{}
	for _, spend := range spends {
		if spend.Day == today {
			report.Today.CostUSD += spend.Spent.Cost
		}
		if spend.Day >= monthStart && spend.Day <= today {
			report.Month.CostUSD += spend.Spent.Cost
		}
		if spend.Day < report.Since {
			continue
		}
		name := nameOf(spend, by)
		if sums[name] == nil {
			sums[name] = &Sum{Name: name}
			report.Rows = append(report.Rows, sums[name])
		}
		sums[name].add(spend.Run, spend.Spent, spend.Saved)
		report.Total.add(spend.Run, spend.Spent, spend.Saved)
	}
	report.finish()
	return report, nil
}

func nameOf(spend runtime.Spend, by string) string {
	switch by {
	case "model":
		return spend.Model
	case "day":
		return spend.Day
	}
	return spend.Workflow
}

func (s *Sum) add(run string, spent, saved effect.Usage) {
	if s.runs == nil {
		s.runs = map[string]struct{}{}
	}
	s.runs[run] = struct{}{}
	s.Runs = len(s.runs)
	s.InputTokens += spent.Input
	s.OutputTokens += spent.Output
	s.CostUSD += spent.Cost
	s.Unpriced = s.Unpriced || spent.Unpriced
	s.SavedUSD += saved.Cost
}

func (r *Report) finish() {
	r.Today.CostUSD = rounded(r.Today.CostUSD)
	r.Month.CostUSD = rounded(r.Month.CostUSD)
	for _, sum := range append([]*Sum{r.Total}, r.Rows...) {
		sum.CostUSD = rounded(sum.CostUSD)
		sum.SavedUSD = rounded(sum.SavedUSD)
	}
	slices.SortFunc(r.Rows, func(a, b *Sum) int {
		if r.By == "day" {
			return strings.Compare(a.Name, b.Name)
		}
		return cmp.Or(cmp.Compare(b.CostUSD, a.CostUSD), strings.Compare(a.Name, b.Name))
	})
}

// rounded hides the error that adding many binary fractions leaves.
func rounded(dollars float64) float64 { return math.Round(dollars*1e9) / 1e9 }
