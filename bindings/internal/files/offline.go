package files

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"github.com/baton/baton/runtime/effect"
)

// mustSkip reports whether a write over this file has to stay in memory.
func (w *Workspace) mustSkip(before File) bool {
	if w.config.DryRun || w.inMemory {
		return true
	}
	if !w.config.Offline || !before.Exists() {
		return false
	}
	if _, alreadySkipped := w.skipped.get(before.Name); alreadySkipped || w.config.StateDir == "" {
		return true
	}
	leftAs, _ := os.ReadFile(w.offlineNote(before.Name))
	return string(leftAs) != before.Hash
}

func (w *Workspace) skip(host effect.Host, before, after File) {
	w.skipped.put(after.Name, after.Content)
	// The disk does not hold this, so the journal will never reuse the call: the next attempt performs it
	// again, and so remembers the text too.
	host.Read(after.Name, after.Hash)
	switch {
	case w.inMemory:
	case w.config.DryRun:
		host.Notice(fmt.Sprintf("dry run: %s was not written", after.Name))
	case before.Hash != after.Hash:
		host.Notice(fmt.Sprintf("offline: %s was left as it is, because an offline run replaces only what an offline run wrote", after.Name))
	}
}

// offlineNote is the path of the file that holds the hash of what an offline run last wrote at a name.
// With one note for each name, runs need no lock.
func (w *Workspace) offlineNote(name string) string {
	return filepath.Join(w.config.StateDir, "offline", effect.Hash([]byte(w.absolute(name))))
}

func (w *Workspace) noteOfflineFile(host effect.Host, file File) {
	if w.config.StateDir == "" {
		return
	}
	note := w.offlineNote(file.Name)
	err := os.MkdirAll(filepath.Dir(note), 0o700)
	if err == nil {
		err = os.WriteFile(note, []byte(file.Hash), 0o600)
	}
	if err != nil {
		host.Notice(fmt.Sprintf("offline: later offline runs will not replace %s: %v", file.Name, err))
	}
}

// skippedWrites lets a script read back what it believes that it wrote.
type skippedWrites struct {
	mutex   sync.Mutex
	files   map[string][]byte
	folders map[string]bool
}

func (s *skippedWrites) put(name string, content []byte) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.files == nil {
		s.files, s.folders = map[string][]byte{}, map[string]bool{}
	}
	s.files[name] = content
	for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
		s.folders[folder] = true
	}
}

func (s *skippedWrites) get(name string) ([]byte, bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	content, ok := s.files[name]
	return content, ok
}

func (s *skippedWrites) kind(name string) string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if _, ok := s.files[name]; ok {
		return kindFile
	}
	if s.folders[name] {
		return kindFolder
	}
	return kindMissing
}

func (s *skippedWrites) names() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Collect(maps.Keys(s.files))
}
