package runtime

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// inputs is what the latest attempt depends on, each with the hash that it should have now.
type inputs struct {
	// files are relative to the workspace; sources, such as role files and nested workflows, are absolute.
	files, sources map[string]string
	searches       map[string]effect.Search
}

func newInputs() inputs {
	return inputs{files: map[string]string{}, sources: map[string]string{}, searches: map[string]effect.Search{}}
}

func (in inputs) addFile(path, hash string) {
	if _, seen := in.files[path]; !seen {
		in.files[path] = hash
	}
}

func (in inputs) addSources(files []string) {
	for _, file := range files {
		if _, seen := in.sources[file]; !seen {
			in.sources[file] = hashFile(file)
		}
	}
}

func (in inputs) addSearch(search effect.Search) {
	if _, seen := in.searches[replay.SearchKey(search)]; !seen {
		in.searches[replay.SearchKey(search)] = search
	}
}

func (in inputs) addHashes(record *replay.Record, now replay.CurrentHashes) {
	for path := range record.Reads {
		in.addFile(path, now.Files[path])
	}
	for _, search := range record.Searches {
		search.Hash = now.Searches[replay.SearchKey(search)]
		in.addSearch(search)
	}
}

// Inputs returns what the latest attempt has read so far: the absolute paths of files, and globs, relative
// to the workspace, for what it searched. It may be called from any goroutine.
func (r *Run) Inputs() (files, scopes []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	files = slices.Collect(maps.Keys(r.inputs.sources))
	for path := range r.inputs.files {
		files = append(files, r.attempt.engine.inWorkspace(path))
	}
	for _, search := range r.inputs.searches {
		scopes = append(scopes, search.Scope)
	}
	return files, scopes
}

// ChangedInput names one of the [Run.Inputs] that someone other than the run has changed, or returns "".
// Only those that the touched paths, which are absolute, can affect are looked at; a folder stands for all
// that it holds. While the run is writing there is no telling, so known is false: ask again later.
// It may be called from any goroutine.
func (r *Run) ChangedInput(ctx context.Context, touched []string) (name string, known bool) {
	r.mu.Lock()
	if r.attempt == nil {
		r.mu.Unlock()
		return "", true
	}
	engine, attempt, mark := r.attempt.engine, r.attempt, r.ledger.LastWrite()
	in := inputs{maps.Clone(r.inputs.files), maps.Clone(r.inputs.sources), maps.Clone(r.inputs.searches)}
	unsettled, _ := r.ledger.SearchesToRehash()
	r.mu.Unlock()

	name, known = in.changed(ctx, engine, touched, unsettled)
	r.mu.Lock()
	defer r.mu.Unlock()
	if name != "" && (r.attempt != attempt || r.ledger.LastWrite() != mark || len(r.ledger.CutOff()) > 0) {
		return "", false
	}
	return name, known
}

func (in inputs) changed(ctx context.Context, engine *Engine, touched []string, unsettled []effect.Search) (name string, known bool) {
	isTouched := map[string]bool{}
	for _, path := range touched {
		isTouched[path] = true
	}
	differs := func(file, hash string) bool {
		for dir := file; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if isTouched[dir] {
				return hashFile(file) != hash
			}
		}
		return false
	}
	for file, hash := range in.sources {
		if differs(file, hash) {
			return engine.loader.Name(file), true
		}
	}
	for path, hash := range in.files {
		if differs(engine.inWorkspace(path), hash) {
			return path, true
		}
	}
	known = true
	for key, search := range in.searches {
		switch {
		case !slices.ContainsFunc(touched, func(path string) bool { return engine.mayAlter(search, path) }):
		case slices.ContainsFunc(unsettled, func(s effect.Search) bool { return replay.SearchKey(s) == key }):
			known = false
		case engine.probe(ctx, search) != search.Hash && ctx.Err() == nil:
			return search.Title, true
		}
	}
	return "", known
}

// mayAlter is false only for a file that is plainly outside a search. What is gone may have been a folder.
func (e *Engine) mayAlter(search effect.Search, file string) bool {
	path, err := filepath.Rel(e.config.Workspace, file)
	return err == nil && (replay.InScope(search, filepath.ToSlash(path)) || filepath.Base(file) == ".gitignore" || hashFile(file) == "")
}
