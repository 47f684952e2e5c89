// Package watch reports which files have been touched. It watches folders, because editors save by rename.
package watch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/fsnotify/fsnotify"

	"github.com/baton/baton/bindings/gitignore"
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

	// notify is nil if every folder is polled.
	notify *fsnotify.Watcher
	poller poller
	closed chan struct{}

	mu sync.Mutex
	// files and trees are what has been asked for.
	files, trees map[string]bool
	// folders maps each folder that is watched for them to its real path. spellings is the reverse: the system
	// reports a folder under one name, however many links lead to it.
	folders   map[string]string
	spellings map[string][]string
	// routes maps the real path of each link and target on the way to a file to the files that depend on it.
	routes map[string][]string
}

// New starts a watcher. Close it when done.
//
// On macOS and the BSDs it polls, because there the system's events cost a descriptor for each file in a watched
// folder. Elsewhere it polls only the folders for which the system has no watch left.
func New() (*Watcher, error) {
	return start(runtime.GOOS != "linux" && runtime.GOOS != "windows"), nil
}

func start(pollOnly bool) *Watcher {
	touched, polled := make(chan []string), make(chan string)
	w := &Watcher{
		Touched: touched, poller: poller{listings: map[string]listing{}}, closed: make(chan struct{}),
		files: map[string]bool{}, trees: map[string]bool{},
		folders: map[string]string{}, spellings: map[string][]string{}, routes: map[string][]string{},
	}
	if !pollOnly {
		w.notify, _ = fsnotify.NewWatcher() // Without one, every folder is polled.
	}
	go w.poller.run(polled, w.closed)
	go w.collect(polled, touched)
	return w
}

// Close stops the watcher.
func (w *Watcher) Close() {
	close(w.closed)
	if w.notify != nil {
		_ = w.notify.Close()
	}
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
			w.trees[base] = true
			added = append(added, base)
			err = errors.Join(err, w.watchTree(base, base))
		}
	}
	for _, file := range files {
		if !w.files[file] {
			w.files[file] = true
			added = append(added, file)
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
	err := w.watchNearest(filepath.Dir(file))
	for _, stop := range route(file) {
		if !slices.Contains(w.routes[stop], file) {
			w.routes[stop] = append(w.routes[stop], file)
		}
		err = errors.Join(err, w.watchNearest(filepath.Dir(stop)))
	}
	return err
}

// watchNearest watches a folder or, until that exists, the nearest one above it.
func (w *Watcher) watchNearest(folder string) error {
	for ; w.folders[folder] == ""; folder = filepath.Dir(folder) {
		if info, err := os.Stat(folder); err == nil && info.IsDir() || folder == filepath.Dir(folder) {
			return w.watchFolder(folder)
		}
	}
	return nil
}

func (w *Watcher) watchFolder(folder string) error {
	resolved, _ := filepath.EvalSymlinks(folder) // A folder that has just gone is watched by its name.
	resolved = cmp.Or(resolved, folder)
	if len(w.spellings[resolved]) == 0 && (w.notify == nil || w.notify.Add(resolved) != nil) {
		if _, err := os.ReadDir(resolved); errors.Is(err, fs.ErrPermission) {
			return fmt.Errorf("cannot watch %s: %w", folder, err)
		}
		w.poller.add(resolved)
	}
	w.folders[folder] = resolved
	w.spellings[resolved] = append(w.spellings[resolved], folder)
	return nil
}

func (w *Watcher) forgetFolder(folder string) {
	resolved := w.folders[folder]
	delete(w.folders, folder)
	w.spellings[resolved] = slices.DeleteFunc(w.spellings[resolved], func(name string) bool { return name == folder })
	if len(w.spellings[resolved]) > 0 {
		return
	}
	delete(w.spellings, resolved)
	w.poller.remove(resolved)
	if w.notify != nil {
		_ = w.notify.Remove(resolved)
	}
}

// watchTree watches the folders of a tree that lie in one part of it. Like a search, it leaves out those that git
// ignores below the tree's root.
func (w *Watcher) watchTree(root, part string) error {
	var visit func(folder string, rules *gitignore.List) error
	visit = func(folder string, rules *gitignore.List) error {
		err := w.watchNearest(folder)
		rules = rules.Enter(folder, gitignore.OnDisk(folder))
		entries, _ := os.ReadDir(folder) // A folder that has gone, or cannot be read, has nothing to watch.
		for _, entry := range entries {
			name, path := entry.Name(), filepath.Join(folder, entry.Name())
			if entry.IsDir() && (within(part, path) || within(path, part)) && !slices.Contains(skippedFolders, name) && !rules.Ignores(folder, name, true) {
				err = cmp.Or(err, visit(path, rules))
			}
		}
		return err
	}
	return visit(root, gitignore.Above(root))
}

func within(folder, path string) bool {
	return path == folder || strings.HasPrefix(path, folder+string(filepath.Separator))
}

// follow takes the real path of something that has changed, and returns every path to report for it.
func (w *Watcher) follow(changed string) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	paths := slices.Clone(w.spellings[changed])
	for _, folder := range w.spellings[filepath.Dir(changed)] {
		paths = append(paths, filepath.Join(folder, filepath.Base(changed)))
	}
	linked := slices.Clone(w.routes[changed])
	for _, path := range paths {
		linked = append(linked, w.keepUp(path)...)
	}
	for _, file := range linked {
		_ = w.watchFile(file)
	}
	return append(paths, linked...)
}

