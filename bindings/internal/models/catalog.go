// Package models turns the names that people give to models into endpoints and prices.
package models

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

// The ways to reach a model: three HTTP APIs and two programs, which are also providers of the same name.
const (
	Anthropic  = "anthropic"
	Responses  = "responses"
	Chat       = "chat"
	ClaudeCode = "claude-code"
	Codex      = "codex"
)

// Converse is Bedrock's own API, which only its routes have.
const Converse = "converse"

// A Provider is a server or a program, with every default applied.
type Provider struct {
	Name, API, BaseURL string
	// KeyEnv is the variable that Key came from. It is empty if no key is needed.
	KeyEnv, Key string
	// Official says that BaseURL is the provider's own.
	Official bool
	NoTools  bool
	// Searches says that it has a web search of its own.
	Searches bool
	// NoBatches says that it is not worth asking for a batch.
	NoBatches bool
	Server    Server
	// Header, Concurrency, Context, Grammar and Vision are the user's settings.
	Header      http.Header
	Concurrency int
	Context     int64
	Grammar     *bool
	Vision      *bool
	// headerErr matters only if the provider is used.
	headerErr error
}

// IsProgram reports whether the provider is a coding agent.
func (p Provider) IsProgram() bool { return p.API == ClaudeCode || p.API == Codex }

// Backend identifies what answers, without any secret that the URL holds.
func (p Provider) Backend() string {
	// A cloud gives the same model in every region.
	if p.Server.Cloud {
		return p.Name
	}
	address, err := url.Parse(p.BaseURL)
	if err != nil || p.BaseURL == "" {
		return p.API
	}
	address.User, address.RawQuery = nil, ""
	return p.API + " " + address.String()
}

