package files

import (
	"fmt"
	"strings"

	"github.com/baton/baton/runtime/effect"
)

// Blanked is what scripts and models see in place of a provider's key or a listed secret.
const Blanked = "[secret]"

// checkKeysKept refuses a write that would replace a key in a file with the text that was shown in its place.
func (w *Workspace) checkKeysKept(before File, content []byte) error {
	if len(w.config.Secrets) == 0 || !before.Exists() {
		return nil
	}
	old, text := effect.Text(before.Content), effect.Text(content)
	for _, secret := range w.config.Secrets {
		if strings.Count(text, secret) < strings.Count(old, secret) &&
			strings.Count(text, Blanked) > strings.Count(old, Blanked) {
			return fmt.Errorf("%s was not changed: it holds a provider key or a secret, which is shown as %s, and this write would lose the key; "+
				"edit only the text around it, or move the key to .env", before.Name, Blanked)
		}
	}
	return nil
}
