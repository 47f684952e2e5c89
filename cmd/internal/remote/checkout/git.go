// Package checkout moves files between machines with git: a snapshot goes to a worker, and a patch comes back.
package checkout

import (
	"context"
	"os"
	"path/filepath"

	"github.com/baton/baton/bindings/git"
)

// A Repository is a git checkout. Its index and its files are never changed.
type Repository struct{ *git.Repository }

// Open finds the repository that a folder is in.
func Open(ctx context.Context, dir string) (*Repository, error) {
	repository, err := git.Open(ctx, dir, os.Environ())
	if err != nil {
		return nil, err
	}
	return &Repository{repository}, nil
}

func (r *Repository) diff(ctx context.Context, from, to string) ([]byte, error) {
	return r.Pipe(ctx, nil, "diff-tree", "--patch", "--binary", "--full-index", from, to)
}

// editTree returns the tree that a git command makes of another, in an index of its own.
func (r *Repository) editTree(ctx context.Context, tree string, input []byte, edit ...string) (string, error) {
	scratch, err := os.MkdirTemp("", "baton-index-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	g := r.With("GIT_INDEX_FILE=" + filepath.Join(scratch, "index"))
	if _, err := g.Run(ctx, "read-tree", tree); err != nil {
		return "", err
	}
	if _, err := g.Pipe(ctx, input, edit...); err != nil {
		return "", err
	}
	return g.Run(ctx, "write-tree")
}

func (r *Repository) patchTree(ctx context.Context, tree string, patch []byte) (string, error) {
	return r.editTree(ctx, tree, patch, "apply", "--cached", "--whitespace=nowarn")
}
