package store

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/baton/baton/runtime/effect"
)

// stopFile is named after one attempt, so that a request which comes too late cannot stop the next.
func (s Runs) stopFile(id string, attempt int) string {
	return filepath.Join(s.Dir(id), fmt.Sprint("stop-", attempt))
}

// Stop asks a run's attempt to end as interrupted, whichever process is making it. It does not wait.
func (s Runs) Stop(id string) error {
	summary := s.Summary(id)
	if summary.Status != effect.Running {
		return fmt.Errorf("run %s is not running; its status is %s", id, summary.Status)
	}
	return os.WriteFile(s.stopFile(id, summary.Attempts), nil, 0o600)
}

// TakeStop reports whether [Runs.Stop] has been called for an attempt, and withdraws the request.
func (s Runs) TakeStop(id string, attempt int) bool { return os.Remove(s.stopFile(id, attempt)) == nil }
