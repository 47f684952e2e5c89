package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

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
		err = t.clear(ctx, tip)
	}
	if err != nil {
		return branch, fmt.Errorf("the agent's work is still in %s, because its worktree could not be put away: %w", t.root, err)
	}
	return branch, nil
}

// commit points the branch at all of the work, and returns that commit. It uses plumbing, which neither
// signs nor minds a merge or rebase that was left half done.
func (t *Tree) commit(ctx context.Context) (string, error) {
	// The agent's processes have ended, so a lock can only be one that a killed git left.
	_ = os.Remove(filepath.Join(t.gitDir, "index.lock"))
	if _, err := t.own.run(ctx, "add", "--all"); err != nil {
		return "", err
	}
	files, err := t.own.run(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	ref := "refs/heads/" + t.branch
	onBranch := t.resolve(ctx, ref)
	tip := cmp.Or(t.resolve(ctx, "HEAD"), onBranch, t.base)
	parents := []string{"-p", tip}
	// An agent may have committed, and then checked out something else.
	abandoned := onBranch != "" && onBranch != tip && onBranch != t.base && !t.own.succeeds(ctx, "merge-base", "--is-ancestor", onBranch, tip)
	if abandoned {
		parents = append(parents, "-p", onBranch)
	}
	if abandoned || files != t.resolve(ctx, tip+"^{tree}") {
		arguments := append([]string{"commit-tree", "--no-gpg-sign", "-m", subject(t.config.Label), files}, parents...)
		if tip, err = t.own.withIdentity(ctx).run(ctx, arguments...); err != nil {
			return "", err
		}
	}
	if tip != onBranch {
		_, err = t.own.run(ctx, "update-ref", ref, tip)
	}
	return tip, err
}

// resolve returns "" for a name that stands for nothing.
func (t *Tree) resolve(ctx context.Context, name string) string {
	id, _ := t.own.run(ctx, "rev-parse", "--verify", "--quiet", name)
	return id
}

func subject(label string) string {
	const longest = 65
	letters := []rune(strings.Join(strings.Fields(strings.ReplaceAll(label, "\x00", " ")), " "))
	return "baton: " + cmp.Or(string(letters[:min(len(letters), longest)]), "an agent's work")
}

// clear removes the worktree once the branch is at tip, except for what tip does not hold.
func (t *Tree) clear(ctx context.Context, tip string) error {
	nested, err := t.nestedRepository(ctx)
	if err != nil {
		return err
	}
	if nested != "" {
		t.config.Notice(fmt.Sprintf("kept the worktree %s, because a commit cannot hold the repository %s inside it", t.root, nested))
		// A branch that a worktree is on cannot be checked out elsewhere.
		_, err := t.own.run(ctx, "update-ref", "--no-deref", "HEAD", tip)
		return err
	}
	if err := t.setIgnoredAside(ctx); err != nil {
		return err
	}
	return t.remove(ctx, tip == t.base)
}

// nestedRepository returns the path of a submodule or clone that has files in the worktree, if any has.
func (t *Tree) nestedRepository(ctx context.Context) (string, error) {
	const gitlinkMode = "160000 "
	index, err := t.own.run(ctx, "ls-files", "--stage", "-z")
	for entry := range strings.SplitSeq(index, "\x00") {
		if _, path, _ := strings.Cut(entry, "\t"); strings.HasPrefix(entry, gitlinkMode) {
			if content, _ := os.ReadDir(filepath.Join(t.root, path)); len(content) > 0 {
				return path, nil
			}
		}
	}
	return "", err
}

// setIgnoredAside moves git-ignored files out of the worktree. Most are caches, but one may be the work.
func (t *Tree) setIgnoredAside(ctx context.Context) error {
	listed, err := t.own.run(ctx, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z")
	if err != nil || listed == "" {
		return err
	}
	aside := t.root + "-ignored"
	paths := strings.Split(strings.TrimSuffix(listed, "\x00"), "\x00")
	for _, path := range paths {
		to := filepath.Join(aside, path)
		if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
			return err
		}
		// Git may list a folder and then a file in it, which has moved with the folder.
		if err := os.Rename(filepath.Join(t.root, path), to); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	t.config.Notice(fmt.Sprintf("git-ignored files that an agent made, such as %s, are in %s", paths[0], aside))
	return nil
}

func (t *Tree) remove(ctx context.Context, withBranch bool) error {
	if err := os.RemoveAll(t.root); err != nil {
		return err
	}
	return t.locked(ctx, func() error {
		err := os.RemoveAll(t.gitDir)
		if err == nil && withBranch {
			_, err = t.repository.run(ctx, "update-ref", "-d", "refs/heads/"+t.branch, t.base)
		}
		return err
	})
}
