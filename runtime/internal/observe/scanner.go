package observe

import (
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/runtime/effect"
)

// A Scanner finds out what a command has changed, which the command cannot report, by hashing files before and
// after it. The zero value is ready, and it is safe for concurrent use.
type Scanner struct {
	mu sync.Mutex
	// stamps save hashing an untouched file again around every command.
	stamps map[string]stamp
}

type stamp struct {
	info fs.FileInfo
	hash string
}

// Scan compares the files that known returns with their hashes there, and passes the differences to record.
// Scans do not overlap: otherwise two of them could both record the same change.
func (s *Scanner) Scan(workspace Workspace, known func() map[string]string, record func([]effect.Change)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var changes []effect.Change
	hashes := known()
	for _, path := range slices.Sorted(maps.Keys(hashes)) {
		if hash := s.hash(workspace.File(path)); hash != hashes[path] {
			changes = append(changes, effect.Change{Path: path, Before: hashes[path], After: hash})
		}
	}
	record(changes)
}

func (s *Scanner) hash(file string) string {
	// A file this fresh could change again without its time of modification moving, so it gets no stamp.
	const fresh = 2 * time.Second
	info, err := os.Stat(file)
	last, stamped := s.stamps[file]
	if err == nil && stamped && os.SameFile(info, last.info) && info.ModTime().Equal(last.info.ModTime()) && info.Size() == last.info.Size() {
		return last.hash
	}
	hash := hashFile(file)
	if delete(s.stamps, file); err == nil && time.Since(info.ModTime()) > fresh {
		if s.stamps == nil {
			s.stamps = map[string]stamp{}
		}
		s.stamps[file] = stamp{info, hash}
	}
	return hash
}
