// Package cli is baton's command line.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/trace"
	"github.com/baton/baton/cmd/internal/tui"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

var exitCodes = map[effect.Status]int{
	effect.Done: 0, effect.Failed: 1, effect.Invalid: 2, effect.Stopped: 3, effect.Waiting: 4, effect.Incomplete: 5, effect.Interrupted: 130,
}

// An exitWith ends a command that has already said all there is to say.
type exitWith effect.Status

func (e exitWith) Error() string { return string(e) }

// app holds what every command shares.
type app struct {
	name string
	dir  string
	// remote is nil in the plain program.
	remote config.Remote
}

func (a *app) place() (config.Place, error) {
	place, err := config.Locate(a.dir)
	place.Remote = a.remote
	return place, err
}

// command is how a person starts this program in the same place again.
func (a *app) command() string {
	if a.dir == "" {
		return a.name
	}
	if strings.ContainsAny(a.dir, " \t\n'\"$`\\*?&|;<>()#~") {
		return a.name + " -C '" + plain.Text(strings.ReplaceAll(a.dir, "'", `'\''`)) + "'"
	}
	return a.name + " -C " + plain.Text(a.dir)
}

// Main runs the command line and returns the exit code.
func Main() int {
	a := &app{name: "baton"}
	return execute(a.rootCommand())
}

func execute(root *cobra.Command) int {
	tuneCollector()
	refuseRepeatedFlags(root)
	ctx, stop := interruptible()
	defer stop()
	command, err := root.ExecuteContextC(ctx)
	if lost := trace.Close(); lost != nil {
		fmt.Fprintln(os.Stderr, "note: the trace is not whole: "+plain.Text(lost.Error()))
	}
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitWith](err); ok {
		return exitCodes[effect.Status(status)]
	}
	outcome := runtime.Refused(err)
	fmt.Fprint(os.Stderr, "baton: "+plain.Problem(outcome.Error))
	if command.Annotations[printsOutcome] != "" && slices.Contains(os.Args, "--json") {
		_ = printJSON(outcome)
	}
	return exitCodes[outcome.Status]
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   a.name,
		Short: "Run multi-agent workflows written in JavaScript",
		Long: `baton runs multi-agent workflows written in JavaScript. It never pays twice for a
finished call, holds its caps, exits 0 only when the work is done, and hands
stuck work to a person.

Exit codes: 0 done, 1 failed, 2 invalid, 3 stopped, 4 waiting, 5 incomplete,
130 interrupted.`,
		Example: `  baton run managed-agent query="Plan a weekly operations report" --offline
  baton list
  baton resume last`,
		Version:       versionLine(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().StringVarP(&a.dir, "directory", "C", "", "work in `DIR` instead of the current folder")
	root.SetFlagErrorFunc(explainFlagError)
	root.AddCommand(
		a.runCommand(),
		a.resumeCommand(),
		a.answerCommand(),
		a.listCommand(),
		a.runsCommand(),
		a.showCommand(),
		a.diffCommand(),
		a.spendCommand(),
		a.cleanCommand(),
		a.cacheCommand(),
		a.batchCommand(),
		a.finalCommand(),
		a.graphCommand(),
		a.serveCommand(),
		a.mcpCommand(),
		a.evalCommand(),
		a.evalsCommand(),
		a.newCommand(),
		a.initCommand(),
		a.checkCommand(),
	)
	return root
}

func explainFlagError(command *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		command.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
		err = fmt.Errorf("%w%s", err, cmp.Or(effect.Suggest("--"+unknown.GetSpecifiedName(), names), " (put -- before text that starts with -)"))
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok && errors.Is(err, strconv.ErrSyntax) {
		err = fmt.Errorf("--%s cannot be %q", invalid.GetFlag().Name, invalid.GetValue())
	}
	return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
}

// takes checks the number of a command's arguments. most is -1 for no limit.
func takes(fewest, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < fewest || most >= 0 && len(args) > most {
			return fmt.Errorf("usage: %s; see `%s --help`", command.UseLine(), command.CommandPath())
		}
		return nil
	}
}

// interruptible returns a context that the first signal ends. The second ends the process.
func interruptible() (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		cancel(fmt.Errorf("received a signal (%v)", <-signals))
		<-signals
		tui.Restore()
		os.Exit(exitCodes[effect.Interrupted])
	}()
	return ctx, func() { signal.Stop(signals) }
}

// outliveClosedPipes makes a write to a closed stdout or stderr fail, where it would end the process and lose the
// calls that are being paid for. Ignoring the signal instead would be inherited by the script's commands.
func outliveClosedPipes() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }
