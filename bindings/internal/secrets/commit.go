package secrets

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/git"
	"github.com/baton/baton/runtime/secret"
)

// AddedTo returns the files of a checkout that have gained a secret since a commit, and that git would commit. top is
// the checkout's top folder. It reads the files themselves, so it sees what git-lfs would store, and writes no object.
func AddedTo(ctx context.Context, secrets *secret.Set, g git.Git, top, base string) (names []string, err error) {
	if secrets == nil {
		return nil, nil
	}
	g = g.At(top)
	changed, diffErr := g.List(ctx, "diff-index", "--name-only", "--no-renames", "-z", base, "--")
	untracked, listErr := g.List(ctx, "ls-files", "--others", "--exclude-standard", "-z")
	if err := errors.Join(diffErr, listErr); err != nil {
		return nil, err
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(changed, untracked...)))) {
		count, err := countInFile(secrets, filepath.Join(top, filepath.FromSlash(name)))
		if err != nil {
			return nil, err
		}
		if count > 0 && !committedBefore(ctx, secrets, g, base, name, count) {
			names = append(names, name)
		}
	}
	return names, nil
}

// committedBefore reports whether a commit has a file with as many secrets, or has the same file under another name.
func committedBefore(ctx context.Context, secrets *secret.Set, g git.Git, base, name string, count int) bool {
	if before, err := g.Pipe(ctx, nil, "cat-file", "blob", base+":"+name); err == nil && secrets.Count(before) >= count {
		return true
	}
	id, hashErr := g.Run(ctx, "hash-object", "--", name)
	listing, listErr := g.Run(ctx, "ls-tree", "-r", base)
	return hashErr == nil && listErr == nil && strings.Contains(listing, id)
}

// countInFile reads a large file in overlapping pieces. A secret in an overlap counts twice.
func countInFile(secrets *secret.Set, path string) (count int, err error) {
	const pieceSize = 16 << 20
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return 0, nil //nolint:nilerr // A file that was deleted holds nothing.
	}
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	piece := make([]byte, min(info.Size(), int64(pieceSize+secrets.Reach())))
	for offset := int64(0); offset < info.Size(); offset += pieceSize {
		size, err := file.ReadAt(piece, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		count += secrets.Count(piece[:size])
	}
	return count, nil
}
