package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/progress"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

type showFlags struct {
	call, role               string
	failed, all, raw, asJSON bool
}

func (a *app) showCommand() *cobra.Command {
	var flags showFlags
	var asCase bool
	command := &cobra.Command{
		Use:   "show RUN [CALL]",
		Short: "Show a run, or any of its calls in full",
		Long: `Show a run's latest attempt, even while it is going. With CALL (a number or a
label), --role or --failed, show those calls in full: request, transcript and result.`,
		Example:           "  baton show last\n  baton show last 3\n  baton show last 3 --raw\n  baton show last --role reviewer --json",
		Args:              takes(1, 2),
		ValidArgsFunction: a.completeRun,
		RunE: func(command *cobra.Command, words []string) error {
			history, id, err := a.findRun(words[0])
			if err != nil {
				return err
			}
			if len(words) > 1 {
				flags.call = words[1]
			}
			if asCase {
				return printCase(history, id, flags.filters())
			}
			out := bufio.NewWriter(os.Stdout)
			return errors.Join(flags.show(command.Context(), out, history, id, a.command()), out.Flush())
		},
	}
	command.Flags().StringVar(&flags.role, "role", "", "show the calls of one `ROLE`")
	command.Flags().BoolVar(&flags.failed, "failed", false, "show the calls that failed")
	command.Flags().BoolVar(&flags.raw, "raw", false, "show the requests as they were sent, with keys blanked")
	command.Flags().BoolVar(&asCase, "as-case", false, "print the run as one line that eval can replay for free")
	command.Flags().BoolVar(&flags.all, "all", false, "list file operations and timers too")
	command.Flags().BoolVar(&flags.asJSON, "json", false, "print JSON, with every request and result")
	return command
}

func (f showFlags) show(ctx context.Context, out io.Writer, history runtime.History, id, baton string) error {
	run, err := view.Read(history, id, nil)
	if err != nil {
		return err
	}
	calls, err := f.choose(run)
	if err != nil {
		return err
	}
	if f.raw {
		return printRaw(out, history, run, slices.DeleteFunc(calls, func(call *view.Call) bool { return f.call == "" && !call.IsAgent() }), f.asJSON)
	}
	if !f.asJSON && !f.filters() {
		run.CheckBranches(ctx, history)
		printOverview(out, run, calls, baton)
		return nil
	}

	if run, err = view.ReadCalls(history, id, calls); err != nil {
		return err
	}
	for i, call := range calls {
		calls[i] = run.Call(call.ID)
	}
	if f.asJSON {
		run.CheckBranches(ctx, history)
		line, err := effect.JSON(run.Report(calls))
		fmt.Fprintf(out, "%s\n", line)
		return err
	}
	for _, call := range calls {
		printCall(out, run, call)
	}
	failures := run.Report(nil).Failures
	for _, failure := range failures {
		if f.failed && f.role == "" && f.call == "" && failure.Kind == effect.KindScript {
			fmt.Fprintf(out, "== %s\n%s\n", plain.Line(failure.Label, 80), plain.Indent("", failure.Message))
		}
	}
	if len(calls)+len(failures) == 0 {
		fmt.Fprintln(os.Stderr, "No call failed in the latest attempt.")
	}
	return nil
}

func (f showFlags) filters() bool { return f.call != "" || f.role != "" || f.failed }

func (f showFlags) choose(run *view.Run) ([]*view.Call, error) {
	if id, err := strconv.Atoi(strings.TrimPrefix(f.call, "#")); err == nil && run.Call(id) != nil {
		return []*view.Call{run.Call(id)}, nil
	}
	calls := []*view.Call{}
	var labels, roles []string
	for _, call := range inTreeOrder(run) {
		labels, roles = append(labels, call.Label), append(roles, call.Role)
		if (f.call == "" || call.Label == f.call) && (f.role == "" || strings.EqualFold(call.Role, f.role)) &&
			(!f.failed || call.State == view.Failed) && (f.all || f.filters() || !call.IsMinor()) {
			calls = append(calls, call)
		}
	}
	if f.call != "" && !slices.Contains(labels, f.call) {
		return nil, fmt.Errorf("run %s has no call %q%s; `baton show %[1]s` lists them", run.Attempt.Run, f.call, effect.Suggest(f.call, labels))
	}
	if f.role != "" && len(calls) == 0 && !f.failed {
		return nil, fmt.Errorf("run %s has no call of the role %q%s", run.Attempt.Run, f.role, effect.Suggest(f.role, roles))
	}
	return calls, nil
}

// inTreeOrder lists the attempt's calls, each followed by those that it delegated.
func inTreeOrder(run *view.Run) (calls []*view.Call) {
	var add func(*view.Call)
	add = func(call *view.Call) {
		calls = append(calls, call)
		for _, delegate := range run.Delegates(call) {
			add(delegate)
		}
	}
	for _, call := range run.Calls {
		if call.Parent == 0 {
			add(call)
		}
	}
	return calls
}

