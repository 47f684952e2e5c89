package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/queue"
	"github.com/baton/baton/cmd/internal/scratch"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// printsOutcome annotates the commands whose --json prints an outcome even for bad usage.
const printsOutcome = "printsOutcome"

func (a *app) runCommand() *cobra.Command {
	s := &session{app: a}
	var settings config.Flags
	var args argFlags
	command := &cobra.Command{
		Use:   "run NAME|PATH [key=value ...]",
		Short: "Run a workflow",
		Long:  "Run a workflow. Its result goes to stdout, and progress to stderr.",
		Example: `  baton run managed-agent query="Plan a weekly operations report" --offline
  baton run audit glob='src/**/*.go' --max-cost 5 --reuse last
  baton run ./draft.js --args @input.json --watch`,
		Args:              takes(1, -1),
		Annotations:       map[string]string{printsOutcome: "yes"},
		ValidArgsFunction: a.completeWorkflow,
		RunE: func(command *cobra.Command, words []string) (err error) {
			if s.place, err = a.place(); err != nil {
				return err
			}
			if s.options.Args, err = args.read(command.Context(), words[1:]); err != nil {
				return err
			}
			s.reference = words[0]
			s.settings = settings.Over(config.Settings{})
			return s.execute(command.Context())
		},
	}
	args.register(command)
	settings.DefineAll(command)
	s.register(command)
	command.Flags().BoolVar(&s.dryRun, "dry-run", false, "estimate calls and cost by phase; call no model and write nothing")
	command.Flags().StringVar(&s.id, "id", "", "give the run this `ID`")
	_ = command.Flags().MarkHidden("id") // The flag exists.
	command.Flags().StringVar(&s.reuse, "reuse", "", "take still-valid answers from an earlier `RUN`; last is this workflow's earlier ones")
	return command
}

func (a *app) resumeCommand() *cobra.Command {
	s := &session{app: a}
	var settings config.Flags
	command := &cobra.Command{
		Use:   "resume RUN",
		Short: "Continue a run, paying only for what is missing or has changed",
		Long: `Continue a run with its script as it is now. It keeps the run's arguments, and
its flags unless they are given again. RUN is an id, the start of one, or last.`,
		Example: `  baton resume last
  baton resume 3fa9 --max-cost 10
  baton resume last --redo 'review *'`,
		Args:              takes(1, 1),
		Annotations:       map[string]string{printsOutcome: "yes"},
		ValidArgsFunction: a.completeRun,
		RunE: func(command *cobra.Command, words []string) (err error) {
			if s.place, err = a.place(); err != nil {
				return err
			}
			if s.run, err = s.place.History().Open(words[0]); err != nil {
				return err
			}
			last := s.run.Last()
			s.place, s.settings = storedSettings(s.place, last)
			s.reference = last.Path
			s.settings = settings.Over(s.settings)
			if own := scratch.Holding(command.Context(), s.place.Root, last); own != nil {
				defer own.Empty()
				if err := own.Fill(command.Context(), false); err != nil {
					return err
				}
			}
			s.options.Args = last.GivenArgs
			s.options.Reuse, s.options.AlsoReuse = stillStored(s.place.History(), last)
			return s.execute(command.Context())
		},
	}
	settings.DefineAll(command)
	s.register(command)
	command.Flags().StringArrayVar(&s.options.Redo, "redo", nil, "run again the calls with this `LABEL`, role or number; * matches any text")
	command.Flags().BoolVar(&s.options.RetryFailed, "retry-failed", false, "retry the failed calls of an unfinished run too")
	return command
}

// storedSettings returns the place and the flags that an attempt had.
func storedSettings(place config.Place, attempt effect.Attempt) (_ config.Place, settings config.Settings) {
	if err := json.Unmarshal(attempt.Settings, &settings); err != nil {
		settings = config.Settings{Offline: attempt.Offline}
	}
	place.Workspace = filepath.Join(place.Root, filepath.FromSlash(attempt.Workspace))
	return place, settings
}

func (a *app) answerCommand() *cobra.Command {
	var by string
	command := &cobra.Command{
		Use:               "answer RUN QUESTION_ID TEXT",
		Short:             "Answer a question that a run is waiting on",
		Example:           "  baton answer last q1 yes\n  baton resume last",
		Args:              takes(3, -1),
		ValidArgsFunction: a.completeRun,
		RunE: func(_ *cobra.Command, words []string) error {
			history, id, err := a.findRun(words[0])
			if err != nil {
				return err
			}
			if err := history.AnswerAs(id, words[1], strings.Join(words[2:], " "), cmp.Or(by, os.Getenv("USER"), os.Getenv("USERNAME"))); err != nil {
				return err
			}
			if history.Running(id) {
				fmt.Fprintln(os.Stderr, "Recorded. The run is going, and will take it from here.")
			} else if _, served := queue.Find(history, id); served {
				fmt.Fprintf(os.Stderr, "Recorded. %s serve goes on with the run. If that is not up: %[1]s resume %s\n", a.command(), id)
			} else {
				fmt.Fprintf(os.Stderr, "Recorded. To go on: %s resume %s\n", a.command(), id)
			}
			return nil
		},
	}
	command.Flags().StringVar(&by, "by", "", "record that `NAME` answered (default: your login name)")
	return command
}

func (a *app) findRun(reference string) (runtime.History, string, error) {
	place, err := a.place()
	if err != nil {
		return runtime.History{}, "", err
	}
	id, err := place.History().Find(reference)
	if err != nil {
		if job, found := queue.Find(place.History(), reference); found && job.Refusal != nil {
			err = fmt.Errorf("run %s never began: %w", job.Run, job.Refusal.Error)
		} else if found {
			err = fmt.Errorf("run %s is queued, and begins once %s serve has a place for it", job.Run, a.name)
		}
	}
	return place.History(), id, err
}
