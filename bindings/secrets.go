package bindings

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/cache"
	"github.com/baton/baton/bindings/internal/mcp"
	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/internal/secrets"
)

// CheckSecrets says why a workflow with some meta.secrets cannot run, if it cannot. A nested workflow can list only
// those in [Config.Secrets], since commands would have inherited the others before it was loaded.
func (s *Standard) CheckSecrets(names []string) error {
	for _, name := range names {
		_, listed := s.known.Listed[name]
		switch {
		case s.known.IsModelKey(name):
			return fmt.Errorf("%s is a model provider's key, which scripts cannot use", name)
		case !listed:
			return fmt.Errorf("add %s to the meta.secrets of the workflow that you run, too", name)
		case s.live && s.known.Listed.Check(name) != nil:
			return s.known.Listed.Check(name)
		}
	}
	return nil
}

// secretsAndServers returns all that the settings show to be secret, and the MCP servers. Each needs the other:
// a server's settings hold secrets, and are filled in from an environment without the providers' keys.
func secretsAndServers(config Config) (known *secrets.Known, servers map[string]mcp.Server, err error) {
	from := secrets.Sources{
		Env: config.Env, Root: config.Root, Listed: config.Secrets, ModelKeys: append(models.KeyNames(config.Providers), cache.TokenName),
		Addresses: []string{config.SearchURL, config.Cache}, Clouds: cloudsOf(config), Values: config.Credentials, Pass: config.PassEnv,
		References: mcp.References(config.MCPJSON), Settings: config.CredentialSettings,
	}
	servers = map[string]mcp.Server{}
	if config.MCPJSON != "" {
		if servers, err = mcp.ParseJSON(config.MCPJSON, secrets.Collect(from).Env(secrets.ServerSettings)); err != nil {
			return nil, nil, err
		}
	}
	for name, server := range config.MCP {
		servers[name] = mcp.Server{Command: server.Command, Env: server.Env, URL: server.URL, Headers: server.Headers}
	}
	for _, server := range servers {
		from.Headers = append(from.Headers, server.Headers)
		from.Variables = append(from.Variables, server.Env)
		from.Addresses = append(from.Addresses, server.URL)
		from.Arguments = append(from.Arguments, server.Command...)
	}
	for _, provider := range config.Providers {
		from.Addresses = append(from.Addresses, provider.BaseURL)
		if provider.Headers != nil {
			from.Headers = append(from.Headers, *provider.Headers)
		}
	}
	return secrets.Collect(from), servers, nil
}

// cloudsOf returns the providers that the settings name. A cache in S3 signs in as Bedrock does.
func cloudsOf(config Config) (names []string) {
	for _, list := range append(slices.Collect(maps.Values(config.Aliases)), config.Model, config.DefaultModel) {
		for model := range strings.SplitSeq(list, models.ListSeparator) {
			provider, _, _ := strings.Cut(strings.TrimSpace(model), "/")
			names = append(names, provider)
		}
	}
	if strings.HasPrefix(config.Cache, "s3://") {
		names = append(names, "bedrock")
	}
	return names
}
