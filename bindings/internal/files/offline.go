package files

import (
	"fmt"
	"maps"
	"path"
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
	_, alreadySkipped := w.skipped.get(before.Name)
	return alreadySkipped || !w.isNoted(standIn, before)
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
