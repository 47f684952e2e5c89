package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/baton/baton/cmd/internal/author"
	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/progress"
	"github.com/baton/baton/cmd/internal/scaffold"
	"github.com/baton/baton/runtime/effect"
)

// writeForGoal serves new --goal. The file comes with the text of an example. A draft is paid for, so the last one is
// kept even if it fails.
func (a *app) writeForGoal(ctx context.Context, place config.Place, file scaffold.File, name, goal string, settings config.Settings) error {
	if strings.TrimSpace(goal) == "" {
		return errors.New(`--goal is empty; say what the workflow should do, as in --goal "Label each file in inbox/"`)
	}
	project, err := place.Load()
	if err != nil {
		return err
	}
	display := progress.NewLines(os.Stderr, nil, progress.Options{Command: a.command()})
	draft, outcome, err := author.Job{
		Project: project, Settings: settings, Goal: goal, File: file.Path, Example: file.Text, OnStuck: exitStuck,
		OnEvent: func(event effect.Event) {
			// The run is not stored, so its id would be of no use.
			if event.Type != effect.EventAttempt {
				display.Event(event)
			}
		},
	}.Run(ctx)
	display.Print("") // It writes the lines that it has gathered.
	if err != nil {
		return err
	}
	if cost := outcome.Usage.CostUSD; cost != nil && *cost > 0 {
		fmt.Fprintf(os.Stderr, "cost $%.4f\n", *cost)
	}
	if file.Text = draft.Text; draft.Text != "" {
		if err := createWorkflow(place, file, name); err != nil {
			fmt.Print(plain.Text(draft.Text))
			return err
		}
		fmt.Println("created " + fromWorkspace(place, file))
	}
	if outcome.Status != effect.Done {
		if draft.Problem != "" {
			fmt.Fprintf(os.Stderr, "baton: the last draft still fails, so mend it by hand: %s\n", plain.Text(draft.Problem))
		}
		if outcome.Error != nil && outcome.Error.Kind != effect.KindFormat {
			// A stand-in cannot write a workflow, so new has no --offline to advise.
			message, _, _ := strings.Cut(outcome.Error.Message, "\n  pass --offline")
			fmt.Fprintln(os.Stderr, "baton: "+plain.Text(message))
		}
		return exitWith(outcome.Status)
	}
	if draft.Refusal != "" {
		fmt.Fprintln(os.Stderr, "note: its dry run got only as far as fail(): "+plain.Line(draft.Refusal, 200))
	}
	next := "run " + shellWord(name)
	for _, arg := range draft.Meta.Args {
		if arg.Required && arg.Default == nil {
			next += " " + shellWord(arg.Name+"=...")
		}
	}
	if len(draft.Meta.Allow) > 0 {
		next += " --allow " + shellWord(strings.Join(draft.Meta.Allow, ","))
	}
	fmt.Printf("Next: read it, then %s %s --dry-run\n", a.command(), next)
	return nil
}