func printOverview(out io.Writer, run *view.Run, calls []*view.Call, baton string) {
	attempt, outcome := run.Attempt, run.Report(nil).Outcome
	fmt.Fprintf(out, "run %s, attempt %d, of %s\n", attempt.Run, attempt.Number, plain.Line(attempt.Path, 200))
	if attempt.Args != nil {
		fmt.Fprintf(out, "args %s\n", plain.Line(string(attempt.Args), 200))
	}
	rows := [][]string{{"#", "STATE", "PHASE", "CALL", "TIME", "TOKENS", "COST", "NOTE"}}
	for _, call := range calls {
		row := []string{strconv.Itoa(call.ID), string(call.State), plain.Line(call.Phase, 20), plain.Line(progress.CallName(run, call), 70), "", "", "", strings.Join(notes(run, call), ", ")}
		if call.FinishedAt != 0 {
			row[4] = plain.Duration(call.Elapsed())
		}
		if call.Usage.Tokens() > 0 {
			row[5], row[6] = plain.Number(call.Usage.Tokens()), plain.Bill(call.Usage.Bill())
		}
		rows = append(rows, row)
	}
	if len(calls) > 0 {
		fmt.Fprintln(out)
		plain.Table(out, "", rows)
	}
	fmt.Fprint(out, progress.Summary(run, outcome, progress.Options{Command: baton, AllTotals: true}))
	for _, call := range calls {
		if printed := call.PrintedLast(); printed != "" {
			section(out, fmt.Sprintf("stdout of #%d %s", call.ID, call.Label), printed)
		}
	}
	if refusals := run.Refusals(); len(refusals) > 0 {
		fmt.Fprint(out, "\n-- refused\n")
		for _, refusal := range refusals {
			fmt.Fprintf(out, "#%d %s, %s: %s\n", refusal.Call, plain.Line(refusal.Label, 50), plain.Line(refusal.Tool, 70), plain.Line(refusal.Reason, 600))
		}
	}
	if len(outcome.Result) > 0 && string(outcome.Result) != "null" {
		section(out, "result", plain.Value(outcome.Result))
	}
}

// notes says where a call's result came from, and how its conversation went.
func notes(run *view.Run, call *view.Call) []string {
	all := []string{reuseNote(call)}
	if answer := call.Answer; answer != nil && answer.Expired {
		all = append(all, "not answered in time")
	} else if answer != nil && answer.By != "" {
		all = append(all, "answered by "+plain.Line(answer.By, 100))
	}
	if call.Turns > 1 || call.KeptTurns > 0 {
		all = append(all, plain.Count(call.Turns, "turn"))
	}
	if call.KeptTurns > 0 {
		all = append(all, plain.Number(call.KeptTurns)+" kept")
	}
	if call.Batch != 0 {
		all = append(all, fmt.Sprint("batch ", call.Batch))
	}
	if call.Compactions > 0 {
		all = append(all, plain.Count(call.Compactions, "compaction"))
	}
	if followed := run.Call(call.Follows); followed != nil {
		all = append(all, fmt.Sprint("follows #", followed.ID))
	}
	return slices.DeleteFunc(all, func(note string) bool { return note == "" })
}

func reuseNote(call *view.Call) string {
	switch {
	case call.Unchecked:
		return "reused, unchecked"
	case call.Reused && call.From == effect.FromCache:
		return "reused, from the cache"
	case call.Reused:
		return "reused"
	}
	return plain.Line(call.Why, 60)
}

func section(out io.Writer, title, text string) {
	fmt.Fprintf(out, "\n-- %s\n%s", plain.Line(title, 100), plain.Indent("", text))
}

func printCall(out io.Writer, run *view.Run, call *view.Call) {
	facts := slices.Concat([]string{string(call.State)}, notes(run, call), []string{plain.Line(call.Model, 80)})
	if call.Usage.Tokens() > 0 {
		facts = append(facts, plain.Count(call.Usage.Tokens(), "token"), "cost "+plain.Bill(call.Usage.Bill()))
	}
	if call.Site.Line > 0 {
		facts = append(facts, plain.Line(call.Site.String(), 200))
	}
	fmt.Fprintf(out, "== #%d %s\n%s\n", call.ID, progress.CallName(run, call), strings.Join(slices.DeleteFunc(facts, func(f string) bool { return f == "" }), ", "))
	hidden := []string{"model", "backend", "session", "follows", "fork", "check", "guidance"}
	// The steps name the same files, with their tokens.
	if slices.ContainsFunc(call.Steps, func(step effect.Step) bool { return step.Kind == "instructions" }) {
		hidden = append(hidden, "instructions")
	}
	for _, name := range slices.Sorted(maps.Keys(call.Request)) {
		if !slices.Contains(hidden, name) || !call.IsAgent() {
			section(out, name, plain.Value(call.Request[name]))
		}
	}
	for _, step := range call.Steps {
		section(out, strings.TrimSpace(strings.ReplaceAll(step.Kind, "_", " ")+" "+step.Tool), step.Text)
	}
	if len(call.Reads) > 0 {
		section(out, "files read", strings.Join(call.Reads, "\n"))
	}
	if len(call.Wrote) > 0 {
		section(out, "files written", strings.Join(call.Wrote, "\n"))
	}
	if failure := call.Failure; failure != nil {
		section(out, "failure: "+failure.Kind, failure.Message)
		for _, stream := range []string{"stdout", "stderr"} {
			if printed := call.Printed(stream); printed != "" {
				section(out, stream, printed)
			}
		}
		if failure.Text != "" {
			section(out, "what the model said", failure.Text)
		}
	} else if call.State == view.Done {
		section(out, "result", cmp.Or(plain.Value(call.Result), "(none)"))
	}
	fmt.Fprintln(out)
}
