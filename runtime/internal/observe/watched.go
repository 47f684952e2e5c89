package observe

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/baton/baton/runtime/notify"
)

// watchedFiles are files of a workspace that are known not to have changed since they were added.
type watchedFiles struct {
	queue notify.Queue
	// root is the workspace's folder, or nil. folders has it and those below, by the queue's IDs.
	root    *watchedEntry
	folders map[int]*watchedEntry
}

// A watchedEntry is an added file, a folder above one, or both.
type watchedEntry struct {
	// path is set if it is an added file.
	path string
	// entries is nil unless it is a folder, or the place of a missing one.
	entries map[string]*watchedEntry
	id      int
}

// add reports whether a change to a file will be in [watchedFiles.takeChanged]. Call it before looking at the file.
func (w *watchedFiles) add(workspace Workspace, path string) bool {
	if w.root == nil {
		w.root, w.folders = &watchedEntry{}, map[int]*watchedEntry{}
	}
	// With the dot, a workspace that is itself a link is followed.
	at, file := w.root, workspace.Dir+string(filepath.Separator)+"."
	for name := range strings.SplitSeq(path, "/") {
		if at.entries == nil {
			// The making of a missing folder is a change in the one above it.
			switch id, err := w.queue.Watch(file); {
			case err == nil && w.folders[id] == nil:
				at.id, w.folders[id] = id, at
			case at == w.root || !errors.Is(err, fs.ErrNotExist):
				return false
			}
			at.entries = map[string]*watchedEntry{}
		}
		if at.entries[name] == nil {
			at.entries[name] = &watchedEntry{}
		}
		at, file = at.entries[name], filepath.Join(file, name)
	}
	at.path = path
	return !notify.HasOtherNames(file)
}

// takeChanged passes on, and forgets, the files that may have changed.
func (w *watchedFiles) takeChanged(changed func(path string)) {
	complete := w.queue.Drain(func(id int, name string) {
		switch folder := w.folders[id]; {
		case folder == nil:
		case name == "":
			w.forget(folder, changed)
		case folder.entries[name] != nil:
			w.forget(folder.entries[name], changed)
		}
	})
	if !complete {
		w.forget(w.root, changed)
	}
}

func (w *watchedFiles) forget(entry *watchedEntry, changed func(path string)) {
	if entry.path != "" {
		changed(entry.path)
	}
	for _, below := range entry.entries {
		w.forget(below, changed)
	}
	delete(w.folders, entry.id)
	*entry = watchedEntry{}
}
