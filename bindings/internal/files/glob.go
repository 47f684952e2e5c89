package files

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/gitignore"
	"github.com/baton/baton/runtime/effect"
)

// Glob returns the sorted names of the files that match a pattern, without protected and ignored ones.
func (w *Workspace) Glob(ctx context.Context, host effect.Host, glob string) ([]string, error) {
	host = w.observer(host)
	glob, err := w.relativeGlob(glob)
	if err != nil {
		return nil, err
	}
	found, err := w.glob(ctx, glob)
	if err != nil {
		return nil, err
	}
	host.Searched(search(probeGlob, glob, anyOf(found.scope), "glob "+glob, found.names))
	found.report(ctx, host, "glob "+glob)
	return found.names, nil
}

// relativeGlob is [Workspace.Relative] for a pattern, in which \ escapes on every system.
func (w *Workspace) relativeGlob(glob string) (string, error) {
	switch {
	case glob == "":
		return "", errors.New("the pattern is empty: **/* matches every file")
	case len(glob) > maxPathLength:
		return "", fmt.Errorf("a pattern of %d bytes is too long: the limit is %d", len(glob), maxPathLength)
	case filepath.IsAbs(glob) || strings.HasPrefix(glob, "~/") || strings.HasPrefix(path.Clean(glob), "../"):
		return w.Relative(glob)
	}
	return path.Clean(glob), nil
}

func (w *Workspace) glob(ctx context.Context, glob string) (walk, error) {
	found := walk{workspace: w, names: []string{}}
	patterns, err := compile(glob)
	if err != nil {
		return found, err
	}
	if w.commit != nil {
		found.names = withoutHidden(ctx, w.commit.match(".", patterns, true))
		return found, nil
	}
	for _, name := range w.skipped.names() {
		if matchName(patterns, name) {
			found.names = append(found.names, name)
		}
	}
	err = found.start(ctx, ".", patterns)
	return found, err
}

// List returns the sorted entries of a folder, without protected and git-ignored ones. Folders end in /.
func (w *Workspace) List(ctx context.Context, host effect.Host, path string) ([]string, error) {
	host = w.observer(host)
	name, err := w.locate(host, path, reading)
	if err != nil {
		return nil, err
	}
	entries, err := w.list(ctx, name)
	if err != nil {
		w.observeKind(host, name)
		return nil, describe(name, err)
	}
	var covered walk
	covered.cover(name, []pattern{{"**"}})
	host.Searched(search(probeList, name, anyOf(covered.scope), "list "+name, entries))
	return entries, nil
}

func (w *Workspace) list(ctx context.Context, name string) ([]string, error) {
	entries, err := w.entriesOf(ctx, name)
	return slices.DeleteFunc(entries, func(entry string) bool { return Hidden(ctx, join(name, entry)) }), err
}

func (w *Workspace) entriesOf(ctx context.Context, name string) ([]string, error) {
	if w.commit != nil {
		return w.commit.list(name)
	}
	folder := w.absolute(name)
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	rules := gitignore.Above(folder).Enter(folder, among(entries))
	isTracked := (&walk{}).trackedIn(ctx, folder)
	var listed []string
	for _, entry := range entries {
		base := entry.Name()
		if !reading.allows(base) || strings.HasPrefix(base, temporaryPrefix) || rules.Ignores(folder, base, entry.IsDir()) && !isTracked(base) {
			continue
		}
		if entry.IsDir() {
			base += "/"
		}
		listed = append(listed, base)
	}
	return listed, nil
}
