package files

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/runtime/notify"
)

const (
	maxListings = 64
	// listingLife bounds how long a change goes unseen that another machine makes, on a network file system,
	// at the same time as one of this machine's.
	listingLife = time.Second
)

// listings keeps the entries of the large folders that are searched again and again, and follows their changes.
// Otherwise one glob for each file of a folder would take quadratic time.
var listings struct {
	sync.Mutex
	queue    notify.Queue
	byFolder map[string]*listing
}

type listing struct {
	listed time.Time
	// The rest is set once the folder has been listed twice within listingLife. entries are sorted.
	id      int
	folder  fs.FileInfo
	entries []fs.DirEntry
	// changed holds the names whose entries are out of date.
	changed map[string]bool
}

// entriesStartingWith returns the entries of a folder whose names have one of some prefixes, and perhaps the others
// too: whole says so.
func entriesStartingWith(folder string, prefixes []string) (entries []fs.DirEntry, whole bool, err error) {
	if entries, kept := keptEntries(folder, prefixes); kept {
		return entries, false, nil
	}
	if entries, err = os.ReadDir(folder); len(entries) >= notify.Worthwhile {
		listings.Lock()
		defer listings.Unlock()
		if listings.byFolder == nil || len(listings.byFolder) >= maxListings {
			listings.queue.Close()
			listings.byFolder = map[string]*listing{}
		}
		listings.byFolder[folder] = &listing{listed: time.Now()}
	}
	return entries, true, err
}

func keptEntries(folder string, prefixes []string) (entries []fs.DirEntry, kept bool) {
	listings.Lock()
	defer listings.Unlock()
	l := listings.byFolder[folder]
	if l == nil || time.Since(l.listed) > listingLife || !l.update(folder) {
		return nil, false
	}
	slices.Sort(prefixes)
	at := 0
	for _, prefix := range prefixes {
		first, _ := l.find(prefix)
		for at = max(at, first); at < len(l.entries) && strings.HasPrefix(l.entries[at].Name(), prefix); at++ {
			entries = append(entries, l.entries[at])
		}
	}
	return entries, true
}

func (l *listing) find(name string) (int, bool) {
	return slices.BinarySearchFunc(l.entries, name, func(entry fs.DirEntry, name string) int { return strings.Compare(entry.Name(), name) })
}

// update reports whether the entries are now those of the folder.
func (l *listing) update(folder string) bool {
	now, err := os.Lstat(folder)
	if err != nil {
		return false
	}
	if drainListings(); l.folder == nil || !os.SameFile(now, l.folder) || len(l.changed) == 0 && !now.ModTime().Equal(l.folder.ModTime()) {
		l.folder, l.changed = nil, nil
		if l.id, err = listings.queue.Watch(folder); err != nil {
			return false
		}
		if l.entries, err = os.ReadDir(folder); err != nil {
			return false
		}
	}
	for name := range l.changed {
		at, was := l.find(name)
		if was {
			l.entries = slices.Delete(l.entries, at, at+1)
		}
		if info, err := os.Lstat(filepath.Join(folder, name)); err == nil {
			l.entries = slices.Insert(l.entries, at, fs.FileInfoToDirEntry(info))
		}
	}
	l.folder, l.changed = now, map[string]bool{}
	return true
}

func drainListings() {
	complete := listings.queue.Drain(func(id int, name string) {
		for _, l := range listings.byFolder {
			// Past this many changes, listing the folder again is quicker.
			if l.id == id && (name == "" || len(l.changed) >= notify.Worthwhile) {
				l.folder = nil
			} else if l.id == id && l.folder != nil {
				l.changed[name] = true
			}
		}
	})
	for _, l := range listings.byFolder {
		if !complete {
			l.folder = nil
		}
	}
}
