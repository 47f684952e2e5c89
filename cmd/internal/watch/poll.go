package watch

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// A scan is followed by a pause of shortestPause, or of pauseFactor times its own length in a large tree.
const (
	shortestPause = 100 * time.Millisecond
	pauseFactor   = 10
)

// A poller finds changes by listing folders again and again. It holds no descriptor between scans.
type poller struct {
	mu       sync.Mutex
	listings map[string]listing
}

// A listing holds the entries of a folder by name. It is nil for a folder that cannot be read.
type listing map[string]fs.FileInfo

func list(folder string) listing {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil
	}
	found := listing{}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			found[entry.Name()] = info
		}
	}
	return found
}

func (p *poller) add(folder string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.listings[folder] = list(folder)
}

func (p *poller) remove(folder string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.listings, folder)
}

// run sends each path that has changed, appeared or gone, until closed.
func (p *poller) run(changes chan<- string, closed <-chan struct{}) {
	for pause := shortestPause; ; {
		select {
		case <-closed:
			return
		case <-time.After(pause):
		}
		began := time.Now()
		changed := p.scan()
		pause = max(shortestPause, pauseFactor*time.Since(began))
		for _, path := range changed {
			select {
			case <-closed:
				return
			case changes <- path:
			}
		}
	}
}

func (p *poller) scan() (changed []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, folder := range slices.Sorted(maps.Keys(p.listings)) {
		before, now := p.listings[folder], list(folder)
		p.listings[folder] = now
		if (before == nil) != (now == nil) {
			changed = append(changed, folder)
			continue
		}
		for name := range before {
			if now[name] == nil {
				changed = append(changed, filepath.Join(folder, name))
			}
		}
		for name, info := range now {
			if differs(before[name], info) {
				changed = append(changed, filepath.Join(folder, name))
			}
		}
	}
	return changed
}

// differs ignores a folder's time, which follows its entries: those are scanned if they matter.
func differs(before, now fs.FileInfo) bool {
	return before == nil || !os.SameFile(before, now) || !now.IsDir() && (before.Size() != now.Size() || !before.ModTime().Equal(now.ModTime()))
}
