package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/baton/baton/bindings/internal/files"
	"github.com/baton/baton/runtime/notify"
)

// A finder knows the protected entries below some folders. It lists a folder again only when that has changed, so a
// command does not cost a walk of the workspace. It is not safe for concurrent use.
type finder struct {
	queue   notify.Queue
	folders map[string]*folder
	byID    map[int]*folder
	// unwatched are the folders whose changes show only in their times.
	unwatched map[*folder]bool
	protected map[string]bool
}

type folder struct {
	path string
	id   int
	// modified is zero if the folder was listed so soon after a change that another could have the same time.
	modified time.Time
	// entries has the names of the protected entries and of the folders that are searched.
	entries map[string]bool
}

func isProtected(name string) bool {
	return name == ".git" || name == ".baton" || files.HoldsSecrets(name) || isControlFile(name)
}

// find returns the protected entries below some folders, as they are now.
func (f *finder) find(tops ...string) (paths []string) {
	f.refresh()
	for _, top := range tops {
		if f.folders[top] == nil {
			f.add(top)
		}
	}
	for path := range f.protected {
		// A worktree lies in the workspace's .baton, and its entries are not those of the workspace.
		if slices.ContainsFunc(tops, func(top string) bool {
			return within(path, top) && !within(filepath.Dir(path), filepath.Join(top, ".baton"))
		}) {
			paths = append(paths, path)
		}
	}
	return paths
}

func (f *finder) refresh() {
	type change struct {
		in   *folder
		name string
	}
	changes := map[change]bool{}
	complete := f.queue.Drain(func(id int, name string) {
		if in := f.byID[id]; in != nil {
			changes[change{in, name}] = true
		}
	})
	if !complete || f.folders == nil {
		f.close()
		*f = finder{folders: map[string]*folder{}, byID: map[int]*folder{}, unwatched: map[*folder]bool{}, protected: map[string]bool{}}
		return
	}
	// A folder that has moved keeps its watch, so all that is gone is forgotten before anything is added.
	for c := range changes {
		if c.name != "" {
			f.forgetEntry(c.in, c.name)
		} else if f.folders[filepath.Dir(c.in.path)] == nil {
			f.forget(c.in)
		}
	}
	for c := range changes {
		if info, err := os.Lstat(filepath.Join(c.in.path, c.name)); err == nil && c.name != "" && f.folders[c.in.path] == c.in {
			f.addEntry(c.in, c.name, info.IsDir())
		}
	}
	for _, in := range slices.Collect(maps.Keys(f.unwatched)) {
		if info, err := os.Lstat(in.path); f.unwatched[in] && (err != nil || !info.ModTime().Equal(in.modified)) {
			f.list(in)
		}
	}
}

func (f *finder) add(path string) {
	in := &folder{path: path, entries: map[string]bool{}}
	f.folders[path] = in
	var err error
	if in.id, err = f.queue.Watch(path); err == nil {
		f.byID[in.id] = in
	} else {
		f.unwatched[in] = true
	}
	f.list(in)
}

func (f *finder) list(in *folder) {
	const clockStep = 2 * time.Second
	in.modified = time.Time{}
	if info, err := os.Lstat(in.path); err == nil && time.Since(info.ModTime()) > clockStep {
		in.modified = info.ModTime()
	}
	gone := maps.Clone(in.entries)
	entries, _ := os.ReadDir(in.path) // A command cannot list a folder that baton cannot.
	for _, entry := range entries {
		delete(gone, entry.Name())
		f.addEntry(in, entry.Name(), entry.IsDir())
	}
	for name := range gone {
		f.forgetEntry(in, name)
	}
}

func (f *finder) addEntry(in *folder, name string, isFolder bool) {
	if !isProtected(name) && (!isFolder || name == "node_modules") {
		return
	}
	in.entries[name] = true
	if path := filepath.Join(in.path, name); isProtected(name) {
		f.protected[path] = true
	} else if f.folders[path] == nil {
		f.add(path)
	}
}

func (f *finder) forgetEntry(in *folder, name string) {
	path := filepath.Join(in.path, name)
	delete(in.entries, name)
	delete(f.protected, path)
	if below := f.folders[path]; below != nil {
		f.forget(below)
	}
}

func (f *finder) forget(in *folder) {
	for name := range in.entries {
		f.forgetEntry(in, name)
	}
	delete(f.folders, in.path)
	delete(f.unwatched, in)
	if f.byID[in.id] == in {
		delete(f.byID, in.id)
	}
}

func (f *finder) close() { f.queue.Close() }
