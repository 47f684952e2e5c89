package runtime

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

func (e *Engine) inWorkspace(path string) string {
	return filepath.Join(e.config.Workspace, filepath.FromSlash(path))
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

func (e *Engine) probe(ctx context.Context, search effect.Search) string {
	if probe, ok := e.globals.Probes[search.Probe]; ok {
		return probe(ctx, search.Input)
	}
	return "unknown probe"
}

// A hashCache observes each file and search once, for a run of checks with no live work between them.
type hashCache struct {
	engine *Engine
	replay.CurrentHashes
}

func (a *attempt) newHashCache() *hashCache {
	return &hashCache{a.engine, replay.CurrentHashes{Files: map[string]string{}, Searches: map[string]string{}}}
}

func (s *hashCache) of(ctx context.Context, record *replay.Record) replay.CurrentHashes {
	for _, path := range record.Paths() {
		if _, seen := s.Files[path]; !seen {
			s.Files[path] = hashFile(s.engine.inWorkspace(path))
		}
	}
	for _, search := range record.Searches {
		if _, seen := s.Searches[replay.SearchKey(search)]; !seen {
			s.Searches[replay.SearchKey(search)] = s.engine.probe(ctx, search)
		}
	}
	return s.CurrentHashes
}

// A stamp saves hashing a file again around every command.
type stamp struct {
	info fs.FileInfo
	hash string
}

// scanFiles returns how the files that the run knows differ from what it last saw. r.scanning must be held.
func (r *Run) scanFiles() (changes []effect.Change) {
	// A file this fresh could change again without its time of modification moving.
	const settledAfter = 2 * time.Second
	r.mu.Lock()
	known, engine := maps.Clone(r.ledger.Known), r.attempt.engine
	r.mu.Unlock()
	for _, path := range slices.Sorted(maps.Keys(known)) {
		file := engine.inWorkspace(path)
		info, err := os.Stat(file)
		last, stamped := r.stamps[path]
		if err != nil || !stamped || !os.SameFile(info, last.info) || !info.ModTime().Equal(last.info.ModTime()) || info.Size() != last.info.Size() {
			last = stamp{info, hashFile(file)}
			if delete(r.stamps, path); err == nil && time.Since(info.ModTime()) > settledAfter {
				r.stamps[path] = last
			}
		}
		if last.hash != known[path] {
			changes = append(changes, effect.Change{Path: path, Before: known[path], After: last.hash})
		}
	}
	return changes
}

// scanBeforeUntrackedWrite returns the files that someone else has changed, so that the write is not taken to
// have done it. While another blind write is going on, there is no telling. r.scanning must be held.
func (r *Run) scanBeforeUntrackedWrite(call int) map[string]string {
	r.mu.Lock()
	overlapping := len(r.untrackedWrites) > 0
	r.untrackedWrites = append(r.untrackedWrites, call)
	r.mu.Unlock()
	if overlapping {
		return nil
	}
	changed := map[string]string{}
	for _, change := range r.scanFiles() {
		changed[change.Path] = change.After
	}
	return changed
}

// scanAfterUntrackedWrite puts down to a blind write whatever has changed.
func (r *Run) scanAfterUntrackedWrite(call int) {
	r.scanning.Lock()
	defer r.scanning.Unlock()
	changes := r.scanFiles()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.untrackedWrites = slices.DeleteFunc(r.untrackedWrites, func(id int) bool { return id == call })
	changes = slices.DeleteFunc(changes, func(c effect.Change) bool { return r.ledger.Known[c.Path] != c.Before })
	r.noteChanges(call, changes)
	for _, change := range changes {
		// An agent that can run commands is expected to change what it reads.
		if r.ledger.Record(call).Class == effect.Task {
			r.attempt.changedDuringCommand = append(r.attempt.changedDuringCommand, change.Path)
		}
	}
}

// noteHash takes in a hash that a call found. While blind writes are going on, a new one is a state that they
// passed through, which the look at their end would miss. r.mu must be held.
func (r *Run) noteHash(path, hash string) {
	r.ledger.NoteHash(path, hash)
	if known := r.ledger.Known[path]; known != hash && len(r.untrackedWrites) > 0 {
		r.noteChanges(r.untrackedWrites[0], []effect.Change{{Path: path, Before: known, After: hash}})
	}
}

// noteChanges records the run's own changes. r.mu must be held.
func (r *Run) noteChanges(call int, changes []effect.Change) {
	if len(changes) == 0 {
		return
	}
	r.emit(effect.Event{Type: effect.EventChanged, Call: call, Changes: changes})
	for _, change := range changes {
		if hash, watched := r.inputs.files[change.Path]; watched && hash == change.Before {
			r.inputs.files[change.Path] = change.After
		}
	}
}

// closeCutOffWrites ends the writes that a crash left open, as their live calls would have.
func (r *Run) closeCutOffWrites() {
	r.mu.Lock()
	writers := slices.DeleteFunc(r.ledger.CutOff(), func(w *replay.Record) bool { return r.liveCalls[w.ID] != nil })
	r.mu.Unlock()
	for _, writer := range writers {
		// An fs.write may have replaced its file just before the crash, and not have said so.
		if writer.UntrackedWrite || writer.Class == effect.File {
			r.scanAfterUntrackedWrite(writer.ID)
		}
		r.emitLocking(effect.Event{Type: effect.EventCancelled, Call: writer.ID})
	}
}

// rehashSearches records what the searches that the run's writes may have changed find now. A later
// difference from that is someone else's doing.
func (r *Run) rehashSearches(ctx context.Context) {
	r.mu.Lock()
	searches, needed := r.ledger.SearchesToRehash()
	engine := r.attempt.engine
	r.mu.Unlock()
	for i := range searches {
		searches[i].Hash = engine.probe(ctx, searches[i])
	}
	if !needed || ctx.Err() != nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.emit(effect.Event{Type: effect.EventSettled, Searches: searches})
	for _, search := range searches {
		if _, watched := r.inputs.searches[replay.SearchKey(search)]; watched {
			r.inputs.searches[replay.SearchKey(search)] = search
		}
	}
}
