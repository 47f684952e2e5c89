package checkout

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
)

// conflictsFile, in git's record of a checkout, has the stamp of each file in conflict as the merge left it. Git
// puts no markers in some, such as a binary file, and leaves one side there. Only the stamp tells a choice of that
// side from no choice.
const conflictsFile = "baton-conflicts.json"

// Conflicts lists the files that git's index has in conflict.
func (c *Checkout) Conflicts(ctx context.Context) ([]string, error) {
	paths, err := c.own.List(ctx, "diff-files", "--name-only", "--diff-filter=U", "-z")
	return slices.Compact(paths), err
}

// MarkUnresolved notes that some files are as a merge has left them.
func (c *Checkout) MarkUnresolved(paths []string) error {
	stamps := map[string]string{}
	for _, path := range paths {
		stamps[path] = stampOf(filepath.Join(c.root, path))
	}
	encoded, _ := json.Marshal(stamps) // They are strings.
	return os.WriteFile(filepath.Join(c.gitDir, conflictsFile), encoded, 0o600)
}

// Unresolved lists those of [Checkout.MarkUnresolved] that have since been neither written, removed nor staged.
func (c *Checkout) Unresolved(ctx context.Context) ([]string, error) {
	if c.MergeHead() == "" {
		return nil, nil
	}
	var stamps map[string]string
	encoded, _ := os.ReadFile(filepath.Join(c.gitDir, conflictsFile))
	_ = json.Unmarshal(encoded, &stamps) // A merge that a command began has none.
	paths, err := c.Conflicts(ctx)
	return slices.DeleteFunc(paths, func(path string) bool {
		return stamps[path] == "" || stamps[path] != stampOf(filepath.Join(c.root, path))
	}), err
}
