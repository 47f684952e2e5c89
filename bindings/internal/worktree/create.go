// Package worktree gives an agent a git checkout of its own, and keeps on a branch what it does there.
package worktree

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/gofrs/flock"
)

// Config says where a worktree comes from.
type Config struct {
	// Workspace is the absolute path of a git repository, or of a folder in one.
	Workspace string
	// StateDir is the project's .baton folder, under which the worktree is made. Default: the temp folder.
	StateDir string
	// Env is git's environment.
	Env []string
	// Label names the work, in the branch and in the commit.
	Label string
	// Notice, if set, gets what the user should know besides the branch.
	Notice func(text string)
}

// A Tree is one worktree. Call [Tree.Finish] once, however the work ends.
type Tree struct {
	// Dir is the folder in the worktree that stands for the workspace.
	Dir string

	config Config
	// root is the worktree's top folder; gitDir is git's record of it, under commonDir.
	root, gitDir, commonDir string
	base, branch            string
	// repository runs git in the user's checkout, and own in the worktree.
	repository, own git
}

// Create makes a worktree of HEAD on a new branch. Any number can be made at once.
func Create(ctx context.Context, config Config) (*Tree, error) {
	if config.Notice == nil {
		config.Notice = func(string) {}
	}
	t := &Tree{config: config, repository: git{config.Workspace, Env(config.Env)}}
	prefix, err := t.inspect(ctx)
	if err == nil {
		err = t.checkOut(ctx, prefix)
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("isolation: 'worktree' %w", err))
	}
	if changes, _ := t.repository.run(ctx, "status", "--porcelain", "--untracked-files=no"); changes != "" {
		config.Notice("worktrees start from HEAD, without your uncommitted changes")
	}
	return t, nil
}

// inspect finds the repository, and returns the workspace's path within it.
func (t *Tree) inspect(ctx context.Context) (prefix string, err error) {
	found, err := t.repository.run(ctx, "rev-parse", "--git-common-dir", "--show-prefix")
	if errors.Is(err, exec.ErrNotFound) {
		return "", errors.New("needs git: install it")
	} else if err != nil {
		return "", fmt.Errorf("needs a git repository: run git init in %s and commit, or drop the option (%w)", t.config.Workspace, err)
	}
	if t.commonDir, prefix, _ = strings.Cut(found, "\n"); !filepath.IsAbs(t.commonDir) {
		// Git's ../ counts from where the workspace really is.
		workspace, err := filepath.EvalSymlinks(t.config.Workspace)
		if err != nil {
			return "", err
		}
		t.commonDir = filepath.Join(workspace, t.commonDir)
	}
	if t.base, err = t.repository.run(ctx, "rev-parse", "--verify", "HEAD^{commit}"); err != nil {
		return "", errors.New("starts from HEAD, and the repository has no commit yet: make one")
	}
	return prefix, nil
}

func (t *Tree) checkOut(ctx context.Context, prefix string) error {
	name := slug(t.config.Label) + "-" + strings.ToLower(rand.Text()[:8])
	t.root = filepath.Join(os.TempDir(), "baton-"+name)
	if t.config.StateDir != "" {
		t.root = filepath.Join(t.config.StateDir, "worktrees", name)
	}
	t.Dir = filepath.Join(t.root, filepath.FromSlash(prefix))
	// The folder's name is unique, so git uses it for its record too.
	t.gitDir = filepath.Join(t.commonDir, "worktrees", filepath.Base(t.root))
	// Naming the record keeps git out of the user's checkout even if the agent deletes the .git file.
	t.own = git{t.root, t.repository.env}.with("GIT_DIR="+t.gitDir, "GIT_WORK_TREE="+t.root)
	t.branch = "baton/" + name
	if t.repository.succeeds(ctx, "show-ref", "--verify", "refs/heads/baton") {
		t.branch = "baton-" + name // A branch cannot also be a folder of branches.
	}

	err := t.locked(ctx, func() error {
		_, err := t.repository.run(ctx, "worktree", "add", "--no-checkout", "--no-track", "-b", t.branch, "--", t.root, t.base)
		return err
	})
	if err == nil {
		_, err = t.own.run(ctx, "reset", "--hard", "--quiet", "--no-recurse-submodules")
	}
	if err == nil {
		err = os.MkdirAll(t.Dir, 0o777) // HEAD may hold none of the workspace's files.
	}
	if err != nil {
		_ = t.remove(context.WithoutCancel(ctx), true)
		return fmt.Errorf("could not make a worktree: %w", err)
	}
	return nil
}

// locked runs a change to the repository's list of worktrees. Git does not guard that list, and fails on
// meeting a record that is half made.
func (t *Tree) locked(ctx context.Context, change func() error) error {
	lock := flock.New(filepath.Join(t.commonDir, "baton-worktrees.flock"))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return err
	}
	return errors.Join(change(), lock.Close())
}

// slug returns a label in a form that suits a branch and a folder.
func slug(label string) string {
	const longest = 40
	words := strings.FieldsFunc(strings.ToLower(label), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	letters := []rune(strings.Join(words, "-"))
	return cmp.Or(strings.TrimSuffix(string(letters[:min(len(letters), longest)]), "-"), "agent")
}
