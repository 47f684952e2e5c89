package checkout

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// readyFile, in git's record of a checkout, says that its setup has finished, and lists the ignored files it had then.
const readyFile = "baton-ready.json"

// ignored maps the path of each git-ignored file to its size and time.
func (c *Checkout) ignored(ctx context.Context) (map[string]string, error) {
	paths, err := c.own.List(ctx, "ls-files", "--others", "--ignored", "--exclude-standard", "-z")
	stamps := map[string]string{}
	for _, path := range paths {
		if info, err := os.Lstat(filepath.Join(c.root, path)); err == nil {
			stamps[path] = fmt.Sprint(info.Size(), info.ModTime().UnixNano())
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
	encoded, _ := json.Marshal(readiness{setup, stamps}) // They are strings.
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

func (c *Checkout) rescueFolder() string {
	return filepath.Join(c.repository.rescued, filepath.Base(c.root)+"-ignored")
}

// RescueIgnored moves out the git-ignored files that have been made or changed since [Checkout.MarkReady]. Most
// are caches, but one may be the work.
func (c *Checkout) RescueIgnored(ctx context.Context, notice func(string)) error {
	stamps, err := c.ignored(ctx)
	ready, _ := c.readiness()
	first := ""
	for path, stamp := range stamps {
		if ready.Ignored[path] != stamp && err == nil {
			if err = move(filepath.Join(c.root, path), filepath.Join(c.rescueFolder(), path)); first == "" || path < first {
				first = path
			}
		}
	}
	if first != "" && err == nil {
		notice(fmt.Sprintf("git-ignored files that were made in a worktree, such as %s, are in %s", first, c.rescueFolder()))
	}
	return err
}

// ReturnIgnored puts back what [Checkout.RescueIgnored] moved out, since later commands may need it.
func (c *Checkout) ReturnIgnored() error {
	from := c.rescueFolder()
	err := filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return move(path, c.root+path[len(from):])
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(from)
}

// move renames a file, link or folder, or copies it if the two places are on different disks.
func move(from, to string) error {
	to = filepath.Clean(to)
	if err := errors.Join(os.MkdirAll(filepath.Dir(to), 0o700), os.RemoveAll(to)); err != nil || os.Rename(from, to) == nil {
		return err
	}
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	if target, notLink := os.Readlink(from); notLink == nil {
		err = os.Symlink(target, to)
	} else if info.IsDir() {
		err = os.CopyFS(to, os.DirFS(from))
	} else {
		err = copyFile(from, to)
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(from)
}
