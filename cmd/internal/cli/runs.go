package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/queue"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

func (a *app) listRuns() (runtime.History, []runtime.Summary, error) {
	place, err := a.place()
	if err != nil {
		return runtime.History{}, nil, err
	}
	runs, err := place.History().List()
	return place.History(), runs, err
}

func (a *app) runsCommand() *cobra.Command {
	var asJSON bool
	var most int
	command := &cobra.Command{
		Use:     "runs [WORKFLOW]",
		Short:   "List this project's runs, the latest first",
		Example: "  baton runs\n  baton runs audit --json",
		Args:    takes(0, 1), ValidArgsFunction: a.completeWorkflow,
		RunE: func(_ *cobra.Command, words []string) error {
			history, runs, err := a.listRuns()
			if err != nil {
				return err
			}
			runs = slices.DeleteFunc(queue.WithUnbegun(history, runs), func(run runtime.Summary) bool { return len(words) > 0 && run.Workflow != words[0] })
			if most > 0 {
				runs = runs[:min(most, len(runs))]
			}
			if asJSON {
				return printJSON(runs)
			}
			printRuns(runs)
			return nil
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	command.Flags().IntVarP(&most, "limit", "n", 0, "list only the latest `N`")
	return command
}

func printRuns(runs []runtime.Summary) {
	if len(runs) == 0 {
		fmt.Fprintln(os.Stderr, "There are no runs here yet.")
		return
	}
	rows := [][]string{{"RUN", "WORKFLOW", "STATUS", "UPDATED", "ATTEMPTS", "CALLS", "COST"}}
	for _, run := range runs {
		status, cost := string(run.Status), plain.Bill(run.Usage)
		if run.Damage != "" {
			status = "damaged"
		}
		if run.OpenBatches > 0 {
			status += ", batch open"
		}
		if run.Offline {
			cost = "offline"
		}
		rows = append(rows, []string{
			plain.Line(run.Run, 40), plain.Line(run.Workflow, 40), status, run.Updated.Local().Format("2006-01-02 15:04"),
			plain.Number(run.Attempts), plain.Number(run.Calls.Live + run.Calls.Reused), cost,
		})
	}
	plain.Table(os.Stdout, "", rows)
}

func (a *app) completeRun(_ *cobra.Command, words []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	_, runs, err := a.listRuns()
	if err != nil || len(words) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	choices := []cobra.Completion{"last"}
	for _, run := range runs {
		choices = append(choices, cobra.CompletionWithDesc(run.Run, plain.Line(run.Workflow, 60)+", "+string(run.Status)))
	}
	return choices, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

type cleanFlags struct {
	all, dryRun bool
	keep        int
	olderThan   time.Duration
}

func (a *app) cleanCommand() *cobra.Command {
	var flags cleanFlags
	command := &cobra.Command{
		Use:   "clean [RUN ...]",
		Short: "Delete stored runs",
		Long: `Delete the runs that are named. With none, delete the runs that have ended, but
keep what --reuse last needs: each workflow's latest finished run, and the runs
that a failed or narrower one has reused. The runs of the latest evals stay too.
Runs that are waiting, stopped or interrupted go only by name or with --all. A
running one never goes, nor does one with a batch that has not been collected.`,
		Example:           "  baton clean\n  baton clean --older-than 30d --keep 5\n  baton clean --all",
		ValidArgsFunction: a.completeRun,
		RunE: func(command *cobra.Command, words []string) error {
			history, runs, err := a.listRuns()
			if err != nil {
				return err
			}
			if flags.all && !command.Flags().Changed("keep") {
				flags.keep = 0
			}
			ids, err := flags.choose(history, runs, words)
			if err != nil {
				return err
			}
			return flags.remove(command.Context(), history, ids, len(runs))
		},
	}
	command.Flags().BoolVar(&flags.all, "all", false, "delete unfinished runs and the latest ones too, and the git-ignored files that worktrees left")
	command.Flags().BoolVar(&flags.dryRun, "dry-run", false, "only list what would be deleted")
	command.Flags().IntVar(&flags.keep, "keep", 1, "keep the latest `N` runs of each workflow")
	command.Flags().Func("older-than", "delete only runs untouched for `TIME`, such as 12h or 30d", func(text string) (err error) {
		flags.olderThan, err = config.ParseAge(text)
		return err
	})
	return command
}

func (f cleanFlags) choose(history runtime.History, runs []runtime.Summary, named []string) (ids []string, err error) {
	for _, reference := range named {
		id, err := history.Find(reference)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	if len(named) > 0 {
		slices.Sort(ids)
		return slices.Compact(ids), nil
	}
	ids = f.unwanted(history, runs, logLine)
	if f.all || f.olderThan > 0 {
		return ids, nil
	}
	return withoutNeeded(history, runs, ids), nil
}

// unwanted returns the runs that the flags pick.
func (f cleanFlags) unwanted(history runtime.History, runs []runtime.Summary, notice func(string)) (ids []string) {
	// An offline run, or one that broke off before it paid, must not take the place of the one that was paid for.
	type group struct {
		workflow              string
		offline, worthReusing bool
	}
	newer, hasFinished := map[group]int{}, map[group]bool{}
	for _, run := range runs {
		kind := group{run.Workflow, run.Offline, isWorthReusing(run)}
		newer[kind]++
		// A run that failed has only some of the answers, so the latest finished one stays too.
		if isFinished(run) && !hasFinished[kind] && f.keep > 0 {
			hasFinished[kind] = true
			continue
		}
		ended := slices.Contains([]effect.Status{effect.Done, effect.Failed, effect.Incomplete, effect.Invalid}, run.Status)
		if (ended || f.all) && (newer[kind] > f.keep || run.Status == effect.Invalid) && time.Since(run.Updated) >= f.olderThan && !history.Running(run.Run) {
			if run.OpenBatches > 0 && run.Damage == "" {
				notice(fmt.Sprintf("run %s stays, since it has a batch that is not collected; `baton batch cancel %[1]s` ends that", plain.Line(run.Run, 40)))
				continue
			}
			ids = append(ids, run.Run)
		}
	}
	return ids
}

// withoutNeeded leaves out of some runs those that the latest evals or a reuse may need, and those that a server has yet
// to see to their end.
func withoutNeeded(history runtime.History, runs []runtime.Summary, ids []string) []string {
	needed, deleted := neededForEvals(history), map[string]bool{}
	for _, job := range queue.List(history) {
		needed[job.Run] = true
	}
	for _, id := range ids {
		deleted[id] = !needed[id]
	}
	reused := neededForReuse(history, runs, deleted)
	return slices.DeleteFunc(ids, func(id string) bool { return needed[id] || reused[id] })
}

func (f cleanFlags) remove(ctx context.Context, history runtime.History, ids []string, total int) error {
	verb := "Deleted"
	list := func(id string) { fmt.Println(plain.Line(id, 100)) }
	if f.dryRun {
		verb = "Would delete"
		for _, id := range ids {
			list(id)
		}
	} else if err := deleteRuns(ctx, history, ids, f.all, list, logLine); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "%s %s, leaving %s.\n", verb, plain.Count(len(ids), "run"), plain.Number(total-len(ids)))
	return nil
}

// deleteRuns also deletes what only those runs had: their jobs, worktrees and evals. ignoredFiles is clean's --all.
func deleteRuns(ctx context.Context, history runtime.History, ids []string, ignoredFiles bool, removed, notice func(string)) error {
	elsewhere, hasJob := byOtherWorkspace(history, ids), map[string]bool{}
	for _, job := range queue.List(history) {
		hasJob[job.Run] = true
	}
	err := history.RemoveAll(ids, func(id string) {
		// A server would take a job without its run for one that has yet to start.
		if hasJob[id] {
			queue.Forget(history, id)
		}
		removed(id)
	})
	if err == nil {
		err = removeEmptyEvals(history)
	}
	if err != nil || len(ids) == 0 && !ignoredFiles {
		return err
	}
	for workspace, ids := range elsewhere {
		if err := bindings.ForgetRunsIn(ctx, history.Root, workspace, ids, ignoredFiles, notice); err != nil {
			return err
		}
	}
	return bindings.ForgetRuns(ctx, history.Root, ids, ignoredFiles, notice)
}
