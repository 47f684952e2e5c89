package journal

import (
	"bytes"
	"os"
	"path/filepath"

	"github.com/baton/baton/runtime/effect"
)

// RemoveUnbegun deletes a journal whose process was killed before it recorded anything, so that the run can be
// started again under its ID. Any other journal stays.
func RemoveUnbegun(dir string) error {
	path := filepath.Join(dir, fileName)
	if _, err := os.Stat(path); err != nil {
		return nil // Creating the journal meets any other error.
	}
	lock, err := Lock(dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if bytes.Count(content, []byte("\n")) > 1 {
		return effect.Stopf(effect.KindConfig, "run %s has begun already; resume it", filepath.Base(dir))
	}
	return os.Remove(path)
}
