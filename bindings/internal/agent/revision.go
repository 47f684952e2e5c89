package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/backend/coding"
	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/runtime/effect"
)

// inheritRevision gives a role the revision of its supervisor, whose result is checked at that one alone.
func (r *resolver) inheritRevision(o *options, isRole bool) error {
	if !isRole {
		r.revision = o.revision
	}
	if o.revision != "" && o.revision != r.revision {
		return errors.New("it has a revision of its own, so it must be made by role({ name, ... })")
	}
	o.AtRevision = r.revision != ""
	return nil
}

// fitRevision takes the tools that can write from an agent at a revision. named are those that its call lists.
func fitRevision(o *options, named []string) error {
	if !o.AtRevision {
		return nil
	}
	if o.Isolation != "" {
		return errors.New("an agent with a revision only reads, so it cannot have isolation; to change a commit's files, use worktree({ base })")
	}
	writes := func(name string) bool { return tools.Lookup(tools.Canonical(name)).Changes }
	if i := slices.IndexFunc(named, writes); i >= 0 {
		return fmt.Errorf("an agent with a revision only reads, so it cannot have %s; to change a commit's files, use worktree({ base })", named[i])
	}
	o.Tools = slices.DeleteFunc(o.Tools, writes)
	return nil
}

// place says in a request where its files are.
func (r *resolver) place(request *effect.Request, o *options, tree string) (err error) {
	switch {
	case o.AtRevision:
		request.Revision.Commit, err = r.commitOf(r.revision)
		// The script's commands are skipped, so one that would fetch or make the commit has not run.
		if err != nil && !o.Offline {
			return fmt.Errorf("agent: revision: %w", err)
		}
	case tree != "" && !o.Offline && o.usesWorkspace():
		request.Tree = tree
		request.ByContent = r.rules >= effect.TreeReaders && r.onlyReads(o)
	}
	// The cache checks an answer by what it read, which other calls in a tree do not report.
	if request.Tree == "" || request.ByContent {
		request.CacheForms = r.cacheForms(o)
	}
	return nil
}

// onlyReads reports whether an agent does nothing but read files, with tools whose reads can be followed.
func (r *resolver) onlyReads(o *options) bool {
	isProgram := func(name string) bool {
		model, _ := r.catalog.Lookup(name) // It has just been chosen.
		return model.IsProgram()
	}
	return !o.hasEffects() && o.Isolation == "" && len(o.Agents) == 0 && !slices.ContainsFunc(o.models(), isProgram)
}

// commitOf asks git at each call, since the script may have moved a branch. Only a commit's own ID cannot move.
func (s *Service) commitOf(revision string) (string, error) {
	if _, known := s.commits.Load(revision); known {
		return revision, nil
	}
	commit, err := s.config.Tools.Workspace().Commit(context.Background(), strings.TrimSpace(revision))
	if err == nil {
		s.commits.Store(commit, true)
	}
	return commit, err
}

// exportRevision gives a coding agent a temporary folder with the files of its revision.
func (c *conversation) exportRevision(ctx context.Context, task *coding.Task) (remove func(), err error) {
	commit := effect.RevisionOf(ctx).Commit
	if commit == "" || len(task.Tools) == 0 {
		return func() {}, nil
	}
	workspace, err := c.service.config.Tools.Workspace().At(commit)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "baton-revision-")
	if err != nil {
		return nil, err
	}
	remove = func() { _ = os.RemoveAll(dir) } // It holds only copies.
	if err := workspace.Export(ctx, c.host, dir); err != nil {
		remove()
		return nil, err
	}
	task.Dir = dir
	return remove, nil
}
