package checkout

import (
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"github.com/baton/baton/bindings/git"
	"github.com/baton/baton/runtime/notify"
)

// A snapshot follows every write. If each looked at every file, the time would grow with writes times files. So a
// checkout is watched where the system allows it, and a snapshot is the last one with the changed paths put in.
// Whatever makes that unsure ends the watch, and the next snapshot looks at everything.

// mostWatches leaves the rest of the system's allowance of watched folders to the user's editor.
const mostWatches = 16384

// A watcher notes the changes in all the checkouts of a repository, which so share one of the system's few queues.
type watcher struct {
	mu      sync.Mutex
	queue   notify.Queue
	folders map[int]watchedFolder
}

type watchedFolder struct {
	in   *watched
	name string
}

// watched is one checkout since its last snapshot.
type watched struct {
	// changed and lost belong to the watcher's lock. lost says that changed is incomplete.
	changed map[string]bool
	lost    bool

	// top is the last snapshot, and head the last commit.
	top, head *folder
	// index is the stamp that git's index had, and tracked its files and their folders.
	index   string
	tracked map[string]bool
}

var errUnsure = errors.New("the watch cannot follow this change")

func (w *watcher) add(in *watched, root, name string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.folders) >= mostWatches {
		return errUnsure
	}
	id, err := w.queue.Watch(filepath.Join(root, name))
	if err != nil {
		return err
	}
	if w.folders == nil {
		w.folders = map[int]watchedFolder{}
	}
	w.folders[id] = watchedFolder{in, name}
	return nil
}

// changes returns the paths that have changed in a checkout, and with take forgets them.
func (w *watcher) changes(in *watched, take bool) (names []string, complete bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	complete = w.queue.Drain(func(id int, name string) {
		if folder, ok := w.folders[id]; ok {
			folder.in.changed[path.Join(folder.name, name)] = true
		}
	})
	if !complete {
		w.loseAll()
	}
	names = slices.Sorted(maps.Keys(in.changed))
	if take {
		clear(in.changed)
	}
	return names, !in.lost
}

func (w *watcher) loseAll() {
	for _, folder := range w.folders {
		folder.in.lost = true
	}
}

func (w *watcher) drop(in *watched) {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.folders, func(_ int, folder watchedFolder) bool { return folder.in == in })
}

func (w *watcher) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.loseAll()
	clear(w.folders)
	w.queue.Close()
}

// watch begins to note the checkout's changes, if it can. It comes before a look at every file, so none is missed.
func (c *Checkout) watch(ctx context.Context, index string, tracked []string) {
	c.unwatch()
	// What was queued is part of that look.
	c.repository.watcher.changes(&watched{}, false)
	c.watched = &watched{changed: map[string]bool{}, head: &folder{id: "HEAD"}, index: index, tracked: map[string]bool{}}
	for _, name := range tracked {
		for ; !c.watched.tracked[name]; name = path.Dir(name) {
			c.watched.tracked[name] = true
		}
	}
	if _, err := c.watchFolders(ctx, []string{"."}); err != nil {
		c.unwatch()
	}
}

func (c *Checkout) unwatch() {
	if c.watched != nil {
		c.repository.watcher.drop(c.watched)
		c.watched = nil
	}
}

func (c *Checkout) isWatched() bool {
	return c.watched != nil && c.watched.top != nil && c.watched.index == stampOf(c.indexFile())
}

// IsUnchanged reports whether the checkout is known to be as its last snapshot has it, apart from ignored folders.
func (c *Checkout) IsUnchanged() bool {
	if !c.isWatched() || c.watched.top.id != c.remembered().Files {
		return false
	}
	names, complete := c.repository.watcher.changes(c.watched, false)
	return complete && len(names) == 0
}

// watchFolders watches some folders and those below them that git does not ignore, and returns the files in them.
func (c *Checkout) watchFolders(ctx context.Context, folders []string) (files []string, err error) {
	for len(folders) > 0 {
		var below []string
		for _, name := range folders {
			if err := c.repository.watcher.add(c.watched, c.root, name); err != nil {
				return nil, err
			}
			entries, err := os.ReadDir(filepath.Join(c.root, name))
			if err != nil {
				return nil, err
			}
			for _, entry := range entries {
				switch {
				case entry.Name() == ".git" && name != ".":
					return nil, errUnsure
				case entry.IsDir():
					below = append(below, path.Join(name, entry.Name()))
				default:
					files = append(files, path.Join(name, entry.Name()))
				}
			}
		}
		if folders, err = c.withoutIgnored(ctx, below); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (c *Checkout) withoutIgnored(ctx context.Context, names []string) ([]string, error) {
	var untracked []string
	for _, name := range names {
		if !c.watched.tracked[name] {
			// The prefix keeps a name that starts with a colon from being read as a pattern.
			untracked = append(untracked, "./"+name)
		}
	}
	if len(untracked) == 0 {
		return names, nil
	}
	listed, err := c.own.Feed(ctx, untracked, "check-ignore", "--no-index", "-z", "--stdin")
	if exit, ok := errors.AsType[*git.ExitError](err); ok && exit.Code == 1 {
		return names, nil
	}
	ignored := map[string]bool{}
	for _, name := range listed {
		ignored[path.Clean(name)] = true
	}
	return slices.DeleteFunc(names, func(name string) bool { return ignored[name] }), err
}
