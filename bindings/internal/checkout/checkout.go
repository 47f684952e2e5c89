// Package checkout makes git checkouts outside the user's own, records what they hold, and sets them back. It keeps
// whatever someone else has put in one: see [Checkout.Guard].
package checkout

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/bindings/git"
)

// A Checkout is the folder of one worktree, which may or may not exist. It is not safe for concurrent use.
type Checkout struct {
	// Dir is the folder in it that stands for the workspace.
	Dir string

	repository *Repository
	// root is its top folder, and gitDir is git's record of it.
	root, gitDir string
	own          git.Git
	// watched is nil unless every change since the last snapshot is being noted.
	watched *watched
}

// Checkout returns the checkout with a name, which must be unique in the repository and suit a branch.
func (r *Repository) Checkout(name string) *Checkout {
	c := &Checkout{repository: r, root: filepath.Join(r.checkouts, name), gitDir: filepath.Join(r.CommonDir, "worktrees", name)}
	c.Dir = filepath.Join(c.root, filepath.FromSlash(r.Prefix))
	// Naming the record keeps git in the worktree even if an agent deletes the .git file.
	c.own = r.Neutral().At(c.root).With("GIT_DIR="+c.gitDir, "GIT_WORK_TREE="+c.root)
	return c
}

// Create checks out a commit, on no branch, in place of any checkout of that name.
func (c *Checkout) Create(ctx context.Context, commit string, notice func(string)) error {
	if err := c.evacuate(ctx, notice); err != nil {
		return err
	}
	if err := c.create(ctx, commit, notice); err != nil {
		_ = c.Discard(context.WithoutCancel(ctx))
		return fmt.Errorf("could not make a worktree: %w", err)
	}
	return nil
}

func (c *Checkout) create(ctx context.Context, commit string, notice func(string)) error {
	r := c.repository
	if err := c.Discard(ctx); err != nil {
		return err
	}
	err := r.LockedWorktrees(ctx, func() error {
		return r.Do(ctx, []string{"worktree", "add", "--no-checkout", "--detach", "--", c.root, commit})
	})
	if err != nil {
		return err
	}
	if err := c.writeSettings(); err != nil {
		return err
	}
	if err := c.WithSubmodules(ctx, notice, func() error { return c.fill(ctx, commit, notice) }); err != nil {
		return err
	}
	if _, err := git.MakePrefix(c.root, r.Prefix); err != nil {
		return err
	}
	return c.writeMemory(memory{Snapshot{Files: commit}, time.Now(), commit})
}

// Git runs commands in the checkout's top folder.
func (c *Checkout) Git() git.Git { return c.own }

// Top returns the checkout's top folder.
func (c *Checkout) Top() string { return c.root }

func (c *Checkout) name() string { return filepath.Base(c.root) }

// Exists reports whether both the folder and git's record of it are there.
func (c *Checkout) Exists() bool { return exists(c.root) && exists(c.gitDir, "HEAD") }

// IsAt reports whether a path from git's list of worktrees is this checkout's.
func (c *Checkout) IsAt(path string) bool { return filepath.Base(path) == c.name() }

// MergeHead returns the commit that is being merged, or "".
func (c *Checkout) MergeHead() string {
	heads, _ := os.ReadFile(filepath.Join(c.gitDir, "MERGE_HEAD"))
	first, _, _ := strings.Cut(string(heads), "\n")
	return first
}

// Head returns the commit that the checkout is at, or "".
func (c *Checkout) Head(ctx context.Context) string { return c.own.Resolve(ctx, "HEAD") }

// SetHead puts the checkout at a commit that holds no secret: on a branch that is there, or on none if that is empty.
// It changes no file.
func (c *Checkout) SetHead(ctx context.Context, branch, commit string) error {
	move := []string{"symbolic-ref", "HEAD", "refs/heads/" + branch}
	if branch == "" {
		move = []string{"update-ref", "--no-deref", "HEAD", commit}
	}
	if err := c.own.Do(ctx, move); err != nil {
		return err
	}
	last := c.remembered()
	last.Vetted = commit
	return c.writeMemory(last)
}

// Detach takes the checkout off its branch, which cannot be checked out elsewhere until then.
func (c *Checkout) Detach(ctx context.Context) error {
	return c.own.Do(ctx, []string{"update-ref", "--no-deref", "HEAD", "HEAD"})
}

