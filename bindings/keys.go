package bindings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/files"
)

// CheckSecrets says why a workflow with some meta.secrets cannot run, if it cannot. A nested workflow can list only
// those in [Config.Secrets], since commands would have inherited the others before it was loaded.
func (s *Standard) CheckSecrets(names []string) error {
	for _, name := range names {
		_, listed := s.listed[name]
		switch {
		case slices.ContainsFunc(s.keyNames, func(key string) bool { return strings.EqualFold(key, name) }):
			return fmt.Errorf("%s is a model provider's key, which scripts cannot use", name)
		case !listed:
			return fmt.Errorf("add %s to the meta.secrets of the workflow that you run, too", name)
		case s.live && s.listed.Check(name) != nil:
			return s.listed.Check(name)
		}
	}
	return nil
}

// withoutKeys splits an environment into what commands may see, and the keys that are worth blanking.
func withoutKeys(env, keyNames []string) (keyless, secrets []string) {
	keyless = []string{}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if !slices.ContainsFunc(keyNames, func(key string) bool { return strings.EqualFold(key, name) }) {
			keyless = append(keyless, entry)
		} else if value = strings.TrimSpace(value); looksSecret(value) {
			secrets = append(secrets, value)
		}
	}
	return keyless, secrets
}

var placeholders = []string{
	"lm-studio", "lmstudio", "not-needed", "not_needed", "not-required", "sk-no-key-required", "no-key-required", "placeholder", "anything", "changeme",
}

// looksSecret is false for the placeholders that local servers take, such as "ollama" or "1234567890":
// blanking those would damage ordinary text and numbers.
func looksSecret(value string) bool {
	return len(value) >= 8 && strings.Trim(value, "0123456789") != "" && !strings.ContainsAny(value, `"\`) &&
		!slices.Contains(placeholders, strings.ToLower(value))
}

func blanker(secrets []string) func(string) string {
	var pairs []string
	for _, secret := range secrets {
		pairs = append(pairs, secret, files.Blanked)
	}
	return strings.NewReplacer(pairs...).Replace
}
