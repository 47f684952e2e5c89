package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// A Repository is a checkout, and runs git in its top folder.
type Repository struct {
	Git
	// Top is that folder, and Prefix the path from there to the folder that it was opened in.
	Top, Prefix string
	// CommonDir holds what the repository's worktrees share.
	CommonDir string
}

// ErrOtherOwner is git's refusal of a repository that safe.directory does not list.
var ErrOtherOwner = errors.New("git refuses the repository, because another user owns it")

const trustCommand = "git config --global --add safe.directory "

// Open finds the repository that a folder is in. The error wraps [exec.ErrNotFound] if git is not installed.
func Open(ctx context.Context, dir string, env []string) (*Repository, error) {
	g := In(dir, env)
	found, err := g.Run(ctx, "rev-parse", "--show-toplevel", "--git-common-dir", "--show-prefix")
	if errors.Is(err, exec.ErrNotFound) {
		return nil, fmt.Errorf("git is not installed: %w", exec.ErrNotFound)
	}
	if exit, ok := errors.AsType[*ExitError](err); ok {
		// Git's message ends with the command that marks the repository as safe.
		if _, remedy, found := strings.Cut(exit.Stderr, trustCommand); found {
			return nil, fmt.Errorf("%w; if you trust it, run: %s%s", ErrOtherOwner, trustCommand, remedy)
		}
	}
	lines := strings.Split(found, "\n")
	if err != nil || len(lines) != 3 {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("%s is not in a git repository (%w)", dir, err))
	}
	r := &Repository{Top: filepath.FromSlash(lines[0]), CommonDir: filepath.FromSlash(lines[1]), Prefix: lines[2]}
	if r.Git = g.At(r.Top); !filepath.IsAbs(r.CommonDir) {
		r.CommonDir = filepath.Join(r.Top, filepath.FromSlash(r.Prefix), r.CommonDir)
	}
	return r, nil
}

// Locked runs a change under a lock that every baton process on the repository shares.
func (r *Repository) Locked(ctx context.Context, name string, change func() error) error {
	lock := flock.New(filepath.Join(r.CommonDir, name+".flock"))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return err
	}
	return errors.Join(change(), lock.Close())
}

// LockedWorktrees runs what reads or changes the list of worktrees. Git does not guard that list, and fails on
// meeting a record that is half made.
func (r *Repository) LockedWorktrees(ctx context.Context, change func() error) error {
	return r.Locked(ctx, "baton-worktrees", change)
}

// FillWorktree checks out the files of a worktree that was added with --no-checkout, which keeps the lock short.
// It returns the folder there that stands for a prefix.
func (r *Repository) FillWorktree(ctx context.Context, top, prefix string) (string, error) {
	if _, err := r.At(top).Run(ctx, "reset", "--hard", "--quiet"); err != nil {
		return "", err
	}
	return MakePrefix(top, prefix)
}

// MakePrefix returns the folder of a worktree that stands for a prefix. It makes one if the commit has no file there.
func MakePrefix(top, prefix string) (string, error) {
	// A root refuses a link that leads out of it.
	root, err := os.OpenRoot(top)
	if err != nil {
		return "", err
	}
	defer root.Close()
	prefix = filepath.Clean(filepath.FromSlash(prefix))
	return filepath.Join(top, prefix), root.MkdirAll(prefix, 0o777)
}

// OwnBranch returns baton/NAME, or baton-NAME if there is a branch called baton, which cannot also be a folder.
func (r *Repository) OwnBranch(ctx context.Context, name string) string {
	if r.Resolve(ctx, "refs/heads/baton") != "" {
		return "baton-" + name
	}
	return "baton/" + name
}
