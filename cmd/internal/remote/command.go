package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/remote/worker"
	"github.com/baton/baton/runtime"
)

// Commands returns the worker command.
func (e *Extension) Commands(place func() (config.Place, error)) []*cobra.Command {
	var concurrency int
	var allow []string
	var sandbox bool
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
			if concurrency < 1 && command.Flags().Changed("concurrency") {
				return errors.New("--concurrency must be 1 or more")
			}
			here, err := place()
			if err != nil {
				return err
			}
			project, err := here.Load()
			if err != nil {
				return err
			}
			return e.work(command.Context(), project, cmp.Or(concurrency, project.File.Concurrency, runtime.DefaultConcurrency), allow, sandbox)
		},
	}
	e.given.addConnectionFlags(command.Flags(), "the Temporal server's `HOST:PORT`")
	command.Flags().IntVar(&concurrency, "concurrency", 0, "perform `N` calls at once (default 16)")
	command.Flags().StringArrayVar(&allow, "allow", nil, "grant a `LIST` of permissions: write, shell, web")
	command.Flags().BoolVar(&sandbox, "sandbox", false, "confine bash to the workspace, without secrets or network")
	return []*cobra.Command{command}
}

func (e *Extension) work(ctx context.Context, project *config.Project, concurrency int, allow []string, sandbox bool) error {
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
	file := project.File
	return worker.Run(ctx, worker.Config{
		Client: client, TaskQueue: connection.taskQueue, Name: connection.options.Identity, Concurrency: concurrency,
		Globals: bindings.Config{
			Workspace: project.Workspace, Root: project.Root, Env: project.Env, Providers: file.Providers, Prices: file.Prices,
			Allow: slices.Concat(file.Allow, allow), FetchHosts: file.Fetch.AllowHosts, SearchURL: file.Search.URL,
			MCP: file.MCP, MCPJSON: project.MCPJSON, Sandbox: project.Sandbox(sandbox), PassEnv: file.PassEnv, Credentials: []string{connection.apiKey},
		},
		Say: func(line string) { fmt.Fprintln(os.Stderr, plain.Text(line)) },
	})
}
