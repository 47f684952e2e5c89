package observe

import (
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/notify"
)

// A Scanner finds out what a command has changed, which the command cannot report, by hashing files before and
// after it. The zero value is ready, and it is safe for concurrent use.
type Scanner struct {
	mu  sync.Mutex
	dir string
	// known holds the hash that each file is expected to have.
	known map[string]string
	// Each known file is in unsure or in watched. Looking at them all around every command would be quadratic.
	unsure  map[string]bool
	watched watchedFiles
	// stamps save hashing an untouched file again.
	stamps map[string]stamp
}

type stamp struct {
	info fs.FileInfo
	hash string
}

// Scan compares files with their expected hashes, and passes the differences to record. news gives the hashes that
// are new since the last scan, or false to have no file compared. Scans do not overlap: otherwise two of them could
// both record the same change.
func (s *Scanner) Scan(workspace Workspace, news func() (map[string]string, bool), record func([]effect.Change)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	hashes, wanted := news()
	if !wanted {
		record(nil)
		return
	}
	if s.known == nil {
		s.known, s.stamps = map[string]string{}, map[string]stamp{}
	}
	if maps.Copy(s.known, hashes); s.dir != workspace.Dir {
		s.watched.queue.Close()
		s.dir, s.watched, s.unsure, hashes = workspace.Dir, watchedFiles{}, nil, s.known
	}
	// A map keeps its room, and going through it would take as long as when it was full.
	unsure := slices.AppendSeq(slices.Collect(maps.Keys(s.unsure)), maps.Keys(hashes))
	s.watched.takeChanged(func(path string) { unsure = append(unsure, path) })
	slices.Sort(unsure)
	s.unsure = map[string]bool{}
	var changes []effect.Change
	for _, path := range slices.Compact(unsure) {
		isWatched := len(s.known) >= notify.Worthwhile && s.watched.add(workspace, path)
		hash := s.hash(workspace.File(path))
		if hash != s.known[path] {
			changes = append(changes, effect.Change{Path: path, Before: s.known[path], After: hash})
		}
		if hash != s.known[path] || !isWatched {
			s.unsure[path] = true
		}
	}
	record(changes)
}

// Close ends the watching of files. A later scan looks at them all again.
func (s *Scanner) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watched.queue.Close()
	s.dir = ""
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
		s.stamps[file] = stamp{info, hash}
	}
	return hash
}
