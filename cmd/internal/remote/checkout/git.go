// Package checkout moves files between machines with git: a snapshot goes to a worker, and a patch comes back.
package checkout

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A Repository is a git checkout. Its index and its files are never changed.
type Repository struct {
	// Top is its folder, and Prefix the path from there to the folder that it was opened in.
	Top, Prefix string

	git
	commonDir string
}

// Open finds the repository that a folder is in.
func Open(ctx context.Context, dir string) (*Repository, error) {
	// These tie git to one checkout. They are set when baton runs in a git hook.
	inherited := []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"}
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(inherited, name)
	})
	g := git{dir, append(env, "GIT_TERMINAL_PROMPT=0")}
	found, err := g.run(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir", "--show-prefix")
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("git is not installed")
	}
	lines := strings.Split(found, "\n")
	if err != nil || len(lines) != 3 {
		return nil, fmt.Errorf("%s is not in a git repository (%w)", dir, err)
	}
	g.dir = filepath.FromSlash(lines[0])
	return &Repository{Top: g.dir, Prefix: lines[2], git: g, commonDir: lines[1]}, nil
}

// A git runs commands in one folder, without hooks.
type git struct {
	dir string
	env []string
}

func (g git) with(variables ...string) git { return git{g.dir, slices.Concat(g.env, variables)} }

// run returns a command's output without the last line break.
func (g git) run(ctx context.Context, arguments ...string) (string, error) {
	output, err := g.pipe(ctx, nil, arguments...)
	return strings.TrimSuffix(string(output), "\n"), err
}

func (g git) pipe(ctx context.Context, input []byte, arguments ...string) ([]byte, error) {
	options := []string{
		"--no-optional-locks", "-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "core.safecrlf=false",
		"-c", "core.sparseCheckout=false", "-c", "user.useConfigOnly=true",
	}
	command := exec.CommandContext(ctx, "git", append(options, arguments...)...)
	command.Dir, command.Env, command.Stdin = g.dir, g.env, bytes.NewReader(input)
	output, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("git %s: %s", arguments[0], bytes.TrimSpace(exit.Stderr))
	}
	return output, err
}

func (g git) diff(ctx context.Context, from, to string) ([]byte, error) {
	return g.pipe(ctx, nil, "diff-tree", "--patch", "--binary", "--full-index", from, to)
}

// editTree returns the tree that a git command makes of another, in an index of its own.
func (g git) editTree(ctx context.Context, tree string, input []byte, edit ...string) (string, error) {
	scratch, err := os.MkdirTemp("", "baton-index-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	g = g.with("GIT_INDEX_FILE=" + filepath.Join(scratch, "index"))
	if _, err := g.run(ctx, "read-tree", tree); err != nil {
		return "", err
	}
	if _, err := g.pipe(ctx, input, edit...); err != nil {
		return "", err
	}
	return g.run(ctx, "write-tree")
}

func (g git) patchTree(ctx context.Context, tree string, patch []byte) (string, error) {
	return g.editTree(ctx, tree, patch, "apply", "--cached", "--whitespace=nowarn")
}

// commit commits as baton where git has no identity.
func (g git) commit(ctx context.Context, tree, parent, subject string) (string, error) {
	for _, who := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		if _, err := g.run(ctx, "var", who+"_IDENT"); err != nil {
			g = g.with(who+"_NAME=baton", who+"_EMAIL=baton@localhost")
		}
	}
	return g.run(ctx, "commit-tree", "--no-gpg-sign", "-m", "baton: "+subject, "-p", parent, tree)
}

func (g git) has(ctx context.Context, name string) bool {
	_, err := g.run(ctx, "rev-parse", "--verify", "--quiet", name)
	return err == nil
}
