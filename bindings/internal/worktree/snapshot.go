package worktree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/baton/baton/internal/git"
)

// Snapshot records the files of the checkout that dir is in, untracked ones too but not ignored ones, under
// refs/baton/. It leaves the index and the branch alone. The same files have the same ID.
func Snapshot(ctx context.Context, dir string, env []string) (id string, err error) {
	g, index, err := locateIndex(ctx, dir, env)
	if err == nil {
		id, err = snapshot(ctx, g, index)
	}
	if err == nil {
		err = g.Do(ctx, []string{"update-ref", "refs/baton/snapshots/" + id, id})
	}
	return id, err
}

// Restore sets the files of the checkout that dir is in to a [Snapshot], and fails if that is gone. It leaves
// ignored files, the index and the branch alone.
func Restore(ctx context.Context, dir string, env []string, id string) error {
	g, index, err := locateIndex(ctx, dir, env)
	if err == nil {
		err = restore(ctx, g, index, id)
	}
	if err != nil {
		return err
	}
	return os.MkdirAll(dir, 0o777)
}

func locateIndex(ctx context.Context, dir string, env []string) (g git.Git, index string, err error) {
	g = git.In(dir, env)
	found, err := g.Run(ctx, "rev-parse", "--show-toplevel", "--absolute-git-dir")
	top, gitDir, _ := strings.Cut(found, "\n")
	return g.At(top), filepath.Join(gitDir, "index"), err
}

// Snapshot returns the ID of a git tree that holds the checkout's files. No ref keeps it yet.
func (c *Checkout) Snapshot(ctx context.Context) (string, error) {
	return snapshot(ctx, c.own, filepath.Join(c.gitDir, "index"))
}

// Restore sets the checkout's files to a git tree or commit.
func (c *Checkout) Restore(ctx context.Context, id string) error {
	if err := restore(ctx, c.own, filepath.Join(c.gitDir, "index"), id); err != nil {
		return err
	}
	return os.MkdirAll(c.Dir, 0o777)
}

// Stage sets the checkout's index to a git tree or commit.
func (c *Checkout) Stage(ctx context.Context, id string) error {
	return c.own.Do(ctx, []string{"read-tree", "--reset", id})
}

func snapshot(ctx context.Context, g git.Git, index string) (id string, err error) {
	err = withAllStaged(ctx, g, index, func(g git.Git) error {
		id, err = g.Run(ctx, "write-tree")
		return err
	})
	return id, err
}

func restore(ctx context.Context, g git.Git, index, id string) error {
	if g.Resolve(ctx, id+"^{tree}") == "" {
		return errors.Join(ctx.Err(), fmt.Errorf("the snapshot %s is no longer in the repository", id))
	}
	return withAllStaged(ctx, g, index, func(g git.Git) error { return g.Do(ctx, []string{"read-tree", "--reset", "-u", id}) })
}

// withAllStaged stages every file in a copy of the index, which spares git from hashing the unchanged ones.
func withAllStaged(ctx context.Context, g git.Git, index string, use func(git.Git) error) error {
	scratch, err := os.MkdirTemp("", "baton-index-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	copied := filepath.Join(scratch, "index")
	if err := copyFile(index, copied); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	g = g.With("GIT_INDEX_FILE=" + copied)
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
