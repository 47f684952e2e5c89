package store

import (
	"os"
	"path/filepath"
)

// AliveFile returns the file whose time of modification is when a process last worked on the run.
func (s Runs) AliveFile(id string) string { return filepath.Join(s.Dir(id), "alive") }

// MarkAlive writes to the [Runs.AliveFile], so that its time comes from the same clock as those of the workspace's
// files. A failure only makes the run seem to have died sooner, so that more is checked again.
func (s Runs) MarkAlive(id string) {
	if file, err := os.OpenFile(s.AliveFile(id), os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		_, _ = file.WriteString("\n")
		_ = file.Close()
	}
}
