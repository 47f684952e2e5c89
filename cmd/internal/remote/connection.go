package remote

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"

	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/runtime/effect"
)

const (
	defaultTaskQueue = "baton"
	apiKeyVariable   = "TEMPORAL_API_KEY"
)

// A connection is how to reach Temporal: the flags, over the environment, over temporal.toml.
type connection struct {
	options   client.Options
	taskQueue string
	apiKey    string
}

// environment lets Temporal's settings come from .env too.
type environment struct{ *config.Project }

func (e environment) Environ() []string { return e.Env }

func (e environment) LookupEnv(name string) (string, bool) {
	value := e.Getenv(name)
	return value, value != ""
}

func newConnection(project *config.Project, flags flagValues) (*connection, error) {
	profile, err := envconfig.LoadClientConfigProfile(envconfig.LoadClientConfigProfileOptions{
		ConfigFileProfile: flags[flagProfile], EnvLookup: environment{project},
	})
	if err != nil {
		return nil, fmt.Errorf("cannot read Temporal's settings: %w", err)
	}
	profile.Address = cmp.Or(flags[flagAddress], profile.Address)
	profile.Namespace = cmp.Or(flags[flagNamespace], profile.Namespace, client.DefaultNamespace)
	applyTLS(&profile, flags)
	options, err := profile.ToClientOptions(envconfig.ToClientOptionsRequest{})
	if err != nil {
		return nil, fmt.Errorf("%w; check the --tls- flags", err)
	}
	host, _ := os.Hostname()
	options.Identity = fmt.Sprintf("%d@%s", os.Getpid(), host)
	options.Logger = log.NewStructuredLogger(slog.New(slog.DiscardHandler))
	return &connection{options: options, taskQueue: cmp.Or(flags[flagTaskQueue], defaultTaskQueue), apiKey: profile.APIKey}, nil
}

func applyTLS(profile *envconfig.ClientConfigProfile, flags flagValues) {
	if cmp.Or(flags[flagTLS], flags[flagCert], flags[flagKey], flags[flagCA], flags[flagServerName]) == "" {
		return
	}
	tls := cmp.Or(profile.TLS, &envconfig.ClientConfigTLS{})
	tls.Disabled, tls.ServerName = flags[flagTLS] == "false", cmp.Or(flags[flagServerName], tls.ServerName)
	if path := flags[flagCert]; path != "" {
		tls.ClientCertPath, tls.ClientCertData = path, nil
	}
	if path := flags[flagKey]; path != "" {
		tls.ClientKeyPath, tls.ClientKeyData = path, nil
	}
	if path := flags[flagCA]; path != "" {
		tls.ServerCACertPath, tls.ServerCACertData = path, nil
	}
	profile.TLS = tls
}

func (c *connection) dial() (client.Client, error) {
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	connected, err := client.DialContext(ctx, c.options)
	if err != nil {
		return nil, effect.Stopf(effect.KindConfig, "cannot reach Temporal at %s (%v); check that it is running, and --temporal, --tls and %s",
			c.options.HostPort, err, apiKeyVariable)
	}
	return connected, nil
}
