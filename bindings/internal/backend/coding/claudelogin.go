package coding

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/process"
	"github.com/baton/baton/bindings/internal/secrets"
	"github.com/baton/baton/runtime/lazy"
)

// loginSettings and loginVariable pick what Claude Code needs from settings.json to reach a model.
var (
	loginSettings = []string{
		"apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "proxyAuthHelper", "modelOverrides",
		"forceLoginMethod", "forceLoginOrgUUID", "forceLoginGatewayUrl",
	}
	loginVariable = lazy.Regexp(`^(?:(?:ANTHROPIC|AWS|AZURE|GOOGLE|GCLOUD|CLOUDSDK|CLOUD_ML|VERTEX)_|` +
		`CLAUDE_CODE_(?:OAUTH_|CLIENT_|API_KEY_|SKIP_\w+_AUTH$|DISABLE_EXPERIMENTAL_BETAS$))`)
)

// cloudSwitches send Claude Code to a service that has ids of its own for the models.
var cloudSwitches = []string{
	"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_MANTLE", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY",
	"CLAUDE_CODE_USE_ANTHROPIC_AWS", "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", "CLAUDE_CODE_USE_GATEWAY",
}

func getenv(env []string, name string) string {
	value, _ := process.Getenv(env, name)
	return value
}

// claudeLogin returns the environment and the settings that keep the login in the user's settings.json, which
// --restricted ignores along with the permissions and hooks there. A key in env comes first, and then nothing is
// taken, so that it is not sent to a server that only the file names. A project's settings are never read: an agent
// that may write files could put a command in them.
func claudeLogin(env []string) (withLogin []string, settings json.RawMessage) {
	if getenv(env, "ANTHROPIC_API_KEY")+getenv(env, "ANTHROPIC_AUTH_TOKEN")+getenv(env, "CLAUDE_CODE_OAUTH_TOKEN") != "" {
		return env, nil
	}
	file := secrets.ClaudeSettings(env) // Without it, the program's stored login applies.
	withLogin = slices.Clone(env)
	for name, value := range file.Get("env").ForEach {
		if loginVariable().MatchString(name.Str) || slices.Contains(cloudSwitches, name.Str) || slices.Contains(process.NetworkVariables, name.Str) {
			withLogin = append(withLogin, name.Str+"="+value.String())
		}
	}
	kept := map[string]any{}
	for _, name := range loginSettings {
		if value := file.Get(name); value.Exists() {
			kept[name] = value.Value()
		}
	}
	if len(kept) > 0 {
		settings = wire.Raw(kept)
	}
	return withLogin, settings
}

// claudeModel gives the family's name where only Claude Code knows the id: on a cloud, or when the user has mapped
// the family. Elsewhere the id is better, since with a family's name it falls back to older models on an error.
func claudeModel(task Task) string {
	isOn := func(name string) bool {
		return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(getenv(task.Env, name)))
	}
	mapped := getenv(task.Env, "ANTHROPIC_DEFAULT_"+strings.ToUpper(task.Family)+"_MODEL") != ""
	if task.Family != "" && (mapped || slices.ContainsFunc(cloudSwitches, isOn)) {
		return task.Family
	}
	return task.Model
}
