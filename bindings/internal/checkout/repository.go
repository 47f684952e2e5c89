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
	"unicode"

	"github.com/baton/baton/bindings/git"
	"github.com/baton/baton/bindings/internal/process"
	"github.com/baton/baton/runtime/effect"
)

// Env returns an environment in which git, run in a worktree, cannot mistake it for the user's checkout.
func Env(env []string) []string { return git.Env(env) }

// A Repository is the user's, as a source of worktrees.
type Repository struct {
	*git.Repository
	// checkouts is the folder that holds them, and rescued the one for their ignored files.
	checkouts, rescued string
}

// Open finds the repository of a workspace. The error goes on from the name of what needs it.
func Open(ctx context.Context, config Config) (*Repository, error) {
	found, err := git.Open(ctx, config.Workspace, config.Env)
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("needs git: install it")
	} else if err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("needs a git repository: run git init and commit; %w", err))
	}
	r := &Repository{Repository: found, checkouts: checkoutsFolder(found, config.Env)}
	if r.rescued = r.checkouts; config.StateDir != "" {
		r.rescued = filepath.Join(config.StateDir, "worktrees")
	}
	return r, nil
}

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

// ResolveBase returns the commit that a revision names.
func (r *Repository) ResolveBase(ctx context.Context, revision string) (string, error) {
	switch commit := r.Resolve(ctx, revision+"^{commit}"); {
	case commit != "" || ctx.Err() != nil:
		return commit, ctx.Err()
	case revision == "HEAD":
		return "", errors.New("starts from HEAD, and the repository has no commit yet: make one")
	}
	return "", fmt.Errorf("cannot start from %q, which is no branch, tag or commit of this repository", revision)
}

// NoticeMissing says what the user's checkout has and a worktree lacks.
func (r *Repository) NoticeMissing(ctx context.Context, notice func(string)) {
	changes, _ := r.List(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal")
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
