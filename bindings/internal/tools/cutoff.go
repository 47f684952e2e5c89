package tools

import (
	"context"
	"fmt"

	"github.com/baton/baton/bindings/internal/files"
	"github.com/baton/baton/runtime/effect"
)

// A PlannedWrite is what a call of write or edit is about to do. Journals hold this form.
type PlannedWrite struct {
	effect.Change
	// Result is what the model is told once it is done.
	Result string `json:"result"`
	// Unseen says that the file holds changes which the agent has not read.
	Unseen bool `json:"unseen,omitempty"`
}

// A Planner is a host that can finish a write which was cut off.
type Planner interface {
	// Plan is called before BeginWrite, and again if the file changes meanwhile.
	Plan(PlannedWrite)
	// CutOff returns the plan of this call's earlier try, or nil.
	CutOff() *PlannedWrite
}

// A fileChange returns the new content of a file, and what to tell the model.
type fileChange func(before files.File) (content []byte, result string, err error)

// writer is [files.Workspace.Write] or [files.Workspace.Edit].
type writer func(context.Context, effect.Host, string, func(files.File) ([]byte, error)) (files.File, error)

// change changes a file exactly once, even if an earlier try was cut off.
func (s *seenFiles) change(ctx context.Context, host effect.Host, write writer, path string, change fileChange) (string, error) {
	planner, plans := host.(Planner)
	if plans && planner.CutOff() != nil {
		planned := *planner.CutOff()
		switch hash, err := s.workspace.Recover(ctx, host, planned.Change); {
		case err != nil:
			return "", err
		case hash == planned.After:
			return s.done(planned), nil
		case hash != planned.Before:
			return "", fmt.Errorf("this call was cut off, and something else has changed %s since: read it, and see whether your change is there", planned.Path)
		}
	}
	var planned PlannedWrite
	_, err := write(ctx, host, path, func(before files.File) ([]byte, error) {
		content, result, err := change(before)
		if err != nil {
			return nil, err
		}
		planned = PlannedWrite{
			Change: effect.Change{Path: before.Name, Before: before.Hash, After: effect.Hash(content)},
			Result: result, Unseen: before.Exists() && s.changedSinceSeen(before),
		}
		if plans {
			planner.Plan(planned)
		}
		return content, nil
	})
	if err != nil {
		return "", err
	}
	return s.done(planned), nil
}

func (s *seenFiles) done(planned PlannedWrite) string {
	// An edit keeps what others changed, but does not show it: a later write must still be refused.
	if !planned.Unseen {
		s.hashes.Store(planned.Path, planned.After)
	}
	return planned.Result
}
