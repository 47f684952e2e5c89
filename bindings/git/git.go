// Package git runs the git program for baton's own work: worktrees, and the files that go to and from workers.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"
)

// repositoryVariables tie git to one checkout. They are set when baton runs in a git hook.
var repositoryVariables = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"}

// settings keep the user's configuration from refusing, changing or delaying the work. The timeouts make commands
// that run at once wait for each other's locks, and fsync puts on disk what a journal is about to name.
var settings = []string{
	"core.hooksPath=" + os.DevNull, "core.fsmonitor=false", "core.safecrlf=false", "core.sparseCheckout=false", "core.splitIndex=false",
	"core.quotePath=false", "user.useConfigOnly=true", "gc.auto=0", "maintenance.auto=false", "submodule.recurse=false",
	"core.filesRefLockTimeout=10000", "core.packedRefsTimeout=10000", "core.fsync=loose-object,reference", "core.fsyncMethod=batch",
	"rerere.enabled=false", "merge.conflictStyle=merge", "merge.verifySignatures=false", "merge.autoStash=false", "i18n.commitEncoding=UTF-8",
}

// Env returns an environment in which git, run in a worktree, cannot mistake it for the user's checkout.
func Env(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(repositoryVariables, name)
	})
}

// A Git runs commands in one folder, without hooks or a terminal.
type Git struct {
	dir string
	env []string
}

// In returns a Git for a folder. env is its whole environment.
func In(dir string, env []string) Git { return Git{dir, append(Env(env), "GIT_TERMINAL_PROMPT=0")} }

// With adds variables, each as KEY=value.
func (g Git) With(variables ...string) Git { return Git{g.dir, slices.Concat(g.env, variables)} }

// At returns a Git with the same environment in another folder.
func (g Git) At(dir string) Git { return Git{dir, g.env} }

// Pipe gives a command some input and returns its output. The error wraps [exec.ErrNotFound] if git is not installed.
func (g Git) Pipe(ctx context.Context, input []byte, arguments ...string) ([]byte, error) {
	options := []string{"--no-optional-locks"}
	for _, setting := range settings {
		options = append(options, "-c", setting)
	}
	command := exec.CommandContext(ctx, "git", append(options, arguments...)...)
	command.Dir, command.Env, command.WaitDelay = g.dir, g.env, 5*time.Second
	if input != nil {
		command.Stdin = bytes.NewReader(input)
	}
	stopGently(command)
	// Linux sends the parent-death signal when the starting thread ends, so that thread must stay.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	output, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = cmp.Or(ctx.Err(), fmt.Errorf("git %s: %s", arguments[0], bytes.TrimSpace(exit.Stderr)))
	}
	return output, err
}

// Run returns a command's output without the last line break.
func (g Git) Run(ctx context.Context, arguments ...string) (string, error) {
	output, err := g.Pipe(ctx, nil, arguments...)
	return strings.TrimSuffix(string(output), "\n"), err
}

// Do runs commands in order, until one fails.
func (g Git) Do(ctx context.Context, commands ...[]string) error {
	for _, arguments := range commands {
		if _, err := g.Pipe(ctx, nil, arguments...); err != nil {
			return err
		}
	}
	return nil
}

// List returns the entries that a command prints with -z.
func (g Git) List(ctx context.Context, arguments ...string) ([]string, error) {
	output, err := g.Pipe(ctx, nil, arguments...)
	return strings.FieldsFunc(string(output), func(r rune) bool { return r == 0 }), err
}

// Succeeds reports whether a command exits 0.
func (g Git) Succeeds(ctx context.Context, arguments ...string) bool {
	return g.Do(ctx, arguments) == nil
}

// Resolve returns the ID of an object, or "" for a name that stands for nothing.
func (g Git) Resolve(ctx context.Context, name string) string {
	id, _ := g.Run(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", name)
	return id
}

// Contains reports whether a commit is another one, or descends from it.
func (g Git) Contains(ctx context.Context, commit, ancestor string) bool {
	return commit == ancestor || g.Succeeds(ctx, "merge-base", "--is-ancestor", ancestor, commit)
}

// WithIdentity returns a Git that commits as baton where git has no identity.
func (g Git) WithIdentity(ctx context.Context) Git {
	for _, who := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		if !g.Succeeds(ctx, "var", who+"_IDENT") {
			g = g.With(who+"_NAME=baton", who+"_EMAIL=baton@localhost")
		}
	}
	return g
}

// Commit makes an unsigned commit of a tree, and moves no branch.
func (g Git) Commit(ctx context.Context, tree, message string, parents ...string) (string, error) {
	arguments := []string{"commit-tree", "--no-gpg-sign", tree}
	for _, parent := range parents {
		arguments = append(arguments, "-p", parent)
	}
	id, err := g.WithIdentity(ctx).Pipe(ctx, []byte(strings.TrimSpace(message)+"\n"), arguments...)
	return strings.TrimSpace(string(id)), err
}

// maxPatch is the size in bytes of the largest patch, as of a command's output.
const maxPatch = 10 << 20

// Patch returns the difference between two commits or trees.
func (g Git) Patch(ctx context.Context, from, to string) (string, error) {
	// Plumbing is not changed by the user's settings for prefixes, colour or an external program.
	patch, err := g.Pipe(ctx, nil, "diff-tree", "--patch", "--find-renames", from, to)
	if len(patch) > maxPatch {
		return "", fmt.Errorf("the diff is larger than the limit of %d MB; if generated files are in it, add them to .gitignore", maxPatch>>20)
	}
	return string(patch), err
}
