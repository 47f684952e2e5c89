// Package checkout makes git checkouts outside the user's own, and keeps on branches what is done in them.
package checkout

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
)

// Config says where a worktree comes from.
type Config struct {
	// Workspace is the absolute path of a git repository, or of a folder in one.
	Workspace string
	// StateDir is the project's .baton folder, to which ignored files are rescued. Default: beside the checkout.
	StateDir string
	// Env is git's environment.
	Env []string
	// Label names the work, in the branch and in the commit.
	Label string
	// Notice, if set, gets what the user should know besides the branch.
	Notice func(text string)
}

// A Tree is the worktree of one isolated agent. Call [Tree.Finish] once, however the work ends.
type Tree struct {
	*Checkout
	config             Config
	name, base, branch string
}

// Create makes a worktree of HEAD on a new branch. Any number can be made at once.
func Create(ctx context.Context, config Config) (*Tree, error) {
	return open(ctx, config, func(t *Tree) (err error) {
		if t.base, err = t.repository.ResolveBase(ctx, "HEAD"); err != nil {
			return err
		}
		t.setName(ctx, "")
		return t.checkOut(ctx, t.base, "")
	})
}

func open(ctx context.Context, config Config, setUp func(*Tree) error) (*Tree, error) {
	if config.Notice == nil {
		config.Notice = func(string) {}
	}
	repository, err := Open(ctx, config)
	t := &Tree{Checkout: &Checkout{repository: repository}, config: config}
	if err == nil {
		err = setUp(t)
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("isolation: 'worktree' %w", err))
	}
	repository.NoticeMissing(ctx, config.Notice)
	return t, nil
}

// setName makes up a name if it is given none.
func (t *Tree) setName(ctx context.Context, name string) {
	t.name = cmp.Or(name, Slug(t.config.Label)+"-"+strings.ToLower(rand.Text()[:8]))
	t.Checkout, t.branch = t.repository.Checkout(t.name), t.repository.OwnBranch(ctx, t.name)
}

// checkOut makes the checkout, on the branch, at a commit. tip is where the branch is, or "" if there is none.
func (t *Tree) checkOut(ctx context.Context, commit, tip string) error {
	if err := t.Create(ctx, commit, t.config.Notice); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	if err := t.repository.Do(ctx, []string{"update-ref", "refs/heads/" + t.branch, commit, tip}); err != nil {
		_ = t.Remove(ctx)
		return err
	}
	return t.SetHead(ctx, t.branch, "")
}

// Finish commits what was done in the worktree, removes it, and returns the branch, or "" if nothing was
// done. It works after ctx has ended too. What a commit cannot hold stays on disk, with a notice; after an
// error everything does, and the error says where.
func (t *Tree) Finish(ctx context.Context) (branch string, err error) {
	ctx = context.WithoutCancel(ctx)
	tip, err := t.commit(ctx)
	if err == nil {
		if tip != t.base {
			branch = t.branch
		}
		err = t.Clear(ctx, t.config.Notice)
	}
	if err == nil && branch == "" {
		err = t.repository.Do(ctx, []string{"update-ref", "-d", "refs/heads/" + t.branch, t.base})
	}
	if err != nil {
		return branch, fmt.Errorf("the agent's work is still in %s, because its worktree could not be put away: %w", t.root, err)
	}
	return branch, nil
}

// commit points the branch at all of the work, and returns that commit. It uses plumbing, which neither
// signs nor minds a merge or rebase that was left half done.
func (t *Tree) commit(ctx context.Context) (string, error) {
	t.RemoveLocks()
	if _, err := t.own.Run(ctx, "add", "--all"); err != nil {
		return "", err
	}
	files, err := t.own.Run(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	ref := "refs/heads/" + t.branch
	onBranch := t.own.Resolve(ctx, ref)
	tip := cmp.Or(t.Head(ctx), onBranch, t.base)
	parents := []string{tip}
	// An agent may have committed, and then checked out something else.
	if onBranch != "" && onBranch != t.base && !t.own.Contains(ctx, tip, onBranch) {
		parents = append(parents, onBranch)
	}
	if len(parents) > 1 || files != t.own.Resolve(ctx, tip+"^{tree}") {
		if tip, err = t.own.Commit(ctx, files, Subject(t.config.Label), parents...); err != nil {
			return "", err
		}
	}
	if tip != onBranch {
		_, err = t.own.Run(ctx, "update-ref", ref, tip)
	}
	return tip, err
}
