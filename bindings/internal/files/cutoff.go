package files

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/baton/baton/runtime/effect"
)

var processStart = time.Now()

// Recover looks at the file of a write that was cut off, and returns its hash. A write is atomic, so the file is as it
// was before or after, unless someone has changed it since. If it is as after, host is told, since it may not have been.
func (w *Workspace) Recover(ctx context.Context, host effect.Host, planned effect.Change) (string, error) {
	host = w.observer(host)
	name, err := w.follow(planned.Path, writing)
	if err != nil {
		return "", err
	}
	if err := host.BeginWrite(ctx, false); err != nil {
		return "", err
	}
	defer w.lock(name)()
	removeLeftTemporaries(filepath.Dir(w.absolute(name)))
	file, err := w.load(name)
	if err == nil && file.Hash == planned.After {
		host.Wrote(planned)
	}
	return file.Hash, err
}

// removeLeftTemporaries removes what a killed process was writing in a folder.
func removeLeftTemporaries(folder string) {
	entries, _ := os.ReadDir(folder) // The folder may not have been made yet.
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), temporaryPrefix) {
			continue
		}
		// File times are coarse, so one of this process's own may seem a little older than the process.
		if info, err := entry.Info(); err == nil && info.ModTime().Before(processStart.Add(-20*time.Millisecond)) {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
}