// keepUp watches a folder that has appeared, and forgets one that has gone. It returns the files that links lead to in there.
func (w *Watcher) keepUp(path string) (linked []string) {
	if info, err := os.Stat(path); w.folders[path] == "" && (err != nil || !info.IsDir()) {
		if filepath.Base(path) == ".gitignore" {
			w.watchTreesAt(filepath.Dir(path))
		}
		if w.files[path] {
			_ = w.watchFile(path) // It may have become a link.
		}
		return nil
	}
	for folder := range w.folders {
		if within(path, folder) {
			w.forgetFolder(folder)
		}
	}
	for file := range w.files {
		if within(path, file) {
			_ = w.watchFile(file)
		}
	}
	for stop, files := range w.routes {
		if within(path, stop) {
			linked = append(linked, files...)
		}
	}
	w.watchTreesAt(path)
	return linked
}

func (w *Watcher) watchTreesAt(folder string) {
	for tree := range w.trees {
		if within(folder, tree) || within(tree, folder) {
			_ = w.watchTree(tree, folder)
		}
	}
}

func (w *Watcher) collect(polled <-chan string, touched chan<- []string) {
	var events <-chan fsnotify.Event
	var failures <-chan error
	if w.notify != nil {
		events = w.notify.Events
		failures = w.notify.Errors
	}
	burst := map[string]bool{}
	var began time.Time
	var settled <-chan time.Time
	// out is nil, and so never ready, until a burst has settled.
	var out chan<- []string
	var paths []string
	note := func(changed []string) {
		if len(changed) == 0 {
			return
		}
		if len(burst) == 0 {
			began = time.Now()
		}
		for _, path := range changed {
			burst[path] = true
		}
		out = nil
		settled = time.After(min(quiet, longestBurst-time.Since(began)))
	}
	for {
		select {
		case <-w.closed:
			return
		case path := <-polled:
			note(w.follow(path))
		case event := <-events:
			if event.Op != fsnotify.Chmod && event.Name != "" {
				note(w.follow(event.Name))
			}
		case <-failures: //nolint:errcheck // Whichever it is, the remedy is the same.
			// Events were lost, so anything may have changed.
			w.mu.Lock()
			folders := slices.Collect(maps.Keys(w.folders))
			w.mu.Unlock()
			note(folders)
		case <-settled:
			out = touched
			paths = slices.Sorted(maps.Keys(burst))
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