// cloudKeys name the variables with a cloud's key for models. Commands keep the rest of a cloud's credentials,
// which their own work may need.
var cloudKeys = []string{"AWS_BEARER_TOKEN_BEDROCK", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN", "ANTHROPIC_FOUNDRY_API_KEY"}

// ProgramKeys names the variables that each coding agent may take its credentials from.
var ProgramKeys = map[string][]string{
	ClaudeCode: {"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK", "ANTHROPIC_FOUNDRY_API_KEY"},
	Codex:      {"OPENAI_API_KEY", "CODEX_API_KEY", "AWS_BEARER_TOKEN_BEDROCK", "AZURE_OPENAI_API_KEY"},
}

// KeyNames returns, sorted, the names of the environment variables that hold a provider's key.
func KeyNames(configured map[string]llm.Provider) []string {
	names := slices.Concat(ProgramKeys[ClaudeCode], ProgramKeys[Codex], cloudKeys, []string{"OPENAI_ADMIN_KEY"})
	for _, p := range servers {
		names = append(names, p.keyEnv)
	}
	for _, p := range configured {
		names = append(append(names, p.KeyEnv), headerKeys(p.Headers)...)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// Config holds the settings that decide which model a name means. Its fields are those of bindings.Config.
type Config struct {
	Env                 map[string]string
	Model, DefaultModel string
	KeyModel            string
	Families            map[string]string
	Aliases             map[string]string
	Providers           map[string]llm.Provider
	Prices              map[string]llm.Price
}

// A Catalog knows the providers, aliases and prices of one run. It never changes.
type Catalog struct {
	config    Config
	providers map[string]Provider
}

// New checks the settings and returns their catalog.
func New(config Config) (*Catalog, error) {
	c := &Catalog{config, map[string]Provider{
		ClaudeCode: {Name: ClaudeCode, API: ClaudeCode, NoBatches: true, BaseURL: config.Env["ANTHROPIC_BASE_URL"]},
		Codex:      {Name: Codex, API: Codex, NoBatches: true, BaseURL: config.Env["OPENAI_BASE_URL"]},
	}}
	var names []string
	for _, server := range servers {
		if server.Name != "" {
			names = append(names, server.Name)
		}
	}
	for _, name := range append(names, slices.Sorted(maps.Keys(config.Providers))...) {
		if c.providers[name].IsProgram() {
			return nil, fmt.Errorf("[providers.%s]: that name belongs to a coding agent, which has its own settings; choose another", name)
		}
		provider, err := newProvider(name, config.Providers[name], config.Env)
		if err != nil {
			return nil, err
		}
		c.providers[name] = provider
	}
	for _, name := range slices.Sorted(maps.Keys(config.Aliases)) {
		if err := c.checkAlias(name); err != nil {
			return nil, fmt.Errorf("[aliases] %s: %w", name, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(config.Prices)) {
		if err := c.checkPrice(name); err != nil {
			return nil, fmt.Errorf("[prices.%q]: %w", name, err)
		}
	}
	return c, nil
}

func newProvider(name string, given llm.Provider, env map[string]string) (Provider, error) {
	base := builtIn(name)
	if base.Cloud && isOwnServer(given) {
		base = Server{}
	}
	p := Provider{
		Name:    name,
		BaseURL: strings.TrimRight(cmp.Or(given.BaseURL, strings.TrimSpace(env[base.baseURLEnv]), base.baseURL), "/"),
		KeyEnv:  cmp.Or(given.KeyEnv, base.keyEnv),
		API:     cmp.Or(given.API, base.api, Chat),
		NoTools: given.Tools != nil && !*given.Tools,
		Server:  base, Concurrency: given.Concurrency, Context: given.Context, Grammar: given.Grammar, Vision: given.Vision,
	}
	p.NoBatches = base.Cloud || !*cmp.Or(given.Batch, new(base.Name == "" || base.batches))
	p.Header, p.headerErr = headersFor(name, given.Headers, env)
	if p.API == Anthropic {
		p.BaseURL = strings.TrimSuffix(p.BaseURL, "/v1")
	}
	p.Key, p.Official = strings.TrimSpace(env[p.KeyEnv]), p.BaseURL == base.baseURL
	if name == "openai" && !p.Official && given.API == "" {
		p.API = Chat
	}
	p.Searches = *cmp.Or(given.Search, new(p.Official && (name == "anthropic" || name == "openai") && p.API != Chat))

	address, err := url.Parse(p.BaseURL)
	badURL := err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https"
	badURL = badURL && (!base.Cloud || p.BaseURL != "")
	switch apis := []string{Chat, Responses, Anthropic}; {
	case name == "" || strings.Contains(name, "/"):
		return p, fmt.Errorf("[providers.%q]: a provider's name is the part of provider/model before the slash", name)
	case !slices.Contains(apis, p.API):
		return p, fmt.Errorf("[providers.%s]: api is %q%s; use chat, responses or anthropic", name, p.API, effect.Suggest(p.API, apis))
	case badURL && given.BaseURL == "" && base.baseURLEnv != "":
		return p, fmt.Errorf("%s must be a URL such as %s", base.baseURLEnv, base.baseURL)
	case badURL:
		return p, fmt.Errorf(`[providers.%s]: base_url must be a URL such as "http://127.0.0.1:8000/v1"`, name)
	case p.Searches && p.API == Chat:
		return p, fmt.Errorf(`[providers.%s]: search = true needs api = "anthropic" or "responses"; name an engine under [search] instead`, name)
	case given.Concurrency < 0 || given.Context < 0:
		return p, fmt.Errorf("[providers.%s]: concurrency and context must be above 0; leave them out for their defaults", name)
	case strings.ContainsAny(p.KeyEnv, "-= $"):
		return p, fmt.Errorf("[providers.%s]: key_env takes the name of an environment variable, such as LOCAL_KEY, not the key itself", name)
	}
	return p, nil
}

// isOwnServer reports whether settings under a cloud's name describe an ordinary server, such as a gateway.
func isOwnServer(given llm.Provider) bool {
	address := strings.TrimRight(given.BaseURL, "/")
	return address != "" && (given.API != "" || given.KeyEnv != "" || strings.HasSuffix(address, "/v1") && !strings.HasSuffix(address, "/openai/v1"))
}

func (c *Catalog) provider(name string) (Provider, error) {
	provider, ok := c.providers[name]
	if !ok {
		known := slices.Sorted(maps.Keys(c.providers))
		return provider, fmt.Errorf("unknown provider %q%s; use one of %s, or define it under [providers] in baton.toml",
			name, effect.Suggest(name, known), strings.Join(known, ", "))
	}
	return provider, nil
}
