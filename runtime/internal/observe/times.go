package observe

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// ChangeTime returns when a file was last written or moved into place.
func ChangeTime(file string) (time.Time, error) {
	info, err := os.Stat(file)
	if err != nil {
		return time.Time{}, err
	}
	if moved := statusChangeTime(file); moved.After(info.ModTime()) {
		return moved, nil
	}
	return info.ModTime(), nil
}

// ChangedAfter reports whether a file was changed after a time. For a missing file, its nearest folder tells.
func (w Workspace) ChangedAfter(path string, limit time.Time) bool {
	for file := w.File(path); file != filepath.Dir(file); file = filepath.Dir(file) {
		if changed, err := ChangeTime(file); err == nil {
			return changed.After(limit)
		}
	}
	return false
}

// ScopeChangedAfter reports whether any file in a search's scope was changed after a time. It leaves out hidden
// folders, where git and baton itself write all the time.
func (w Workspace) ScopeChangedAfter(search effect.Search, limit time.Time) (changed bool) {
	base, _ := doublestar.SplitPattern(search.Scope)
	// Removing a file changes its folder. The workspace's own folder changes too often to tell.
	if base != "." && w.ChangedAfter(base, limit) {
		return true
	}
	_ = fs.WalkDir(os.DirFS(w.Dir), base, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && path != base && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case !entry.IsDir() && replay.InScope(search, path) && w.ChangedAfter(path, limit):
			changed = true
			return fs.SkipAll
		}
		return nil //nolint:nilerr // One unreadable folder must not hide the others.
	})
	return changed
}
