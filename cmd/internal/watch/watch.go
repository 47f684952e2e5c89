// Package watch reports which files have been touched. It watches folders, because editors save by rename.
package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/fsnotify/fsnotify"
)

// A burst of saves is reported once: after this much quiet, or at the latest after longestBurst.
const (
	quiet        = 25 * time.Millisecond
	longestBurst = time.Second
)

var skippedFolders = []string{".git", ".baton", "node_modules"}

// A Watcher follows a growing set of files and trees.
type Watcher struct {
	// Touched carries the absolute paths of each burst. A folder stands for all that it holds.
	Touched <-chan []string

	notify *fsnotify.Watcher
	closed chan struct{}

	mu sync.Mutex
	// files and trees are what has been asked for; folders, what is being watched for them.
	files, trees, folders map[string]bool
	// links maps the target of a watched symbolic link to the link.
	links map[string]string
}

// New starts a watcher. Close it when done.
func New() (*Watcher, error) {
	notify, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("cannot watch files: %w", err)
	}
	touched := make(chan []string)
	w := &Watcher{
		Touched: touched, notify: notify, closed: make(chan struct{}),
		files: map[string]bool{}, trees: map[string]bool{}, folders: map[string]bool{}, links: map[string]string{},
	}
	go w.collect(touched)
	return w, nil
}

// Close stops the watcher.
func (w *Watcher) Close() {
	close(w.closed)
	_ = w.notify.Close()
}

// Add watches files, which need not exist yet, and whatever can match some globs under a folder. It returns
// those that are new to it: they may have changed before it was watching.
func (w *Watcher) Add(files []string, folder string, globs []string) (added []string, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, glob := range alternatives(globs) {
		base, rest := doublestar.SplitPattern(glob)
		base = filepath.Join(folder, filepath.FromSlash(base))
		if !strings.Contains(rest, "/") && !strings.Contains(rest, "**") {
			files = append(files, filepath.Join(base, rest))
		} else if !w.trees[base] {
			w.trees[base], added = true, append(added, base)
			err = errors.Join(err, w.watchTree(base))
		}
	}
	for _, file := range files {
		if !w.files[file] {
			w.files[file], added = true, append(added, file)
			err = errors.Join(err, w.watchFile(file))
		}
	}
	return added, err
}

// alternatives splits each glob of the form {a,b}, so that a and b are watched from their own folders.
func alternatives(globs []string) (single []string) {
	for _, glob := range globs {
		if !strings.HasPrefix(glob, "{") || !strings.HasSuffix(glob, "}") || strings.Count(glob, "{") > 1 || strings.Contains(glob, `\,`) {
			single = append(single, glob)
			continue
		}
		single = append(single, strings.Split(glob[1:len(glob)-1], ",")...)
	}
	return single
}

func (w *Watcher) watchFile(file string) error {
	var err error
	if target, linkErr := filepath.EvalSymlinks(file); linkErr == nil && target != file {
		w.links[target] = file
		err = w.watchNearest(filepath.Dir(target))
	}
	return errors.Join(err, w.watchNearest(filepath.Dir(file)))
}

// watchNearest watches a folder or, until that exists, the nearest one above it.
func (w *Watcher) watchNearest(folder string) error {
	for !w.folders[folder] {
		if info, err := os.Stat(folder); err == nil && info.IsDir() || folder == filepath.Dir(folder) {
			if err := w.notify.Add(folder); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("cannot watch %s: %w", folder, err)
			}
			w.folders[folder] = true
			break
		}
		folder = filepath.Dir(folder)
	}
	return nil
}

func (w *Watcher) watchTree(root string) error {
	if err := w.watchNearest(root); err != nil {
		return err
	}
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || !entry.IsDir():
			return nil //nolint:nilerr // A folder that has gone, or cannot be read, has nothing to watch.
		case path != root && slices.Contains(skippedFolders, entry.Name()):
			return fs.SkipDir
		}
		return w.watchNearest(path)
	})
}

func within(folder, path string) bool {
	return path == folder || strings.HasPrefix(path, folder+string(filepath.Separator))
}

// follow keeps up with a folder that has appeared or gone. It returns the path to report.
func (w *Watcher) follow(path string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if info, err := os.Stat(path); w.folders[path] || err == nil && info.IsDir() {
		for folder := range w.folders {
			if within(path, folder) {
				delete(w.folders, folder)
				_ = w.notify.Remove(folder)
			}
		}
		for file := range w.files {
			if within(path, file) {
				_ = w.watchFile(file)
			}
		}
		for tree := range w.trees {
			if within(path, tree) {
				_ = w.watchTree(tree)
			} else if within(tree, path) && !slices.Contains(skippedFolders, filepath.Base(path)) {
				_ = w.watchTree(path)
			}
		}
	}
	if link, ok := w.links[path]; ok {
		return link
	}
	return path
}

func (w *Watcher) collect(touched chan<- []string) {
	burst := map[string]bool{}
	var began time.Time
	var settled <-chan time.Time
	// out is nil, and so never ready, until a burst has settled.
	var out chan<- []string
	var paths []string
	note := func(path string) {
		if len(burst) == 0 {
			began = time.Now()
		}
		burst[path] = true
		out, settled = nil, time.After(min(quiet, longestBurst-time.Since(began)))
	}
	for {
		select {
		case <-w.closed:
			return
		case event := <-w.notify.Events:
			if event.Op != fsnotify.Chmod && event.Name != "" {
				note(w.follow(event.Name))
			}
		case <-w.notify.Errors: //nolint:errcheck // Whichever it is, the remedy is the same.
			// Events were lost, so anything may have changed.
			w.mu.Lock()
			folders := slices.Collect(maps.Keys(w.folders))
			w.mu.Unlock()
			for _, folder := range folders {
				note(folder)
			}
		case <-settled:
			out, paths = touched, slices.Sorted(maps.Keys(burst))
		case out <- paths:
			out = nil
			clear(burst)
		}
	}
}

// Covers reports whether a touched path is a file or a folder above it.
func Covers(touched []string, file string) bool {
	return slices.ContainsFunc(touched, func(path string) bool { return within(path, file) })
}
