package remote

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/remote/worker"
)

// Commands returns the worker command.
func (e *Extension) Commands(place func() (config.Place, error)) []*cobra.Command {
	var flags config.Flags
	command := &cobra.Command{
		Use:   "worker",
		Short: "Perform the agent calls of runs on other machines",
		Long: `Perform the agent calls of runs that were started with --temporal.

Start it in a clone of the project. It uses the providers, keys and permissions
of this machine, and a call gets only what both its run and the worker allow.
Ctrl-C finishes the calls in progress first.`,
		Example: "  baton-temporal worker --temporal localhost:7233 --concurrency 8 --allow write",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			here, err := place()
			if err != nil {
				return err
			}
			project, err := here.Load()
			if err != nil {
				return err
			}
			return e.work(command.Context(), project, flags.Over(config.Settings{}))
		},
	}
	e.given.addConnectionFlags(command.Flags(), "the Temporal server's `HOST:PORT`")
	flags.Define(command, "concurrency", "perform `N` calls at once (default 16)")
	flags.Define(command, "allow", "grant a `LIST` of permissions: write, shell, web")
	flags.Define(command, "sandbox", "confine bash to the workspace, without secrets or network")
	return []*cobra.Command{command}
}

func (e *Extension) work(ctx context.Context, project *config.Project, flags config.Settings) error {
	connection, err := newConnection(project, e.given)
	if err != nil {
		return err
	}
	if address := connection.options.HostPort; address == "" || address == off {
		return errors.New("a worker needs a server: pass --temporal HOST:PORT, or set TEMPORAL_ADDRESS")
	}
	client, err := connection.dial()
	if err != nil {
		return err
	}
	defer client.Close()
	globals := project.MachineConfig(flags)
	globals.Credentials = []string{connection.apiKey}
	return worker.Run(ctx, worker.Config{
		Client: client, TaskQueue: connection.taskQueue, Name: connection.options.Identity, Concurrency: project.InEffect(flags).Concurrency, Globals: globals,
		Say: func(line string) { fmt.Fprintln(os.Stderr, plain.Text(line)) },
	})
}
