package runtime

import (
	"context"
	"path/filepath"
)

// Inputs returns what the latest attempt has read so far: the absolute paths of files, and globs, relative
// to the workspace, for what it searched. It may be called from any goroutine.
func (r *Run) Inputs() (files, scopes []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.inputs == nil {
		return nil, nil
	}
	return r.inputs.List()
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
	in := r.inputs
	unsettled, _ := r.ledger.SearchesToRehash()
	r.mu.Unlock()

	if name, known = in.Changed(ctx, touched, unsettled); filepath.IsAbs(name) {
		name = engine.loader.Name(name)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if name != "" && (r.attempt != attempt || r.ledger.LastWrite() != mark || len(r.ledger.CutOff()) > 0) {
		return "", false
	}
	return name, known
}
