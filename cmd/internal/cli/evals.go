package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton/cmd/internal/eval"
	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

func (a *app) evalsCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:     "evals [EVAL]",
		Short:   "List this project's evals, the latest first, or show one's report",
		Example: "  baton evals\n  baton evals last --json",
		Args:    takes(0, 1),
		RunE: func(_ *cobra.Command, words []string) error {
			place, err := a.place()
			if err != nil {
				return err
			}
			store := eval.Store{Root: place.Root}
			if len(words) == 0 {
				return listEvals(store, asJSON)
			}
			summary, err := store.Find(words[0])
			if err != nil {
				return err
			}
			report, err := store.Report(summary)
			if err != nil {
				return err
			}
			return a.printReport(report, asJSON)
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func listEvals(store eval.Store, asJSON bool) error {
	all, err := store.List()
	switch {
	case err != nil:
		return err
	case asJSON:
		return printJSON(all)
	case len(all) == 0:
		fmt.Fprintln(os.Stderr, "No eval here has asked a model yet.")
		return nil
	}
	rows := [][]string{{"EVAL", "WORKFLOW", "INPUT", "STATUS", "STARTED", "PASSED", "COST", "MODELS"}}
	for _, e := range all {
		rows = append(rows, []string{
			plain.Line(e.Eval, 40), plain.Line(e.Workflow, 40), plain.Line(e.Input, 40), string(e.Status), e.Started.Local().Format("2006-01-02 15:04"),
			e.Tally().String(), plain.Bill(e.Usage), plain.Line(strings.Join(e.Models, ", "), 100),
		})
	}
	plain.Table(os.Stdout, "", rows)
	return nil
}

// neededForEvals returns the runs that the next eval of each workflow and input builds on: those of the last eval,
// and of the last that finished.
func neededForEvals(history runtime.History) map[string]bool {
	store, needed, hasLast, hasFinished := eval.Store{Root: history.Root}, map[string]bool{}, map[string]bool{}, map[string]bool{}
	all, _ := store.List() // What cannot be listed cannot be built on.
	for _, e := range all {
		series := e.Workflow + "\x00" + e.Input
		if !hasLast[series] || e.Finished && !hasFinished[series] || e.Status == effect.Running {
			for _, id := range store.Runs(e.Eval) {
				needed[id] = true
			}
		}
		hasLast[series], hasFinished[series] = true, hasFinished[series] || e.Finished
	}
	return needed
}

// removeEmptyEvals deletes the evals none of whose runs is left.
func removeEmptyEvals(history runtime.History) error {
	store := eval.Store{Root: history.Root}
	all, err := store.List()
	for _, e := range all {
		if err == nil && e.Status != effect.Running && !slices.ContainsFunc(store.Runs(e.Eval), func(id string) bool { return history.Summary(id).Attempts > 0 }) {
			err = store.Remove(e)
		}
	}
	return err
}
