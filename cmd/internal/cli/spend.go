package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/spend"
)

func (a *app) spendCommand() *cobra.Command {
	var query spend.Query
	var asJSON bool
	command := &cobra.Command{
		Use:   "spend",
		Short: "Show what this project's runs have cost, and what reuse saved",
		Long: `Show what this project's runs have cost, and what reuse saved. Runs that have been
cleaned still count. Days are whole, and in UTC.`,
		Example: "  baton spend\n  baton spend --since 7d --by day\n  baton spend --since 2026-12-01 --by model --json",
		Args:    takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			project, err := a.project()
			if err != nil {
				return err
			}
			report, err := spend.Read(project, query, time.Now())
			if _, isMistake := errors.AsType[spend.QueryError](err); isMistake {
				return fmt.Errorf("--%w", err)
			} else if err != nil {
				return err
			}
			if asJSON {
				return printJSON(report)
			}
			printSpending(report)
			return nil
		},
	}
	command.Flags().StringVar(&query.Since, "since", "30d", "count from `WHEN`: a time ago, or a date")
	command.Flags().StringVar(&query.By, "by", "workflow", "add up by `WHAT`: workflow, model or day")
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	_ = command.RegisterFlagCompletionFunc("by", cobra.FixedCompletions(spend.Groupings, cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
	return command
}

func printSpending(report *spend.Report) {
	rows := [][]string{{strings.ToUpper(report.By), "RUNS", "TOKENS", "COST", "REUSE SAVED"}}
	add := func(name string, sum *spend.Sum) {
		cost := plain.Cost(&sum.CostUSD)
		if sum.Unpriced {
			cost += " + unknown"
		}
		rows = append(rows, []string{name, plain.Number(sum.Runs), plain.Number(sum.InputTokens + sum.OutputTokens), cost, plain.Cost(&sum.SavedUSD)})
	}
	for _, sum := range report.Rows {
		add(plain.Line(cmp.Or(sum.Name, "(unknown)"), 60), sum)
	}
	add("total since "+report.Since, report.Total)
	plain.Table(os.Stdout, "", rows)
	fmt.Printf("\nToday (UTC): %s\nThis month:  %s\n", describePeriod(report.Today), describePeriod(report.Month))
	if report.Total.Unpriced {
		fmt.Fprintln(os.Stderr, "note: a model had no price, so its cost is unknown; add one under [prices] in baton.toml")
	}
}

func describePeriod(period spend.Period) string {
	text := plain.Cost(&period.CostUSD)
	if period.BudgetUSD != nil {
		text += " of " + plain.Cost(period.BudgetUSD)
	}
	if period.SetAsideUSD > 0 {
		text += ", and " + plain.Cost(&period.SetAsideUSD) + " set aside for open batches and for requests that a kill cut off"
	}
	return text
}
