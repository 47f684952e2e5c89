package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/scaffold"
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/workflows"
)

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Write a commented baton.toml, and types for editors",
		Long:  "Write a commented baton.toml in the project root, and types for editors in workflows/.\nA file that is already there is left as it is.",
		Args:  takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			place, err := a.place()
			if err != nil {
				return err
			}
			for _, file := range scaffold.Project() {
				switch created, err := file.Create(place.Root); {
				case err != nil:
					return err
				case created:
					fmt.Println("created " + fromWorkspace(place, file))
				case file.Path == scaffold.TypesFile && !file.IsCurrent(place.Root):
					fmt.Printf("kept    %s, which differs from this version's; delete it and run init again to update it\n", fromWorkspace(place, file))
				default:
					fmt.Println("kept    " + fromWorkspace(place, file))
				}
			}
			fmt.Printf("Next: %s new NAME\n", a.command())
			return nil
		},
	}
}

func (a *app) newCommand() *cobra.Command {
	var from, goal string
	var flags config.Flags
	command := &cobra.Command{
		Use:     "new NAME",
		Short:   "Start a workflow in workflows/",
		Example: "  baton new triage\n  baton new security-audit --from audit\n  baton new triage --goal \"Label each file in inbox/ as a bug or a question\"",
		Args:    takes(1, 1),
		RunE: func(command *cobra.Command, words []string) error {
			place, err := a.place()
			if err != nil {
				return err
			}
			file, name, err := scaffold.Workflow(words[0])
			if err == nil && from != "" {
				file.Text, err = bundledSource(from)
			}
			if err != nil {
				return err
			}
			settings := flags.Over(config.Settings{})
			if command.Flags().Changed("goal") {
				if err := checkFree(place, name); err != nil {
					return err
				}
				return a.writeForGoal(command.Context(), place, file, name, goal, settings)
			} else if settings.Model != "" || settings.Caps.Cost != nil {
				return errors.New("--model and --max-cost go with --goal")
			}
			var helpers []scaffold.File
			if from != "" {
				helpers, err = scaffold.Helpers(file, workflows.FS, place.Root)
			}
			if err == nil {
				err = createWorkflow(place, file, name)
			}
			if err != nil {
				return err
			}
			for _, helper := range helpers {
				if _, err := helper.Create(place.Root); err != nil {
					return err
				}
				fmt.Println("created " + fromWorkspace(place, helper))
			}
			next := fmt.Sprintf("run %s --offline", shellWord(name))
			if from != "" {
				next = "list " + shellWord(name)
			}
			fmt.Printf("created %s\nNext: %s %s\n", fromWorkspace(place, file), a.command(), next)
			return nil
		},
	}
	command.Flags().StringVar(&from, "from", "", "start from a copy of a bundled `WORKFLOW`")
	command.Flags().StringVar(&goal, "goal", "", "have a model write the workflow, for a goal in `WORDS`")
	flags.Define(command, "model", "the `MODEL` that writes it, as provider/model")
	flags.Define(command, "max-cost", "stop writing after spending `USD` (default 3)")
	return command
}

// checkFree refuses a name that a file of the project has, in any letter case and with any extension.
func checkFree(place config.Place, name string) error {
	catalog, err := place.Catalog()
	if err != nil {
		return err
	}
	for _, listing := range config.WithoutHelpers(catalog.List()) {
		inProject := !strings.HasPrefix(listing.Path, "bundled:") && !filepath.IsAbs(listing.Path)
		if inProject && strings.EqualFold(listing.Name, name) {
			return taken(listing.Path)
		}
	}
	return nil
}

func taken(path string) error {
	return fmt.Errorf("%s already exists; edit it, or choose another name", path)
}

func createWorkflow(place config.Place, file scaffold.File, name string) error {
	if err := checkFree(place, name); err != nil {
		return err
	}
	created, err := file.Create(place.Root)
	if err == nil && !created {
		return taken(fromWorkspace(place, file))
	}
	return err
}

func bundledSource(name string) (string, error) {
	if source, err := workflows.FS.ReadFile(strings.TrimSuffix(strings.ToLower(name), ".js") + ".js"); err == nil {
		return string(source), nil
	}
	names, _ := fs.Glob(workflows.FS, "*.js") // The pattern is valid.
	for i := range names {
		names[i] = strings.TrimSuffix(names[i], ".js")
	}
	return "", fmt.Errorf("--from: no bundled workflow is named %q%s; they are %s", name, effect.Suggest(name, names), strings.Join(names, ", "))
}

func fromWorkspace(place config.Place, file scaffold.File) string {
	// Both paths are absolute.
	path, _ := filepath.Rel(place.Workspace, filepath.Join(place.Root, filepath.FromSlash(file.Path)))
	return plain.Text(path)
}

// shellWord quotes a word, if it needs that, for a command that a person may paste.
func shellWord(word string) string {
	if strings.ContainsAny(word, " \t\n'\"$`\\*?&|;<>()[]{}#~!") {
		word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return plain.Text(word)
}