// ResetIndex sets the index to HEAD, and ends any merge. It changes no file.
func (c *Checkout) ResetIndex(ctx context.Context) error {
	c.unwatch()
	return c.own.Do(ctx, []string{"reset", "--quiet"})
}

// Committed is [Checkout.ResetIndex] for a HEAD that holds the last snapshot, which spares it a look at every file.
func (c *Checkout) Committed(ctx context.Context) error {
	if !c.isWatched() || c.MergeHead() != "" {
		return c.ResetIndex(ctx)
	}
	err := c.own.Do(ctx, []string{"read-tree", "--reset", "-i", "HEAD"})
	c.watched.index = stampOf(c.indexFile())
	c.watched.head = &folder{id: "HEAD"}
	return err
}

// RemoveLocks deletes the lock files that a killed git has left. No command may be running in the checkout.
func (c *Checkout) RemoveLocks() {
	for _, name := range []string{"index.lock", "HEAD.lock", "ORIG_HEAD.lock"} {
		_ = os.Remove(filepath.Join(c.gitDir, name))
	}
}

// Clear removes the checkout, unless it has work that a commit cannot hold.
func (c *Checkout) Clear(ctx context.Context, notice func(string)) error {
	if !c.Exists() {
		return c.Discard(ctx)
	}
	nested, err := c.nestedWork(ctx)
	if err != nil {
		return err
	}
	switch withheld := c.withheldOnDisk(); {
	case len(nested) > 0:
		notice(fmt.Sprintf("kept the worktree %s, because a commit cannot hold the repository %s inside it", c.root, nested[0]))
	case len(withheld) > 0:
		notice(fmt.Sprintf("kept the worktree %s, because a commit must not hold the secret in %s", c.root, withheld[0]))
	default:
		return c.Remove(ctx, notice)
	}
	if err := c.Guard(ctx, notice); err != nil {
		return err
	}
	return c.Detach(ctx)
}

// Remove deletes the checkout. What a commit cannot hold is moved out first.
func (c *Checkout) Remove(ctx context.Context, notice func(string)) error {
	if err := c.evacuate(ctx, notice); err != nil {
		return err
	}
	return c.Discard(ctx)
}

// evacuate saves all that would be lost with the checkout.
func (c *Checkout) evacuate(ctx context.Context, notice func(string)) error {
	if !c.isFilled() {
		return nil
	}
	if err := c.Guard(ctx, notice); err != nil {
		return err
	}
	nested, err := c.nestedWork(ctx)
	if err != nil {
		return err
	}
	if work := append(nested, c.withheldOnDisk()...); len(work) > 0 {
		folder, err := c.keepCopies(work)
		if err != nil {
			return err
		}
		notice(fmt.Sprintf("work in a worktree that a commit cannot hold, such as %s, is in %s", work[0], folder))
	}
	if c.repository.dropsIgnored {
		return nil
	}
	_, err = c.RescueIgnored(ctx, notice)
	return err
}

// isFilled is false for a checkout that is missing, or that a crash has left half made.
func (c *Checkout) isFilled() bool { return c.Exists() && exists(c.indexFile()) }

// nestedWork returns the paths of the clones and submodules in the checkout that may hold work.
func (c *Checkout) nestedWork(ctx context.Context) ([]string, error) {
	var links map[string]string
	err := c.withRemembered(ctx, func(g git.Git) (err error) {
		links, err = gitlinks(ctx, g)
		return err
	})
	isIdle := func(path string) bool { return !c.repository.holdsWork(ctx, filepath.Join(c.root, path)) }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(links)), isIdle), err
}

// Discard deletes the checkout with all that is in it. It is for one in which no work has begun.
func (c *Checkout) Discard(ctx context.Context) error {
	c.unwatch()
	// HEAD goes first: without it, a record or a folder that is half deleted is never taken for a checkout.
	err := c.repository.LockedWorktrees(ctx, func() error {
		if err := os.RemoveAll(filepath.Join(c.gitDir, "HEAD")); err != nil {
			return err
		}
		return os.RemoveAll(c.gitDir)
	})
	if err != nil {
		return err
	}
	return os.RemoveAll(c.root)
}
