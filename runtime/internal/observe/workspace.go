// Package observe looks at the workspace: it hashes files, repeats searches, and keeps the list of inputs that
// --watch follows. It decides nothing about reuse.
package observe

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// A Workspace is the folder that a run's paths are relative to, and the probes that search it.
type Workspace struct {
	Dir    string
	Probes map[string]func(context.Context, json.RawMessage) string
}

// File returns the absolute form of a path in the workspace.
func (w Workspace) File(path string) string { return filepath.Join(w.Dir, filepath.FromSlash(path)) }

// Probe repeats a search, and returns the hash of what it finds now.
func (w Workspace) Probe(ctx context.Context, search effect.Search) string {
	if search.Probe == effect.VersionProbe {
		return effect.RevisionOf(ctx).Version
	}
	if probe, ok := w.Probes[search.Probe]; ok {
		return probe(ctx, search.Input)
	}
	return "unknown probe"
}

// Hash adds to cache the given files and searches that it lacks, and returns it. The zero value starts a new
// cache. Drop a cache as soon as live work may have changed the workspace. It holds for the revision of one ctx.
func (w Workspace) Hash(ctx context.Context, cache replay.CurrentHashes, paths []string, searches []effect.Search) replay.CurrentHashes {
	if cache.Files == nil {
		cache = replay.CurrentHashes{Files: map[string]string{}, Searches: map[string]string{}}
	}
	for _, path := range paths {
		if _, cached := cache.Files[path]; !cached {
			cache.Files[path] = hashFile(w.File(path))
		}
	}
	for _, search := range searches {
		if _, cached := cache.Searches[replay.SearchKey(search)]; !cached {
			cache.Searches[replay.SearchKey(search)] = w.Probe(ctx, search)
		}
	}
	return cache
}

// hashFile returns "" for anything but a readable file.
func hashFile(file string) string {
	const neverRead = 256 << 20
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	if info.Size() > neverRead {
		return "too large"
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return ""
	}
	return effect.Hash(content)
}
