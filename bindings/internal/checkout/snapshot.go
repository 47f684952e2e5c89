package checkout

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/baton/baton/bindings/git"
)

// Snapshot returns the ID of a git tree that holds the checkout's files, untracked ones too but not ignored ones.
// No ref keeps it yet. It leaves the index and the branch alone.
func (c *Checkout) Snapshot(ctx context.Context) (id string, err error) {
	err = c.withAllStaged(ctx, func(g git.Git) error {
		id, err = g.Run(ctx, "write-tree")
		return err
	})
	return id, err
}

// Restore sets the checkout's files to a git tree or commit. It leaves ignored files, the index and the branch alone.
func (c *Checkout) Restore(ctx context.Context, id string) error {
	err := c.withAllStaged(ctx, func(g git.Git) error {
		_, err := c.repository.moveSubmodules(ctx, g, c.root, c.repository.Top, func() error { return g.Do(ctx, []string{"read-tree", "--reset", "-u", id}) })
		return err
	})
	if err != nil {
		return err
	}
	return os.MkdirAll(c.Dir, 0o777)
}

// withAllStaged stages every file in a copy of the index, which spares git from hashing the unchanged ones.
func (c *Checkout) withAllStaged(ctx context.Context, use func(git.Git) error) error {
	scratch, err := os.MkdirTemp("", "baton-index-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	copied := filepath.Join(scratch, "index")
	if err := copyFile(filepath.Join(c.gitDir, "index"), copied); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	g := c.own.With("GIT_INDEX_FILE=" + copied)
	// Git fails if a file vanishes while it looks, as another call's temporary files do.
	for range 3 {
		if _, err = g.Run(ctx, "add", "--all", "--", ".", ":(exclude,glob)**/.baton-write-*"); err == nil {
			return use(g)
		}
	}
	return err
}

// copyFile keeps the file's time. Git rehashes the files that are no older than its index, and would miss an
// edit if a copy of the index looked newer.
func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}
