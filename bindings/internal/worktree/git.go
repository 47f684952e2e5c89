package worktree

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/process"
)

// repositoryVariables tie git to one checkout. They are set when baton runs in a git hook.
var repositoryVariables = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"}

// Env returns an environment in which git, run in a worktree, cannot mistake it for the user's checkout.
func Env(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(repositoryVariables, name)
	})
}

// A git runs commands in one folder.
type git struct {
	dir string
	env []string
}

// run returns a command's output without the last line break. No hook runs, so none can refuse the work.
func (g git) run(ctx context.Context, arguments ...string) (string, error) {
	var stdout strings.Builder
	stderr := process.Excerpt{Head: 1000, Tail: 1000}
	options := []string{
		"git", "--no-optional-locks", "-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false",
		"-c", "core.safecrlf=false", "-c", "user.useConfigOnly=true",
	}
	code, err := process.Run(ctx, process.Spec{Argv: append(options, arguments...), Dir: g.dir, Env: g.env, Stdout: &stdout, Stderr: &stderr})
	if err == nil && code != 0 {
		err = fmt.Errorf("git %s: %s", arguments[0], strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

func (g git) succeeds(ctx context.Context, arguments ...string) bool {
	_, err := g.run(ctx, arguments...)
	return err == nil
}

func (g git) with(variables ...string) git { return git{g.dir, slices.Concat(g.env, variables)} }

// withIdentity commits as baton where git has no identity.
func (g git) withIdentity(ctx context.Context) git {
	for _, who := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		if !g.succeeds(ctx, "var", who+"_IDENT") {
			g = g.with(who+"_NAME=baton", who+"_EMAIL=baton@localhost")
		}
	}
	return g
}
