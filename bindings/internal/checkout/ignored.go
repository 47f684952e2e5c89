package checkout

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// readyFile, in git's record of a checkout, says that its setup has finished, and lists the ignored files it had then.
const readyFile = "baton-ready.json"

// ignored maps the path of each git-ignored file to its size and time.
func (c *Checkout) ignored(ctx context.Context) (map[string]string, error) {
	paths, err := c.own.List(ctx, "ls-files", "--others", "--ignored", "--exclude-standard", "-z")
	stamps := map[string]string{}
	for _, path := range paths {
		if stamp := stampOf(filepath.Join(c.root, path)); stamp != "" {
			stamps[path] = stamp
		}
	}
	return stamps, err
}

type readiness struct {
	Setup   []string
	Ignored map[string]string
}

// MarkReady notes that a setup command, which may be empty, has finished in the checkout.
func (c *Checkout) MarkReady(ctx context.Context, setup []string) error {
	stamps, err := c.ignored(ctx)
	if err != nil {
		return err
	}
	return c.writeReadiness(readiness{setup, stamps})
}

// Adopt marks a checkout without a setup as ready, and takes its ignored files for work.
func (c *Checkout) Adopt() error {
	if !c.isFilled() || exists(c.gitDir, readyFile) {
		return nil
	}
	return c.writeReadiness(readiness{})
}

func (c *Checkout) writeReadiness(ready readiness) error {
	encoded, _ := json.Marshal(ready) // They are strings.
	return os.WriteFile(filepath.Join(c.gitDir, readyFile), encoded, 0o600)
}

func (c *Checkout) readiness() (ready readiness, ok bool) {
	encoded, _ := os.ReadFile(filepath.Join(c.gitDir, readyFile))
	_, err := os.Stat(c.root)
	return ready, json.Unmarshal(encoded, &ready) == nil && err == nil
}

// Ready reports whether the checkout exists, and was marked ready after this setup command.
func (c *Checkout) Ready(setup []string) bool {
	ready, ok := c.readiness()
	return ok && slices.Equal(ready.Setup, setup)
}

const rescueSuffix = "-ignored"

func (c *Checkout) rescueFolder() string {
	return filepath.Join(c.repository.rescued, c.name()+rescueSuffix)
}

// RescueIgnored moves out the git-ignored files that have been made or changed since [Checkout.MarkReady], and reports
// whether there were any. Most are caches, but one may be the work.
func (c *Checkout) RescueIgnored(ctx context.Context, notice func(string)) (rescued bool, err error) {
	ready, ok := c.readiness()
	if !ok {
		return false, nil
	}
	stamps, err := c.ignored(ctx)
	if err != nil {
		return false, err
	}
	maps.DeleteFunc(stamps, func(path, stamp string) bool { return ready.Ignored[path] == stamp })
	paths := slices.Sorted(maps.Keys(stamps))
	for _, path := range paths {
		if err := move(filepath.Join(c.root, path), filepath.Join(c.rescueFolder(), path)); err != nil {
			return false, err
		}
	}
	// Hundreds of trees may each leave a cache.
	const shown = 3
	switch {
	case len(paths) == 0:
		return false, nil
	case c.repository.rescues.Add(1) > shown:
		notice("further worktrees left git-ignored files; see " + c.repository.rescued)
	default:
		notice(fmt.Sprintf("git-ignored files that were made in a worktree, such as %s, are in %s", paths[0], c.rescueFolder()))
	}
	return true, nil
}

// ReturnIgnored puts back what [Checkout.RescueIgnored] moved out, since later commands may need it.
func (c *Checkout) ReturnIgnored() error { return moveAll(c.rescueFolder(), c.root) }

// DeleteRescued deletes what [Checkout.RescueIgnored] has moved out of every checkout but those with some names.
func (r *Repository) DeleteRescued(except []string) error {
	entries, _ := os.ReadDir(r.rescued) // There is no such folder at first.
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), rescueSuffix); ok && !slices.Contains(except, name) {
			if err := os.RemoveAll(filepath.Join(r.rescued, entry.Name())); err != nil {
				return err
			}
		}
	}
	_ = os.Remove(r.rescued) // It stays unless it is empty.
	return nil
}
