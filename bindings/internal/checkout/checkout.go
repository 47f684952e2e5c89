package checkout

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/git"
)

// A Checkout is the folder of one worktree, which may or may not exist.
type Checkout struct {
	// Dir is the folder in it that stands for the workspace.
	Dir string

	repository *Repository
	// root is its top folder, and gitDir is git's record of it.
	root, gitDir string
	own          git.Git
}

// Checkout returns the checkout with a name, which must be unique in the repository and suit a branch.
func (r *Repository) Checkout(name string) *Checkout {
	c := &Checkout{repository: r, root: filepath.Join(r.checkouts, name), gitDir: filepath.Join(r.CommonDir, "worktrees", name)}
	c.Dir = filepath.Join(c.root, filepath.FromSlash(r.Prefix))
	// Naming the record keeps git in the worktree even if an agent deletes the .git file.
	c.own = r.At(c.root).With("GIT_DIR="+c.gitDir, "GIT_WORK_TREE="+c.root)
	return c
}

// Create checks out a commit, on no branch, in place of anything that a crash has left.
func (c *Checkout) Create(ctx context.Context, commit string, notice func(string)) error {
	r := c.repository
	err := c.Remove(ctx)
	if err == nil {
		err = r.LockedWorktrees(ctx, func() error {
			return r.Do(ctx, []string{"worktree", "add", "--no-checkout", "--detach", "--", c.root, commit})
		})
	}
	if err == nil {
		err = c.WithSubmodules(ctx, notice, func() error {
			_, err := r.FillWorktree(ctx, c.root, r.Prefix)
			return err
		})
	}
	if err != nil {
		_ = c.Remove(context.WithoutCancel(ctx))
		return fmt.Errorf("could not make a worktree: %w", err)
	}
	return nil
}

// Git runs commands in the checkout's top folder.
func (c *Checkout) Git() git.Git { return c.own }

// Exists reports whether both the folder and git's record of it are there.
func (c *Checkout) Exists() bool {
	_, noFolder := os.Stat(c.root)
	_, noRecord := os.Stat(filepath.Join(c.gitDir, "HEAD"))
	return noFolder == nil && noRecord == nil
}

// IsAt reports whether a path from git's list of worktrees is this checkout's.
func (c *Checkout) IsAt(path string) bool { return filepath.Base(path) == filepath.Base(c.root) }

// MergeHead returns the commit that is being merged, or "".
func (c *Checkout) MergeHead() string {
	heads, _ := os.ReadFile(filepath.Join(c.gitDir, "MERGE_HEAD"))
	first, _, _ := strings.Cut(string(heads), "\n")
	return first
}

// Head returns the commit that the checkout is at, or "".
func (c *Checkout) Head(ctx context.Context) string { return c.own.Resolve(ctx, "HEAD") }

// SetHead puts the checkout on a branch or, if that is empty, at a commit. It changes no file.
func (c *Checkout) SetHead(ctx context.Context, branch, commit string) error {
	if branch == "" {
		return c.own.Do(ctx, []string{"update-ref", "--no-deref", "HEAD", commit})
	}
	return c.own.Do(ctx, []string{"symbolic-ref", "HEAD", "refs/heads/" + branch})
}

// RemoveLocks deletes the lock files that a killed git has left. No command may be running in the checkout.
func (c *Checkout) RemoveLocks() {
	for _, name := range []string{"index.lock", "HEAD.lock", "ORIG_HEAD.lock"} {
		_ = os.Remove(filepath.Join(c.gitDir, name))
	}
}

// Clear removes the checkout, except for what a commit cannot hold.
func (c *Checkout) Clear(ctx context.Context, notice func(string)) error {
	nested, err := c.nestedRepository(ctx)
	if err != nil {
		return err
	}
	if nested != "" {
		notice(fmt.Sprintf("kept the worktree %s, because a commit cannot hold the repository %s inside it", c.root, nested))
		// A branch that a worktree is on cannot be checked out elsewhere.
		return c.SetHead(ctx, "", "HEAD")
	}
	if err := c.RescueIgnored(ctx, notice); err != nil {
		return err
	}
	return c.Remove(ctx)
}

// nestedRepository returns the path of a clone or submodule in the checkout that may hold work, if there is one.
func (c *Checkout) nestedRepository(ctx context.Context) (string, error) {
	links, err := gitlinks(ctx, c.own)
	for _, path := range slices.Sorted(maps.Keys(links)) {
		if c.repository.holdsWork(ctx, filepath.Join(c.root, path)) {
			return path, nil
		}
	}
	return "", err
}

// Remove deletes the checkout with all that is in it.
func (c *Checkout) Remove(ctx context.Context) error {
	// The record goes first: without it, a folder that is half deleted is never taken for a checkout.
	err := c.repository.LockedWorktrees(ctx, func() error { return os.RemoveAll(c.gitDir) })
	if err != nil {
		return err
	}
	return os.RemoveAll(c.root)
}
