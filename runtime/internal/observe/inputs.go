package observe

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// Inputs are what one attempt depends on, each with the hash that it has unless someone else changes it.
// They are safe for concurrent use.
type Inputs struct {
	workspace Workspace

	mu sync.Mutex
	// files are relative to the workspace; sources, such as role files and nested workflows, are absolute.
	files, sources map[string]string
	searches       map[string]effect.Search
}

// NewInputs returns an empty list.
func NewInputs(workspace Workspace) *Inputs {
	return &Inputs{workspace: workspace, files: map[string]string{}, sources: map[string]string{}, searches: map[string]effect.Search{}}
}

func addOnce[T any](in *Inputs, to map[string]T, key string, value T) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if _, listed := to[key]; !listed {
		to[key] = value
	}
}

// AddFile lists a file of the workspace. The first hash given for it stands.
func (in *Inputs) AddFile(path, hash string) { addOnce(in, in.files, path, hash) }

// AddSearch lists a search of the workspace. The first hash given for it stands.
func (in *Inputs) AddSearch(search effect.Search) {
	if !search.AtRevision {
		addOnce(in, in.searches, replay.SearchKey(search), search)
	}
}

// AddSources lists files, by their absolute paths, as they are now.
func (in *Inputs) AddSources(files []string) {
	for _, file := range files {
		in.mu.Lock()
		_, listed := in.sources[file]
		in.mu.Unlock()
		if !listed {
			addOnce(in, in.sources, file, hashFile(file))
		}
	}
}

// AddObserved lists what a recorded result read, with the hashes that its check found.
func (in *Inputs) AddObserved(reads map[string]string, searches []effect.Search, now replay.CurrentHashes) {
	for path := range reads {
		in.AddFile(path, now.Files[path])
	}
	for _, search := range searches {
		search.Hash = now.Searches[replay.SearchKey(search)]
		in.AddSearch(search)
	}
}

// FollowOwnWrites takes in what the run itself changed, so that this is not mistaken for a person's edit.
func (in *Inputs) FollowOwnWrites(changes []effect.Change, rehashed []effect.Search) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, change := range changes {
		if hash, listed := in.files[change.Path]; listed && hash == change.Before {
			in.files[change.Path] = change.After
		}
	}
	for _, search := range rehashed {
		if _, listed := in.searches[replay.SearchKey(search)]; listed {
			in.searches[replay.SearchKey(search)] = search
		}
	}
}

// List returns the absolute paths of the files, and the scopes of the searches.
func (in *Inputs) List() (files, scopes []string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	files = slices.Collect(maps.Keys(in.sources))
	for path := range in.files {
		files = append(files, in.workspace.File(path))
	}
	for _, search := range in.searches {
		scopes = append(scopes, search.Scope)
	}
	return files, scopes
}

// Changed returns an input that differs and that one of the touched paths can affect: a source's absolute path,
// a file's relative one, or a search's title. known is false if it had to pass over one of the searches in
// notRehashed, whose hashes do not include the run's latest writes yet.
func (in *Inputs) Changed(ctx context.Context, touched []string, notRehashed []effect.Search) (name string, known bool) {
	in.mu.Lock()
	files, sources, searches := maps.Clone(in.files), maps.Clone(in.sources), maps.Clone(in.searches)
	in.mu.Unlock()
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
	for file, hash := range sources {
		if differs(file, hash) {
			return file, true
		}
	}
	for path, hash := range files {
		if differs(in.workspace.File(path), hash) {
			return path, true
		}
	}
	known = true
	for key, search := range searches {
		switch {
		case !slices.ContainsFunc(touched, func(path string) bool { return in.workspace.mayAlter(search, path) }):
		case slices.ContainsFunc(notRehashed, func(s effect.Search) bool { return replay.SearchKey(s) == key }):
			known = false
		case in.workspace.Probe(ctx, search) != search.Hash && ctx.Err() == nil:
			return search.Title, true
		}
	}
	return "", known
}

// mayAlter is false only for a file that is plainly outside a search. What is gone may have been a folder.
func (w Workspace) mayAlter(search effect.Search, file string) bool {
	path, err := filepath.Rel(w.Dir, file)
	return err == nil && (replay.InScope(search, filepath.ToSlash(path)) || filepath.Base(file) == ".gitignore" || hashFile(file) == "")
}
