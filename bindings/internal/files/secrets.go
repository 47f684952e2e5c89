package files

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/secret"
)

// checkKeysKept refuses a write that would replace a key in a file with the text that was shown in its place.
func (w *Workspace) checkKeysKept(before File, content []byte) error {
	secrets := w.config.Secrets
	if !before.Exists() || markers(content) <= markers(before.Content) || secrets.Count(content) >= secrets.Count(before.Content) {
		return nil
	}
	return fmt.Errorf("%s was not changed: it holds a provider key or a secret, which is shown as %s, and this write would lose the key; "+
		"edit only the text around it, or move the key to .env", before.Name, secret.Marker)
}

// markers also counts those in UTF-16.
func markers(content []byte) int {
	return bytes.Count(bytes.ReplaceAll(content, []byte{0}, nil), []byte(secret.Marker))
}

// CheckCommand refuses a command whose input has [secret.Marker] and which names a file that holds a secret. What a
// command writes cannot be checked beforehand, and this is how one would lose the key. dir is its working folder.
func (w *Workspace) CheckCommand(dir, input string) error {
	if !strings.Contains(input, secret.Marker) {
		return nil
	}
	words := strings.FieldsFunc(input, func(r rune) bool { return r <= ' ' || strings.ContainsRune("\"'`<>|&;(),=\\", r) })
	for _, word := range slices.Compact(slices.Sorted(slices.Values(words))) {
		if !filepath.IsAbs(word) {
			word = filepath.Join(dir, word)
		}
		name, err := w.Relative(word)
		if err != nil {
			continue
		}
		if file, err := w.load(name); err == nil && w.config.Secrets.Holds(file.Content) {
			return fmt.Errorf("it was not run: %s holds a provider key or a secret, which is shown as %s, and writing that text back would lose the key; "+
				"change only the text around it", name, secret.Marker)
		}
	}
	return nil
}

// Secrets returns what must be blanked in the workspace's files before they are shown.
func (w *Workspace) Secrets() *secret.Set { return w.config.Secrets }
