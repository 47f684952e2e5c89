package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/runtime"
)

func (a *app) catalog() (*runtime.Engine, error) {
	place, err := a.place()
	if err != nil {
		return nil, err
	}
	return place.Catalog()
}

func (a *app) listCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:     "list [NAME]",
		Short:   "List the workflows that can be run here, or describe one",
		Example: "  baton list\n  baton list managed-agent",
		Args:    takes(0, 1), ValidArgsFunction: a.completeWorkflow,
		RunE: func(_ *cobra.Command, words []string) error {
			engine, err := a.catalog()
			if err != nil {
				return err
			}
			if len(words) == 0 {
				return printListings(config.WithoutHelpers(engine.List()), asJSON)
			}
			workflow, err := engine.Load(words[0])
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(listingJSON(runtime.Listing{Workflow: workflow}))
			}
			describeWorkflow(workflow)
			return nil
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func listingJSON(listing runtime.Listing) any {
	entry := struct {
		Name     string       `json:"name"`
		Path     string       `json:"path"`
		Meta     runtime.Meta `json:"meta"`
		HiddenBy string       `json:"hiddenBy,omitempty"`
		Error    string       `json:"error,omitempty"`
	}{Name: listing.Name, Path: listing.Path, Meta: listing.Meta, HiddenBy: listing.HiddenBy}
	if listing.Err != nil {
		entry.Error = listing.Err.Error()
	}
	return entry
}

func printListings(listings []runtime.Listing, asJSON bool) error {
	slices.SortStableFunc(listings, func(a, b runtime.Listing) int { return strings.Compare(a.Name, b.Name) })
	entries, rows := []any{}, [][]string{{"NAME", "FROM", "DESCRIPTION"}}
	for _, listing := range listings {
		from, about := listing.Path, listing.Meta.Description
		if strings.HasPrefix(from, "bundled:") {
			from = "bundled"
		}
		if listing.HiddenBy != "" {
			about = "(hidden by " + listing.HiddenBy + ")"
		} else if listing.Err != nil {
			about = "(broken: " + listing.Err.Error() + ")"
		}
		entries = append(entries, listingJSON(listing))
		rows = append(rows, []string{plain.Line(listing.Name, 100), plain.Line(from, 200), plain.Line(about, 120)})
	}
	if asJSON {
		return printJSON(entries)
	}
	plain.Table(os.Stdout, "", rows)
	return nil
}

func describeWorkflow(workflow *runtime.Workflow) {
	meta := workflow.Meta
	fmt.Printf("%s (%s)\n", plain.Line(workflow.Name, 100), plain.Line(workflow.Path, 200))
	for _, text := range []string{meta.Description, meta.WhenToUse} {
		if text != "" {
			fmt.Print(plain.Indent("  ", text))
		}
	}
	if len(meta.Allow) > 0 {
		fmt.Print(plain.Indent("  ", "Needs --allow "+strings.Join(meta.Allow, ",")))
	}
	rows := [][]string{{"ARGUMENT", "TYPE", "DEFAULT", "DESCRIPTION"}}
	for _, arg := range meta.Args {
		kind, fallback := arg.Type, string(arg.Default)
		if len(arg.Enum) > 0 {
			var choices []string
			for _, choice := range arg.Enum {
				choices = append(choices, plain.Value(choice))
			}
			kind = strings.Join(choices, "|")
		}
		if arg.Required {
			fallback = "(required)"
		}
		rows = append(rows, []string{plain.Line(arg.Name, 40), plain.Line(kind, 60), plain.Line(fallback, 40), plain.Line(arg.Description, 200)})
	}
	if len(rows) > 1 {
		fmt.Println()
		plain.Table(os.Stdout, "  ", rows)
	}
}

// completeWorkflow offers the names of workflows, and then those of the chosen one's arguments.
func (a *app) completeWorkflow(_ *cobra.Command, words []string, _ string) (choices []cobra.Completion, _ cobra.ShellCompDirective) {
	engine, err := a.catalog()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	if len(words) == 0 {
		for _, listing := range config.WithoutHelpers(engine.List()) {
			if listing.HiddenBy == "" {
				choices = append(choices, cobra.CompletionWithDesc(plain.Line(listing.Name, 200), plain.Line(listing.Meta.Description, 80)))
			}
		}
		return choices, cobra.ShellCompDirectiveDefault
	}
	if workflow, err := engine.Load(words[0]); err == nil {
		for _, arg := range workflow.Meta.Args {
			choices = append(choices, cobra.CompletionWithDesc(plain.Line(arg.Name, 200)+"=", plain.Line(arg.Description, 80)))
		}
	}
	return choices, cobra.ShellCompDirectiveNoSpace | cobra.ShellCompDirectiveNoFileComp
}
