package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"

	"github.com/baton/baton/bindings/git"
	"github.com/baton/baton/bindings/internal/process"
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/secret"
)

// Config says where worktrees come from.
type Config struct {
	// Workspace is the absolute path of a git repository, or of a folder in one.
	Workspace string
	// StateDir is the project's .baton folder, which gets the files that are saved from a checkout.
	StateDir string
	// Env is git's environment.
	Env []string
	// Secrets are kept out of snapshots and commits.
	Secrets *secret.Set
	// DropIgnored deletes the ignored files that a run has made with their checkout, in place of rescuing them.
	DropIgnored bool
}

// A Repository is the user's, as a source of worktrees. Close it when they are no longer in use.
type Repository struct {
	*git.Repository
	// checkouts is the folder that holds them. rescued gets their ignored files, and kept what is not the run's.
	checkouts, rescued, kept string
	secrets                  *secret.Set
	dropsIgnored             bool
	leftOut                  func() map[string]bool
	watcher                  watcher
	// rescues counts the checkouts that have left ignored files.
	rescues atomic.Int32
}

// Open finds the repository of a workspace. The error goes on from the name of what needs it.
func Open(ctx context.Context, config Config) (*Repository, error) {
	found, err := git.Open(ctx, config.Workspace, config.Env)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("needs git: install it")
	case errors.Is(err, git.ErrOtherOwner):
		return nil, fmt.Errorf("cannot start: %w", err)
	case err != nil:
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("needs a git repository: run git init and commit; %w", err))
	}
	r := &Repository{
		Repository: found, checkouts: checkoutsFolder(found, config.Env), secrets: config.Secrets, dropsIgnored: config.DropIgnored,
		rescued: filepath.Join(config.StateDir, "worktrees"), kept: filepath.Join(config.StateDir, "kept"),
	}
	r.leftOut = sync.OnceValue(r.listLeftOut)
	return r, nil
}

// Close stops watching the checkouts. They can still be used.
func (r *Repository) Close() { r.watcher.close() }

// checkoutsFolder lies outside the repository. Node and many other tools look in the folders above a project,
// and from inside they would find the user's files in place of the worktree's.
func checkoutsFolder(repository *git.Repository, env []string) string {
	name := effect.Hash([]byte(repository.CommonDir))[:12]
	for _, cache := range [][2]string{{"XDG_CACHE_HOME"}, {"LOCALAPPDATA"}, {"HOME", ".cache"}} {
		base, _ := process.Getenv(env, cache[0])
		base, err := filepath.EvalSymlinks(base)
		if err != nil || !filepath.IsAbs(base) {
			continue
		}
		folder := filepath.Join(base, cache[1], "baton", "worktrees")
		if inside, _ := filepath.Rel(repository.Top, folder); !filepath.IsLocal(inside) && os.MkdirAll(folder, 0o700) == nil {
			return filepath.Join(folder, name)
		}
	}
	temporary, _ := filepath.EvalSymlinks(os.TempDir())
	return filepath.Join(temporary, "baton-worktrees-"+name)
}

// ResolveBase returns the commit that a revision names in a checkout.
func ResolveBase(ctx context.Context, in git.Git, revision string) (string, error) {
	switch commit := in.Resolve(ctx, revision+"^{commit}"); {
	case commit != "" || ctx.Err() != nil:
		return commit, ctx.Err()
	case revision == "HEAD":
		return "", errors.New("starts from HEAD, and the repository has no commit yet: make one")
	}
	return "", fmt.Errorf("cannot start from %q, which is no branch, tag or commit of this repository", revision)
}

// NoticeMissing says what a checkout has and a worktree of its HEAD lacks.
func NoticeMissing(ctx context.Context, in git.Git, notice func(string)) {
	changes, _ := in.List(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal")
	var untracked []string
	for _, change := range changes {
		if path, ok := strings.CutPrefix(change, "?? "); ok {
			untracked = append(untracked, path)
		}
	}
	if len(untracked) < len(changes) {
		notice("worktrees start from HEAD, without your uncommitted changes")
	}
	if len(untracked) > 0 {
		notice("worktrees lack your untracked files, such as " + strings.Join(untracked[:min(3, len(untracked))], ", ") + "; commit those that the work needs")
	}
}

// Slug returns a label in a form that suits a branch and a folder.
func Slug(label string) string {
	const longest = 40
	words := strings.FieldsFunc(strings.ToLower(label), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	letters := []rune(strings.Join(words, "-"))
	return cmp.Or(strings.TrimSuffix(string(letters[:min(len(letters), longest)]), "-"), "agent")
}

// Subject returns the first line for a commit of the work that has a label.
func Subject(label string) string {
	const longest = 65
	letters := []rune(strings.Join(strings.Fields(strings.ReplaceAll(label, "\x00", " ")), " "))
	return "baton: " + cmp.Or(string(letters[:min(len(letters), longest)]), "an agent's work")
}
