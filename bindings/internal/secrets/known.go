// Package secrets keeps the one list of all that baton knows to be secret, and builds the environment of every
// program that it starts. It also puts the values of meta.secrets into requests.
package secrets

import (
	"os"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/secret"
)

// Sources say where a run's secrets are.
type Sources struct {
	// Env is the whole environment, as KEY=value.
	Env []string
	// Root is the folder of .env, or empty.
	Root string
	// Listed is meta.secrets.
	Listed []string
	// ModelKeys name the variables that hold a model provider's key. No script or MCP server can ask for one.
	ModelKeys []string
	// Headers are those of providers and MCP servers, and Variables the environments of MCP servers. $NAME in a value
	// stands for a variable.
	Headers, Variables []map[string]string
	// Addresses are the URLs that baton connects to, and Arguments those of the programs that it starts.
	Addresses, Arguments []string
	// References name further variables that settings take their values from.
	References []string
	// Clouds are those of "bedrock", "vertex" and "azure" that the run's settings have baton sign in to.
	Clouds []string
	// Values are credentials that come from elsewhere, such as a flag.
	Values []string
	// Settings are credentials in which $NAME stands for a variable, whose value is then one too.
	Settings []string
	// Pass names the variables that the project wants commands to have. A final * stands for any ending.
	Pass []string
}

// Known is all that one run knows to be secret. Its Set blanks it.
type Known struct {
	*secret.Set
	// Values are what the Set was made of.
	Values []string
	Listed Listed

	env  []string
	pass []string
	// modelKeys and withheld hold names in upper case. withheld are baton's other credentials.
	modelKeys, withheld map[string]bool
}

// Variables that hold baton's own credentials. A * stands for any text.
var (
	tokenVariables = []string{
		"BATON_TOKEN", "TEMPORAL_API_KEY", "TEMPORAL_TLS_CLIENT_KEY_DATA", "TEMPORAL_CODEC_AUTH",
	}
	headerVariables  = []string{"*_CUSTOM_HEADERS", "OTEL_EXPORTER_OTLP_*HEADERS", "TEMPORAL_GRPC_META_*"}
	addressVariables = []string{
		"BATON_CACHE", "ANTHROPIC_*BASE_URL", "OPENAI_BASE_URL", "AWS_BEDROCK_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "AZURE_OPENAI_ENDPOINT",
		"AWS_ENDPOINT_URL*", "OTEL_EXPORTER_OTLP_*ENDPOINT",
	}
	// cloudVariables are always blanked. Commands lose them only where baton signs in with them, since their own
	// work may need them.
	cloudVariables = map[string][]string{
		"bedrock": {"AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN"},
		"vertex":  {"CLOUDSDK_AUTH_ACCESS_TOKEN", "GOOGLE_OAUTH_ACCESS_TOKEN"},
		"azure":   {"AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PASSWORD", "AZURE_PASSWORD"},
	}
)

// Collect makes the list. It reads the few files that hold a login which baton uses.
func Collect(from Sources) *Known {
	k := &Known{Listed: readListed(from.Listed, from.Env), env: from.Env, pass: from.Pass, modelKeys: map[string]bool{}, withheld: map[string]bool{}}
	for _, name := range from.ModelKeys {
		k.modelKeys[strings.ToUpper(name)] = true
	}
	examples := envExamples(from.Root)
	for _, entry := range slices.Concat(from.Env, loginFiles(from.Env)) {
		name, value, _ := strings.Cut(entry, "=")
		k.addVariable(strings.ToUpper(name), strings.TrimSpace(value), examples)
	}
	for _, cloud := range from.Clouds {
		for _, name := range cloudVariables[cloud] {
			k.withheld[name] = true
		}
	}
	// Without its secret, the key's ID would keep the AWS CLI from falling back to a profile.
	k.withheld["AWS_ACCESS_KEY_ID"] = k.withheld["AWS_SECRET_ACCESS_KEY"]
	references := k.addSettings(from)
	used := secret.NewSet(k.Values)
	for _, name := range references {
		if used.Holds([]byte(getenv(from.Env, name))) {
			k.withheld[strings.ToUpper(name)] = true
		}
	}
	for name, value := range k.Listed {
		if k.Listed.Check(name) == nil {
			k.Values = append(k.Values, value)
		}
	}
	k.Values = slices.Compact(slices.Sorted(slices.Values(k.Values)))
	k.Set = secret.NewSet(k.Values)
	return k
}

// addVariable does not guess that a value is secret if the project publishes it among its examples.
func (k *Known) addVariable(name, value, examples string) {
	var found []string
	switch {
	case k.modelKeys[name], isCloudVariable(name):
		found = inCredential(value)
	case matchesAny(name, tokenVariables):
		found = inCredential(value)
		k.withheld[name] = true
	case matchesAny(name, headerVariables):
		found = inHeaderVariable(name, value)
		k.withheld[name] = true
	case matchesAny(name, addressVariables):
		found = inAddress(value, canBeBlanked)
		k.withheld[name] = k.withheld[name] || hasCredentials(value)
	case isProxy(name):
		found = inAddress(value, canBeBlanked)
	default:
		found = keep(func(guess string) bool { return !strings.Contains(examples, guess) }, inOtherVariable(name, value)...)
	}
	k.Values = append(k.Values, found...)
}

func isCloudVariable(name string) bool {
	for _, names := range cloudVariables {
		if slices.Contains(names, name) {
			return true
		}
	}
	return false
}

// addSettings takes in the credentials in baton.toml, .mcp.json and the flags, and returns the variables that they name.
func (k *Known) addSettings(from Sources) (references []string) {
	references = slices.Clone(from.References)
	expand := func(text string) string {
		return os.Expand(text, func(name string) string {
			if name == "$" {
				return name
			}
			references = append(references, name)
			return getenv(from.Env, name)
		})
	}
	for _, headers := range from.Headers {
		for name, value := range headers {
			k.Values = append(k.Values, inHeader(name, expand(value))...)
		}
	}
	for _, variables := range from.Variables {
		for name, value := range variables {
			k.Values = append(k.Values, inOtherVariable(strings.ToUpper(name), expand(value))...)
		}
	}
	for _, address := range from.Addresses {
		k.Values = append(k.Values, inAddress(address, canBeBlanked)...)
	}
	k.Values = append(k.Values, inArguments(from.Arguments)...)
	firstNamed := len(references)
	for _, setting := range from.Settings {
		k.Values = append(k.Values, inCredential(expand(setting))...)
	}
	for _, name := range references[firstNamed:] {
		k.Values = append(k.Values, inCredential(getenv(from.Env, name))...)
		k.withheld[strings.ToUpper(name)] = true
	}
	for _, value := range from.Values {
		k.Values = append(k.Values, inCredential(value)...)
	}
	return references
}

// IsModelKey reports whether a variable holds a model provider's key.
func (k *Known) IsModelKey(name string) bool { return k.modelKeys[strings.ToUpper(name)] }

// matchesAny reports whether a name fits one of some patterns, in which one * stands for any text.
func matchesAny(name string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		start, end, hasStar := strings.Cut(pattern, "*")
		rest, starts := strings.CutPrefix(name, start)
		return starts && (rest == "" && end == "" || hasStar && strings.HasSuffix(rest, end))
	})
}
