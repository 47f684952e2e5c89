package checkout

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const lockSuffix = ".flock"

// A Worktree holds the files of a snapshot on a worker.
type Worktree struct {
	// Workspace is the folder in it that stands for the run's workspace.
	Workspace string

	repository *Repository
	top, base  string
	// inUse is held for as long as the worktree's process lives.
	inUse *flock.Flock
}

// CheckOut makes a worktree of a snapshot in a new folder under parent. It fetches if the commit is missing.
func (r *Repository) CheckOut(ctx context.Context, snapshot Snapshot, parent string) (*Worktree, error) {
	base, err := r.rebuild(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	top := filepath.Join(parent, "checkout-"+strings.ToLower(rand.Text()[:12]))
	w := &Worktree{repository: r, top: top, base: base, inUse: flock.New(top + lockSuffix)}
	if err := w.create(ctx, snapshot.Prefix); err != nil {
		w.Remove(context.WithoutCancel(ctx))
		return nil, err
	}
	return w, nil
}

// rebuild returns a commit of a snapshot that another repository captured.
func (r *Repository) rebuild(ctx context.Context, snapshot Snapshot) (string, error) {
	if err := snapshot.check(); err != nil {
		return "", err
	}
	if err := r.obtain(ctx, snapshot.Commit); err != nil {
		return "", err
	}
	if snapshot.Tree != "" {
		tree, err := r.patchTree(ctx, snapshot.Commit, snapshot.Patch)
		if err != nil {
			return "", err
		} else if tree != snapshot.Tree {
			return "", errors.New("the uncommitted changes came out differently here; commit and push them")
		}
	}
	return r.base(ctx, snapshot)
}

func (r *Repository) obtain(ctx context.Context, commit string) error {
	const patience = 5 * time.Minute
	present := func() bool { return r.Resolve(ctx, commit+"^{commit}") != "" }
	if present() {
		return nil
	}
	fetching, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := r.Locked(fetching, "baton-fetch", func() error {
		if present() {
			return nil
		}
		_, err := r.Run(fetching, "fetch", "--all", "--quiet")
		if !present() {
			// A clone of one branch does not fetch the others, but most servers give a commit by its name.
			_, _ = r.Run(fetching, "fetch", "--quiet", "origin", commit)
		}
		return err
	})
	if present() {
		return nil
	}
	return errors.Join(fmt.Errorf("%s lacks commit %.12s, even after git fetch; push it to a remote of that repository", r.Top, commit), err)
}

func (w *Worktree) create(ctx context.Context, prefix string) error {
	err := w.repository.LockedWorktrees(ctx, func() error {
		if err := errors.Join(os.MkdirAll(filepath.Dir(w.top), 0o700), w.inUse.Lock()); err != nil {
			return err
		}
		_, err := w.repository.Run(ctx, "worktree", "add", "--no-checkout", "--detach", "--", w.top, w.base)
		return err
	})
	if err != nil {
		return err
	}
	w.Workspace, err = w.repository.FillWorktree(ctx, w.top, prefix)
	return err
}

// Patch returns how a branch differs from the worktree's snapshot.
func (w *Worktree) Patch(ctx context.Context, branch string) ([]byte, error) {
	return w.repository.diff(ctx, w.base, "refs/heads/"+branch)
}

// DeleteBranch is for a branch whose patch is on its way.
func (w *Worktree) DeleteBranch(ctx context.Context, branch string) error {
	_, err := w.repository.Run(ctx, "update-ref", "-d", "refs/heads/"+branch)
	return err
}

// Remove deletes the worktree. What it cannot delete, a later [Repository.Sweep] will.
func (w *Worktree) Remove(ctx context.Context) {
	_ = w.repository.LockedWorktrees(ctx, func() error {
		w.repository.discard(ctx, w.top, w.inUse)
		return nil
	})
}

// Sweep deletes the worktrees under parent whose process has died.
func (r *Repository) Sweep(ctx context.Context, parent string) error {
	return r.LockedWorktrees(ctx, func() error {
		entries, _ := os.ReadDir(parent) // There is no such folder at first.
		for _, entry := range entries {
			if top, isLock := strings.CutSuffix(filepath.Join(parent, entry.Name()), lockSuffix); isLock {
				inUse := flock.New(top + lockSuffix)
				if free, _ := inUse.TryLock(); free {
					r.discard(ctx, top, inUse)
				}
			}
		}
		return nil
	})
}

func (r *Repository) discard(ctx context.Context, top string, inUse *flock.Flock) {
	_, _ = r.Run(ctx, "worktree", "remove", "--force", "--force", "--", top) // It may never have been added.
	err := os.RemoveAll(top)
	if _ = inUse.Close(); err == nil {
		_ = os.Remove(inUse.Path())
	}
}
