package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/dryrun"
	"github.com/baton/baton/cmd/internal/graph"
	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

func (a *app) graphCommand() *cobra.Command {
	var args argFlags
	var allow []string
	var asJSON bool
	command := &cobra.Command{
		Use:   "graph RUN|NAME [key=value ...]",
		Short: "Draw a run or a workflow as a Mermaid flowchart",
		Long: `Draw a run as a Mermaid flowchart. A node is a place in the script that calls an
agent or asks a person; an arrow means "came after".

For a workflow, draw a dry run, which calls no model and writes nothing. It shows
the path that stand-in answers take.`,
		Example:           "  baton graph last\n  baton graph managed-agent > flow.mmd",
		Args:              takes(1, -1),
		ValidArgsFunction: a.completeWorkflow,
		RunE: func(command *cobra.Command, words []string) error {
			given, err := args.read(command.Context(), words[1:])
			if err != nil {
				return err
			}
			drawn, err := a.graphOf(command.Context(), words[0], given, allow)
			if err != nil {
				return err
			}
			if len(drawn.Nodes) == 0 {
				fmt.Fprintln(os.Stderr, "note: no agent was called and no question asked, so the graph is empty")
			}
			if asJSON {
				return printJSON(drawn)
			}
			_, err = fmt.Print(drawn.Mermaid())
			return err
		},
	}
	args.register(command)
	command.Flags().StringSliceVar(&allow, "allow", nil, "grant a `LIST` of permissions; with exec, a dry run runs read-only commands")
	command.Flags().BoolVar(&asJSON, "json", false, "print the nodes and edges as JSON")
	return command
}

// graphOf takes a reference for a workflow if there is one of that name, and else for a run.
func (a *app) graphOf(ctx context.Context, reference string, args json.RawMessage, allow []string) (*graph.Graph, error) {
	place, err := a.place()
	if err != nil {
		return nil, err
	}
	catalog, err := place.Catalog()
	if err != nil {
		return nil, err
	}
	workflow, loadErr := catalog.Load(reference)
	if workflow != nil && reference != "last" {
		return graphOfDryRun(ctx, place, workflow.Path, args, allow)
	}
	id, err := place.History().Find(reference)
	switch {
	case err != nil && reference == "last":
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("%s\n       %w", loadErr.Error(), err)
	case args != nil:
		return nil, fmt.Errorf("run %s has had its arguments; give them only with the name of a workflow", id)
	}
	return graph.Read(place.History(), id)
}

func graphOfDryRun(ctx context.Context, place config.Place, path string, args json.RawMessage, allow []string) (*graph.Graph, error) {
	project, err := place.Load()
	if err != nil {
		return nil, err
	}
	var run view.Run
	var order graph.Order
	// Agents neither write nor fetch in a dry run, so those need no consent. Read-only commands and requests do.
	granted := slices.Concat(project.File.Allow, allow)
	// One call at a time makes the order of results, and so the graph, the same each time.
	settings := config.Settings{DryRun: true, Concurrency: 1, Allow: append(allow, "write", "web"), Caps: runtime.Caps{Cost: new(0.0), Tokens: new(int64(0))}}
	engine, err := project.Engine(settings, func(engine *runtime.Config) {
		if !bindings.Grants(granted, "web") {
			dryrun.Skip(engine.Bindings[0].Handlers, "fetch")
		}
		engine.OnEvent = func(event effect.Event) { run.Apply(event); order.Apply(event) }
		engine.Ask = dryrun.FirstOption
		engine.OnStuck = func(problem *effect.Problem) {
			fmt.Fprint(os.Stderr, "baton: "+plain.Problem(problem))
			os.Exit(exitCodes[effect.Failed])
		}
	})
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	workflow, err := engine.Load(path)
	if err != nil {
		return nil, err
	}
	args = dryrun.WithPlaceholders(workflow.Meta, args, func(name, value string) {
		fmt.Fprintf(os.Stderr, "note: drawn with %s=%s; pass %[1]s=VALUE for another\n", plain.Line(name, 40), plain.Line(value, 40))
	})
	dry := engine.NewRun()
	outcome := dry.Attempt(ctx, workflow, runtime.Options{Args: args, Caps: settings.Caps})
	_ = dry.Close() // It stored nothing.

	drawn := graph.Build(&run, &order)
	if outcome.Error != nil && (len(drawn.Nodes) == 0 || outcome.Status == effect.Interrupted) {
		fmt.Fprint(os.Stderr, "baton: "+plain.Problem(outcome.Error))
		return nil, exitWith(outcome.Status)
	}
	if outcome.Error != nil {
		fmt.Fprint(os.Stderr, "note: the graph ends where the dry run did: "+plain.Problem(outcome.Error))
	}
	return drawn, nil
}
