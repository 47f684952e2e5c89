package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/unattended"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// A checked is the verdict on one workflow.
type checked struct {
	Name  string          `json:"name"`
	Path  string          `json:"path"`
	Error *effect.Problem `json:"error"`
	// Agents says what its agents get of the project, which the survey describes.
	Agents []string `json:"agents,omitempty"`
	survey
}

func (a *app) checkCommand() *cobra.Command {
	var asJSON, isLive bool
	var flags config.Flags
	command := &cobra.Command{
		Use:   "check [NAME...]",
		Short: "Check the settings and workflows without running anything",
		Long: `Check baton.toml and .env, and the syntax, imports and meta of the named workflows,
or of all but the bundled ones. It says which instructions and skills their agents
get, which rules and hooks bind them, and what of .claude/ baton leaves out.
It exits 2 if anything is wrong.

With --live, it sends the model a few small requests instead, after saying what they
may cost. It reports whether the model gives an answer, a schema's value and a tool
call, reads an image and a PDF, hits its cache, and has usage with a price.
It exits 1 if one of the first three fails.`,
		Example: "  baton check\n  baton check triage ./draft.js\n  baton check --live --model bedrock/sonnet",
		ValidArgsFunction: func(command *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return a.completeWorkflow(command, nil, typed)
		},
		RunE: func(command *cobra.Command, names []string) error {
			project, err := a.project()
			if err != nil {
				return err
			}
			for _, warning := range project.Warnings {
				fmt.Fprintln(os.Stderr, "note: "+warning)
			}
			settings := flags.Over(config.Settings{})
			switch {
			case isLive && len(names) > 0:
				return errors.New("--live tries a model and no workflow; name the model with --model")
			case isLive:
				return checkLive(command.Context(), project, settings, asJSON)
			case settings.Model != "" || settings.Caps.Cost != nil:
				return errors.New("--model and --max-cost go with --live")
			}
			verdicts, found, err := checkWorkflows(command.Context(), project, names)
			if err != nil {
				return err
			}
			if asJSON {
				err = printJSON(verdicts)
			} else {
				printVerdicts(verdicts)
				found.print()
			}
			planIsSound := checkPlan(project, asJSON)
			if !planIsSound || slices.ContainsFunc(verdicts, func(verdict checked) bool { return verdict.Error != nil }) {
				return exitWith(effect.Invalid)
			}
			return err
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	command.Flags().BoolVar(&isLive, "live", false, "try the model with a few small paid requests")
	flags.Define(command, "model", "the `MODEL` that --live tries, as provider/model")
	flags.Define(command, "max-cost", "let --live spend up to `USD`")
	return command
}

// checkSettings resolve models without their keys. Permissions are granted when a workflow is run.
func checkSettings() config.Settings {
	return config.Settings{DryRun: true, Allow: []string{"write", "shell", "web"}}
}

// checkPlan finds what would keep serve from starting.
func checkPlan(project *config.Project, quiet bool) bool {
	plan, err := unattended.NewPlan(project, checkSettings())
	if err != nil {
		fmt.Fprintln(os.Stderr, plain.Text(err.Error()))
	}
	if err != nil || quiet {
		return err == nil
	}
	for _, due := range plan.Schedules {
		fmt.Printf("ok    schedule of %s, next at %s\n", plain.Line(due.Workflow, 200), due.Next(time.Now()).Format("Mon 2006-01-02 15:04 MST"))
	}
	for _, hook := range plan.Webhooks {
		fmt.Printf("ok    POST /hooks/%s starts %s\n", hook.Name, plain.Line(hook.Workflow, 200))
	}
	return true
}

func checkWorkflows(ctx context.Context, project *config.Project, names []string) ([]checked, survey, error) {
	var settings runtime.Config
	engine, err := project.Engine(checkSettings(), func(c *runtime.Config) { settings = *c })
	if err != nil {
		return nil, survey{}, err
	}
	defer engine.Close()
	if err := engine.Check(effect.Defaults{}); err != nil {
		return nil, survey{}, err
	}
	found, err := surveyOf(ctx, project, engine)
	if err != nil {
		return nil, found, err
	}

	verdicts := []checked{}
	for _, listing := range listingsToCheck(engine.Engine, names) {
		err := listing.Err
		if err == nil && len(listing.Meta.Secrets) > 0 {
			_, err = engine.Load(listing.Path)
		}
		if err == nil {
			err = settings.Admit(listing.Workflow)
		}
		if err == nil {
			if err = engine.Check(listing.Defaults()); err != nil {
				err = fmt.Errorf("meta: %s", strings.TrimPrefix(err.Error(), "agent: "))
			}
		}
		verdict := checked{Name: listing.Name, Path: listing.Path, survey: found}
		if err != nil {
			verdict.Error = runtime.Refused(err).Error
		} else {
			verdict.Agents = found.agentsOf(listing.Defaults())
		}
		verdicts = append(verdicts, verdict)
	}
	return verdicts, found, nil
}

// listingsToCheck returns the named workflows, or all but the bundled ones.
func listingsToCheck(engine *runtime.Engine, names []string) (listings []runtime.Listing) {
	all := engine.List()
	workflows := config.WithoutHelpers(all)
	if len(names) == 0 {
		return slices.DeleteFunc(workflows, func(listing runtime.Listing) bool { return strings.HasPrefix(listing.Path, "bundled:") })
	}
	for _, name := range names {
		workflow, err := engine.Load(name)
		if workflow == nil {
			workflow = &runtime.Workflow{Name: name, Path: name}
		}
		isNamed := func(listing runtime.Listing) bool { return listing.Path == workflow.Path }
		breaksImporter := func(listing runtime.Listing) bool {
			return listing.Err != nil && runtime.Refused(listing.Err).Error.File == workflow.Path
		}
		// A hook may name every file that changed. A helper need not load as a workflow, only as an import.
		if slices.ContainsFunc(all, isNamed) && !slices.ContainsFunc(workflows, isNamed) && !slices.ContainsFunc(workflows, breaksImporter) {
			err = nil
		}
		listings = append(listings, runtime.Listing{Workflow: workflow, Err: err})
	}
	return listings
}

func printVerdicts(verdicts []checked) {
	if len(verdicts) == 0 {
		fmt.Println("The settings are valid. There are no workflows here yet; `baton new NAME` starts one.")
	}
	for _, verdict := range verdicts {
		path := plain.Line(verdict.Path, 200)
		if verdict.Error == nil {
			fmt.Println("ok    " + path)
			for _, line := range verdict.Agents {
				fmt.Println("        " + plain.Line(line, 400))
			}
			continue
		}
		fmt.Println("FAIL  " + path)
		if verdict.Error.Line == 0 {
			fmt.Fprint(os.Stderr, path+": ")
		}
		fmt.Fprint(os.Stderr, plain.Problem(verdict.Error))
	}
}
