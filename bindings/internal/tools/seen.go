package tools

import (
	"maps"
	"sync"
)

// Seen maps the name of each file to the hash of the last version that one agent knows in full.
type Seen struct {
	mu              sync.Mutex
	hashes, changes map[string]string
}

// NewSeen starts from what the agent saw in earlier turns.
func NewSeen(earlier map[string]string) *Seen {
	seen := &Seen{hashes: map[string]string{}}
	maps.Copy(seen.hashes, earlier)
	return seen
}

// Load returns the hash of a file, and whether the agent has seen it.
func (s *Seen) Load(name string) (hash string, seen bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	hash, seen = s.hashes[name]
	return hash, seen
}

// Store notes that the agent knows a version of a file.
func (s *Seen) Store(name, hash string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changes == nil {
		s.changes = map[string]string{}
	}
	s.hashes[name], s.changes[name] = hash, hash
}

// Changes returns what has been stored since it was last called.
func (s *Seen) Changes() (changes map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	changes, s.changes = s.changes, nil
	return changes
}
