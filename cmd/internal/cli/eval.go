package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/eval"
	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

type evalFlags struct {
	eval.Evaluation
	settings      config.Flags
	input, junit  string
	asJSON, quiet bool
}

func (a *app) evalCommand() *cobra.Command {
	var f evalFlags
	command := &cobra.Command{
		Use:   "eval NAME --input FILE",
		Short: "Run a workflow on a list of cases and score it",
		Long: `Run a workflow on a list of cases, all at once under shared caps, score it, and
say which cases have got worse since the last time.

A case is the workflow's arguments, with an optional "expect" (a subset of the
result), "$rubric" (what a model should check the result for) and "replies"
(scripted answers by label or role, in place of a model's). It passes if the run
is done, expect matches, the result does not say ok: false, and the judge agrees.`,
		Example: `  echo '[{"query": "Plan a weekly report", "expect": {"ok": true}}]' > cases.json
  baton eval managed-agent --input cases.json --offline
  baton eval managed-agent --input cases.json --compare haiku --compare sonnet --repeat 3`,
		Args:              takes(1, 1),
		Annotations:       map[string]string{printsOutcome: "yes"},
		ValidArgsFunction: a.completeWorkflow,
		RunE: func(command *cobra.Command, words []string) error {
			f.Workflow = words[0]
			f.Settings = f.settings.Over(config.Settings{})
			if err := f.check(); err != nil {
				return err
			}
			return a.evaluate(command.Context(), f)
		},
	}
	f.settings.DefineAll(command)
	flags := command.Flags()
	flags.StringVar(&f.input, "input", "", "a `FILE` of cases: a JSON list, .jsonl, .csv or .tsv; - for stdin")
	flags.Float64Var(&f.Threshold, "threshold", 0.67, "the `SHARE` of cases that must pass")
	flags.StringArrayVar(&f.Compare, "compare", nil, "run the cases on this `MODEL` too, side by side; give it once for each")
	flags.IntVar(&f.Repeat, "repeat", 1, "run each case `N` times")
	flags.StringVar(&f.Judge, "judge", "", "judge each result with a `WORKFLOW` that takes { args, result, case } and returns { pass, score, reason }")
	flags.StringVar(&f.JudgeModel, "judge-model", "", "the judge's `MODEL` (default: the run's)")
	flags.StringVar(&f.Baseline, "baseline", "", "compare with this `EVAL` (default: the last of these cases that finished)")
	flags.BoolVar(&f.Live, "live", false, "ask the model even in cases with replies, which then answer only for people")
	flags.BoolVar(&f.Reuse, "reuse", false, "take still-valid answers from the last run with each case's arguments")
	flags.BoolVar(&f.Fresh, "fresh", false, "start over, even if the last eval did not finish or was judged another way")
	flags.StringVar(&f.junit, "junit", "", "write a JUnit XML report to `FILE`")
	flags.BoolVar(&f.asJSON, "json", false, "print the report as one line of JSON")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "show no progress")
	return command
}

func (f evalFlags) check() error {
	switch {
	case f.input == "":
		return errors.New("name the file of cases with --input FILE; see `baton eval --help`")
	case !(f.Threshold >= 0 && f.Threshold <= 1):
		return errors.New("--threshold is the share of cases that must pass, from 0 to 1, such as 0.9")
	case f.Live && f.Settings.Offline:
		return errors.New("--live asks a model and --offline does not; keep one")
	case f.Reuse && f.Fresh:
		return errors.New("--reuse takes earlier answers and --fresh does not; keep one")
	case f.Repeat < 1:
		return errors.New("--repeat is how often to run each case: 1 or more")
	case slices.ContainsFunc(f.Compare, func(model string) bool { return strings.TrimSpace(model) == "" || strings.Contains(model, ",") }):
		return errors.New("--compare takes one model, so give it once for each: --compare haiku --compare sonnet")
	case f.junit != "" && isSameFile(f.junit, f.input):
		return errors.New("--junit would overwrite the cases; name another file, such as report.xml")
	}
	return nil
}

func isSameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

func (a *app) evaluate(ctx context.Context, f evalFlags) error {
	text, err := readInput(ctx, f.input)
	if err != nil {
		return fmt.Errorf("--input: %w", err)
	}
	if f.Cases, err = eval.Parse(f.input, text); err != nil {
		return err
	}
	if f.Project, err = a.project(); err != nil {
		return err
	}
	f.Project = f.Project.With(&f.Settings)
	if f.Input = f.input; f.input != "-" {
		path, _ := filepath.Abs(f.input) // The file has been read, so the folder is known.
		if inRoot, err := filepath.Rel(f.Project.Root, path); err == nil {
			f.Input = filepath.ToSlash(inRoot)
		}
	}
	// A report that cannot be written is refused before anything is paid, and an old one cannot pass for this one's.
	if err := writeJUnit(f.junit, eval.Report{}); err != nil {
		return err
	}
	showProgress(&f.Evaluation, f.quiet)
	report, err := f.Run(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(a.printReport(report, f.asJSON), writeJUnit(f.junit, report)); err != nil {
		return err
	}
	switch stopped := report.Status == effect.Stopped || report.Status == effect.Interrupted; {
	case report.Stored() && !report.Finished() && f.GoesOn():
		fmt.Fprintln(os.Stderr, "What has finished is kept. To go on from there, repeat the command"+map[bool]string{true: " without --fresh"}[f.Fresh]+".")
	case report.Stored() && stopped:
		fmt.Fprintln(os.Stderr, "What has finished is kept. To go on from there, repeat the command with --reuse.")
	}
	return exitWith(report.Status)
}

func writeJUnit(path string, report eval.Report) error {
	if path == "" {
		return nil
	}
	text, err := report.JUnit()
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o777)
	}
	if err == nil {
		err = os.WriteFile(path, text, 0o666)
	}
	if err != nil {
		return fmt.Errorf("--junit: %w", err)
	}
	return nil
}

func (a *app) project() (*config.Project, error) {
	place, err := a.place()
	if err != nil {
		return nil, err
	}
	return place.Load()
}

func showProgress(evaluation *eval.Evaluation, quiet bool) {
	ended, count := 0, 0
	evaluation.OnStart = func(trials int) { count = trials }
	evaluation.OnCase = func(result eval.Result) {
		if ended++; !quiet && (!result.Offline || result.Judge != nil && !result.Judge.Offline) {
			fmt.Fprintln(os.Stderr, strings.TrimSpace(fmt.Sprintf("[%d/%d] %s %s  %s", ended, count, result.Word(), result.Title(), plain.Line(result.Model, 60))))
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

func (a *app) printReport(report eval.Report, asJSON bool) error {
	if asJSON {
		return printJSON(report)
	}
	_, err := fmt.Print(report.Text(a.command()))
	return err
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
