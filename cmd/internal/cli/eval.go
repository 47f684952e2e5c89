package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/eval"
	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

func (a *app) evalCommand() *cobra.Command {
	var evaluation eval.Evaluation
	var settings settingFlags
	var input string
	var asJSON, quiet bool
	command := &cobra.Command{
		Use:   "eval NAME --input FILE",
		Short: "Run a workflow on a list of cases and score it",
		Long: `Run a workflow on a list of cases, all at once under shared caps, and score it.

A case is the workflow's arguments, with an optional "expect" (a subset of the
result) and "replies" (scripted answers by label or role; such a case calls no
model). It passes if the run is done, expect matches, and the result does not
say ok: false.`,
		Example: `  echo '[{"query": "Plan a weekly report", "expect": {"ok": true}}]' > cases.json
  baton eval managed-agent --input cases.json --offline`,
		Args:              takes(1, 1),
		Annotations:       map[string]string{printsOutcome: "yes"},
		ValidArgsFunction: a.completeWorkflow,
		RunE: func(command *cobra.Command, words []string) error {
			evaluation.Workflow, evaluation.Settings = words[0], settings.over(config.Settings{})
			switch {
			case input == "":
				return errors.New("name the file of cases with --input FILE; see `baton eval --help`")
			case !(evaluation.Threshold >= 0 && evaluation.Threshold <= 1):
				return errors.New("--threshold is the share of cases that must pass, from 0 to 1, such as 0.9")
			case evaluation.Live && evaluation.Settings.Offline:
				return errors.New("--live asks a model and --offline does not; keep one")
			}
			text, err := readInput(command.Context(), input)
			if err != nil {
				return fmt.Errorf("--input: %w", err)
			}
			cases, err := eval.Parse(input, text)
			if err != nil {
				return err
			}
			if evaluation.Project, err = a.project(); err != nil {
				return err
			}
			showProgress(&evaluation, len(cases), quiet)
			report, err := evaluation.Run(command.Context(), cases)
			if err != nil {
				return err
			}
			return printEvaluation(report, asJSON)
		},
	}
	settings.register(command)
	flags := command.Flags()
	flags.StringVar(&input, "input", "", "a `FILE` with a JSON list of cases, or JSON Lines if it ends in .jsonl; - for stdin")
	flags.Float64Var(&evaluation.Threshold, "threshold", 0.67, "the `SHARE` of cases that must pass")
	flags.BoolVar(&evaluation.Live, "live", false, "ask the model even in cases with replies, which then answer only for people")
	flags.BoolVar(&evaluation.Reuse, "reuse", false, "take still-valid answers from the last run with each case's arguments")
	flags.BoolVar(&asJSON, "json", false, "print the report as one line of JSON")
	flags.BoolVarP(&quiet, "quiet", "q", false, "show no progress")
	return command
}

func (a *app) project() (*config.Project, error) {
	place, err := a.place()
	if err != nil {
		return nil, err
	}
	return place.Load()
}

func showProgress(evaluation *eval.Evaluation, count int, quiet bool) {
	ended := 0
	evaluation.OnCase = func(result eval.Result) {
		if ended++; !quiet && !result.Offline {
			fmt.Fprintf(os.Stderr, "[%d/%d] %s %s\n", ended, count, result.Verdict(), result.Title())
		}
	}
	evaluation.OnNotice = func(text string) { fmt.Fprintln(os.Stderr, "note: "+plain.Text(text)) }
	evaluation.OnStuck = exitStuck
	outliveClosedPipes()
}

// exitStuck ends the process, which is all that stops a script that cannot be interrupted.
func exitStuck(problem *effect.Problem) {
	fmt.Fprint(os.Stderr, "baton: "+plain.Problem(problem))
	os.Exit(exitCodes[effect.Failed])
}

func printEvaluation(report eval.Report, asJSON bool) (err error) {
	if asJSON {
		err = printJSON(report)
	} else {
		_, err = fmt.Print(report)
	}
	if err != nil {
		return err
	}
	if report.Stored() && (report.Status == effect.Stopped || report.Status == effect.Interrupted) {
		fmt.Fprintln(os.Stderr, "What has finished is kept. To go on from there, repeat the command with --reuse.")
	}
	return exitWith(report.Status)
}

// printCase serves show --as-case.
func printCase(history runtime.History, id string, filtered bool) error {
	if filtered {
		return errors.New("--as-case takes the whole run, so it cannot go with CALL, --role or --failed")
	}
	recorded, err := eval.Record(history, id)
	if err != nil {
		return err
	}
	return printJSON(recorded)
}
