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

// preferences are variables that would change what a command of baton's means.
var preferences = []string{"GIT_DIFF_OPTS", "GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"}

// settings keep the user's configuration from refusing, changing or delaying the work. The timeouts make commands
// that run at once wait for each other's locks, and fsync puts on disk what a journal is about to name.
var settings = []string{
	"core.hooksPath=" + os.DevNull, "core.fsmonitor=false", "core.safecrlf=false", "core.sparseCheckout=false", "core.splitIndex=false",
	"core.quotePath=false", "user.useConfigOnly=true", "gc.auto=0", "maintenance.auto=false", "submodule.recurse=false",
	"core.filesRefLockTimeout=10000", "core.packedRefsTimeout=10000", "core.fsync=loose-object,reference", "core.fsyncMethod=batch",
	"rerere.enabled=false", "merge.conflictStyle=merge", "merge.verifySignatures=false", "merge.autoStash=false", "i18n.commitEncoding=UTF-8",
	"core.ignoreStat=false", "core.trustCtime=true", "core.checkStat=default", "core.untrackedCache=false", "index.sparse=false",
	"core.bigFileThreshold=512m", "diff.suppressBlankEmpty=false", "diff.algorithm=default", "diff.renameLimit=1000", "diff.ignoreSubmodules=none",
	"merge.default=text", "merge.renames=true", "merge.directoryRenames=conflict", "merge.renameLimit=7000", "merge.renormalize=false",
	"status.showUntrackedFiles=normal", "clone.rejectShallow=false", "worktree.useRelativePaths=false",
}

// Env returns an environment in which git, run in a worktree, cannot mistake it for the user's checkout.
func Env(env []string) []string { return without(env, repositoryVariables) }

func without(env, names []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}

// A Git runs commands in one folder, without hooks or a terminal.
type Git struct {
	dir string
	env []string
	// settings override the package's own.
	settings []string
}

// In returns a Git for a folder. env is its whole environment.
func In(dir string, env []string) Git {
	return Git{dir: dir, env: append(without(Env(env), preferences), "GIT_TERMINAL_PROMPT=0")}
}

// With adds variables, each as KEY=value.
func (g Git) With(variables ...string) Git {
	g.env = slices.Concat(g.env, variables)
	return g
}

// Set adds settings, each as key=value.
func (g Git) Set(settings ...string) Git {
	g.settings = slices.Concat(g.settings, settings)
	return g
}

// At returns the same Git in another folder.
func (g Git) At(dir string) Git {
	g.dir = dir
	return g
}

// Pipe gives a command some input and returns its output. The error wraps [exec.ErrNotFound] if git is not installed.
func (g Git) Pipe(ctx context.Context, input []byte, arguments ...string) ([]byte, error) {
	options := []string{"--no-optional-locks"}
	for _, setting := range slices.Concat(settings, g.settings) {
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
		err = cmp.Or(ctx.Err(), error(&ExitError{arguments[0], exit.ExitCode(), string(bytes.TrimSpace(exit.Stderr))}))
	}
	return output, err
}

// An ExitError is a command's exit with a code other than 0.
type ExitError struct {
	Command string
	Code    int
	Stderr  string
}

func (e *ExitError) Error() string { return fmt.Sprintf("git %s: %s", e.Command, e.Stderr) }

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
	return entriesOf(output), err
}

// Feed is [Git.List] for a command that also reads entries with -z.
func (g Git) Feed(ctx context.Context, entries []string, arguments ...string) ([]string, error) {
	var input []byte
	for _, entry := range entries {
		input = append(append(input, entry...), 0)
	}
	output, err := g.Pipe(ctx, input, arguments...)
	return entriesOf(output), err
}

func entriesOf(output []byte) []string {
	return strings.FieldsFunc(string(output), func(r rune) bool { return r == 0 })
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
