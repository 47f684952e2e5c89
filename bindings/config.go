package bindings

import (
	"strings"

	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/llm"
)

// Families returns the models that the built-in aliases, such as sonnet, mean for a new run.
func Families() map[string]string { return models.Families() }

// FirstFamilies returns the [Config.Families] of a run that was stored without them.
func FirstFamilies() map[string]string { return models.FirstFamilies() }

// ModelList returns a name for several models, of which each is tried when those before it are unavailable.
func ModelList(names ...string) string { return strings.Join(names, models.ListSeparator) }

// Config sets up the standard globals. Only Workspace is required.
type Config struct {
	// Workspace is the absolute path of the folder that files, tools and commands are confined to.
	Workspace string
	// Root is the project root, where the search for role files ends. Default: Workspace.
	Root string
	// Base, if not empty, says that Workspace is someone else's. It is the folder of the project, Root or one below
	// it, whose roles, instructions and skills are used in place of the workspace's.
	Base string
	// CopyOf, if not empty, is the folder of which Workspace is a copy. Rules match paths as if the files were there.
	CopyOf string
	// Env is the environment, as KEY=value, that keys and base URLs are read from and that commands
	// inherit without those keys. Of two entries for one name the later holds. Default: the process's own.
	Env []string

	// Model is the run's model, and beats a workflow's meta.model.
	Model string
	// DefaultModel applies when neither Model nor meta.model is set. Default: one for the key in Env.
	DefaultModel string
	// KeyModel is what [Standard.KeyModel] gave at the run's last attempt. It beats the keys in Env, so that
	// a key added since then does not make the run pay again on another model.
	KeyModel string
	// Families is what [Families] gave when the run began. Keep it with a run and give it again on resume, since
	// a release in which sonnet means a newer model would make the run pay again.
	Families map[string]string
	// ReplyTokens is the output limit of a call without maxTokens. Default: 32,000.
	ReplyTokens int64
	// Aliases map short names to provider/model. Here and in the fields above, [ModelList] names several.
	Aliases map[string]string
	// Providers add to the built-in ones, or change them.
	Providers map[string]llm.Provider
	// Prices, by provider/model, add to the built-in table, or change it.
	Prices map[string]llm.Price
	// RequirePrice stops the run before a model without a price is called. Set it with a cost cap.
	RequirePrice bool
	// Batch sends the requests of calls without a batch option through the providers' batch APIs.
	Batch bool
	// Remote says that another machine performs the agents, so that resolving one needs no key here.
	Remote bool
	// Worker says that this is that machine, which has no person to ask for an approval.
	Worker bool
	// SharesProviders, if not nil, is globals with the same providers. Both then keep one limit on each provider's
	// concurrency, and heed what either learns of it.
	SharesProviders *Standard

	// Allow grants permissions: write, exec, shell, web. A rule such as Bash(npm test) grants that part of a tool.
	Allow []string
	// Rules are ask and deny rules, besides those of Claude Code's settings files in Root and in the home folder.
	Rules []Rule
	// NoHooks keeps the hooks of those files from running.
	NoHooks bool
	// Sandbox, if not nil, confines bash and exec. [New] fails where that cannot be enforced.
	Sandbox *Sandbox
	// FetchHosts are the private hosts that fetch, the global and the tool, may reach.
	FetchHosts []string
	// Secrets is the meta.secrets of the workflow to run. See [Standard.CheckSecrets].
	Secrets []string
	// Credentials are further values to blank, such as that of a flag.
	Credentials []string
	// CredentialSettings are more of them, in which $NAME stands for a variable of Env. Commands do not get those.
	CredentialSettings []string
	// Cache is the place of the run's cache, whose credentials are kept from commands and blanked.
	Cache string
	// PassEnv names the variables that commands get even under the sandbox, or if baton uses them as credentials.
	PassEnv []string
	// MCP holds the servers that mcp:SERVER names.
	MCP map[string]MCPServer
	// MCPJSON is the text of a .mcp.json, for the servers that MCP lacks. With it, no file of that name can be written.
	MCPJSON string
	// SearchURL is the SearXNG server that the search tool uses for a model without a search of its own.
	SearchURL string

	// Offline answers every agent with a stand-in, replaces no file that an offline run did not create,
	// and skips commands that are not read-only.
	Offline bool
	// DryRun is like Offline, but writes nothing, and reports the usage that real calls would have.
	DryRun bool
}

// A Sandbox lets commands write only in the workspace and a temporary folder, hides secrets from them, and gives
// them no network without the web permission.
type Sandbox struct {
	// Write lists further folders that commands may write in: absolute, from Root, or from ~.
	Write []string
}

// An MCPServer is started from Command, or reached at URL.
type MCPServer struct {
	Command []string `toml:"command"`
	// Env adds to the minimal environment of the command. $NAME in a value is taken from Config.Env.
	Env map[string]string `toml:"env"`
	URL string            `toml:"url"`
	// Headers go with each HTTP request. $NAME in a value is taken from Config.Env.
	Headers map[string]string `toml:"headers"`
}
