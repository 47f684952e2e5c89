package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/baton/baton/cmd/internal/child"
	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/mcpserver"
	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/unattended"
	"github.com/baton/baton/cmd/internal/web"
)

// serverFlags are what serve and mcp share: the settings of the runs that they start.
type serverFlags struct {
	settings config.Flags
	maxRuns  int
}

// register takes the verb for what happens to a run past --max-runs.
func (f *serverFlags) register(command *cobra.Command, verb string) {
	f.settings.DefineAll(command)
	command.Flags().IntVar(&f.maxRuns, "max-runs", 4, verb+" a run while `N` others are going")
}

// runner checks the settings now, so that a mistake is told to whoever starts the server, not to its callers.
func (f *serverFlags) runner(a *app) (*child.Runner, error) {
	if f.maxRuns < 1 {
		return nil, errors.New("--max-runs must be 1 or more")
	}
	place, err := a.place()
	if err != nil {
		return nil, err
	}
	project, err := place.Load()
	if err != nil {
		return nil, err
	}
	settings := f.settings.Over(config.Settings{})
	engine, err := project.Engine(settings, nil)
	if err != nil {
		return nil, err
	}
	engine.Close()
	settings.Remote = engine.Settings.Remote
	return &child.Runner{Place: place, Settings: settings, MaxRuns: f.maxRuns}, nil
}

func (a *app) serveCommand() *cobra.Command {
	var flags serverFlags
	var address string
	var hosts []string
	command := &cobra.Command{
		Use:   "serve",
		Short: "Serve the web view and the HTTP API, and run schedules and webhooks",
		Long: `Serve a page for starting and following runs, and the HTTP API behind it. Run the
schedules and webhooks of baton.toml, and go on with the runs of the last server.

Every request to the API needs a token: the one in BATON_TOKEN, or else a new one
that is printed. The run flags are ceilings, which no caller can raise.`,
		Example: "  baton serve\n  baton serve --listen 127.0.0.1:9000 --max-cost 5 --allow write",
		Args:    takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			runner, err := flags.runner(a)
			if err != nil {
				return err
			}
			token, fragment, err := serverToken()
			if err != nil {
				return err
			}
			service, err := unattended.New(unattended.Config{Runner: runner, Clean: cleanForServer, Log: logLine})
			if err != nil {
				return err
			}
			listener, err := listen(address)
			if err != nil {
				return err
			}
			outliveClosedPipes()
			if err := service.Start(); err != nil {
				return err
			}
			if public, err := url.Parse(runner.Settings.URL); err == nil && public.Host != "" {
				hosts = append(hosts, public.Hostname())
			}
			fmt.Printf("http://%s/%s\n", reachableAt(listener), fragment)
			if fragment == "" {
				fmt.Fprintln(os.Stderr, "The token is the one in "+child.TokenVariable+".")
			}
			fmt.Fprintln(os.Stderr, "Serving. Ctrl-C ends, and interrupts the runs that were started here until the next start.")
			return web.Serve(command.Context(), listener, web.Config{Runner: runner, Service: service, Token: token, Hosts: hosts})
		},
	}
	flags.register(command, "queue")
	command.Flags().StringVar(&address, "listen", "127.0.0.1:7878", "listen on `ADDRESS`: a port, or host:port; port 0 picks a free one")
	command.Flags().StringSliceVar(&hosts, "host", nil, "also answer requests that are addressed to `NAME`")
	return command
}

func logLine(text string) { fmt.Fprintln(os.Stderr, "note: "+plain.Text(text)) }

func cleanForServer(ctx context.Context, project *config.Project, forced bool) {
	deleted, err := applyKeep(ctx, project, forced, logLine)
	if deleted > 0 {
		logLine(fmt.Sprintf("cleaned %s older than %s", plain.Count(deleted, "run"), project.File.Keep))
	}
	if err != nil {
		logLine("cannot clean old runs: " + err.Error())
	}
}

// serverToken returns the token and, if it is a new one, the part of a link that gives it to the page.
// One that was given is never printed, because a service's output goes to its logs.
func serverToken() (token, fragment string, err error) {
	if token = os.Getenv(child.TokenVariable); token == "" {
		token = rand.Text()
		return token, "#token=" + token, nil
	}
	if !regexp.MustCompile(`^[!-~]{16,}$`).MatchString(token) {
		return "", "", fmt.Errorf("%s must be 16 or more ASCII characters, with no spaces; `openssl rand -hex 16` makes one", child.TokenVariable)
	}
	return token, "", nil
}

// listen stays on loopback unless an address names another host.
func listen(address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = "", address
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, fmt.Errorf("--listen cannot be %q; write a port such as 7878, or an address such as 127.0.0.1:7878", address)
	}
	if host == "" {
		host = "127.0.0.1"
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		fmt.Fprintln(os.Stderr, "note: other machines can reach this address, and plain HTTP shows them the token; put TLS in front")
	}
	return listener, nil
}

func reachableAt(listener net.Listener) string {
	address := listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		return fmt.Sprint("127.0.0.1:", address.Port)
	}
	return address.String()
}

func (a *app) mcpCommand() *cobra.Command {
	var flags serverFlags
	command := &cobra.Command{
		Use:   "mcp",
		Short: "Offer each workflow as an MCP tool, on stdin and stdout",
		Long: `Offer each workflow as an MCP tool, on stdin and stdout, so that a coding agent
can call it by name and get only its result. The run flags apply to each run,
and no caller can raise them.`,
		Example: "  claude mcp add baton -- baton mcp --max-cost 5",
		Args:    takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			runner, err := flags.runner(a)
			if err != nil {
				return err
			}
			defer runner.Close()
			if isTerminal(os.Stdin) {
				fmt.Fprintln(os.Stderr, "Waiting for an MCP client on stdin; see `baton mcp --help`. Ctrl-C ends.")
			}
			err = mcpserver.Serve(command.Context(), runner, a.command(), version())
			if errors.Is(err, context.Canceled) {
				return nil
			}
			return err
		},
	}
	flags.register(command, "refuse")
	return command
}
