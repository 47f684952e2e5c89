package trees

import (
	"cmp"
	"context"
	"strings"

	"github.com/baton/baton/bindings/internal/checkout"
	"github.com/baton/baton/runtime/effect"
)

// A merge is up to three calls, between which prelude/worktrees.js runs the script's resolve and verify.

// A mergeCall holds the fields of each of them.
type mergeCall struct {
	// From is the label of the tree that is merged, and Commit its head.
	From   string `json:"from"`
	Commit string `json:"commit"`
	// Conflicts are relative to the workspace.
	Conflicts []string `json:"conflicts,omitempty"`
	// Problem, in the last call, says why the merge is to be undone.
	Problem string `json:"problem,omitempty"`
}

type mergeResult struct {
	// Head is the commit of the branch.
	Head      string   `json:"head"`
	Conflicts []string `json:"conflicts"`
	Problem   string   `json:"problem,omitempty"`
}

func (tr *tree) mergeResult(conflicts []string) mergeResult {
	return mergeResult{Head: tr.tip(), Conflicts: append([]string{}, conflicts...)}
}

func (m mergeCall) message() string { return "Merge " + m.From }

// failure is that of a merge which has been undone, or nil if there is no problem.
func (m mergeCall) failure() error {
	if m.Problem == "" {
		return nil
	}
	return &effect.Failure{Kind: effect.KindMerge, Message: m.Problem, Details: map[string]any{"conflicts": append([]string{}, m.Conflicts...)}}
}

// beginMerge leaves the branch, and commits the merge unless it has conflicts.
func (tr *tree) beginMerge(ctx context.Context, host effect.Host, m mergeCall) (any, error) {
	if err := tr.commit(ctx, checkout.Subject(tr.Label)); err != nil {
		return nil, err
	}
	tr.Before = tr.Head
	if err := tr.settle(ctx, false); err != nil || tr.repository.Contains(ctx, tr.Head, m.Commit) {
		return tr.mergeResult(nil), err
	}
	paths, err := tr.startMerge(ctx, m.Commit, host.Notice)
	if err == nil && len(paths) == 0 {
		err = tr.commit(ctx, m.message())
	}
	return tr.mergeResult(tr.fromWorkspace(paths)), err
}

func (tr *tree) fromWorkspace(paths []string) (names []string) {
	for _, path := range paths {
		names = append(names, fromWorkspace(tr.repository, path))
	}
	return names
}

// startMerge merges a commit into the checkout's files, and returns those that conflict.
func (tr *tree) startMerge(ctx context.Context, commit string, notice func(string)) (conflicts []string, err error) {
	// Git wants an identity even for a merge that it does not commit.
	g := tr.checkout.Git().With("GIT_COMMITTER_NAME=baton", "GIT_COMMITTER_EMAIL=baton@localhost")
	err = tr.checkout.WithSubmodules(ctx, notice, func() error {
		// The user's pull.twohead could name a strategy that drops one side.
		if err := g.Do(ctx, []string{"merge", "--strategy=ort", "--no-ff", "--no-commit", "--no-stat", commit}); tr.checkout.MergeHead() == "" {
			return err
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if conflicts, err = tr.checkout.Conflicts(ctx); err != nil {
		return nil, err
	}
	return conflicts, tr.checkout.MarkUnresolved(conflicts)
}

// commitResolved commits a merge whose conflicts the script has dealt with, or says why it cannot.
func (tr *tree) commitResolved(ctx context.Context, _ effect.Host, m mergeCall) (any, error) {
	if err := tr.observe(ctx); err != nil {
		return nil, err
	}
	result := tr.mergeResult(m.Conflicts)
	if tr.Merging != m.Commit && !tr.repository.Contains(ctx, tr.Head, m.Commit) {
		result.Problem = "resolve ended git's merge without committing it"
		return result, nil
	}
	var err error
	if result.Problem, err = tr.unfinished(ctx, m); err != nil || result.Problem != "" {
		return result, err
	}
	return result, tr.commitObserved(ctx, m.message())
}

// unfinished says what is left of a merge's conflicts, if anything is.
func (tr *tree) unfinished(ctx context.Context, m mergeCall) (problem string, err error) {
	marked, err := tr.markedFiles(ctx, m)
	switch {
	case len(marked) > 0:
		problem = "conflict markers remain in " + strings.Join(tr.fromWorkspace(marked), ", ")
	case len(tr.Unresolved) > 0:
		problem = "resolve chose no side in " + strings.Join(tr.fromWorkspace(tr.Unresolved), ", ") +
			", where git can put no markers; write or remove the file, or run git checkout --ours or --theirs on it"
	}
	return problem, err
}

// endMerge moves the branch to the merge, with whatever verify has left, or puts the tree back and fails.
func (tr *tree) endMerge(ctx context.Context, _ effect.Host, m mergeCall) (_ any, err error) {
	if m.Problem == "" {
		if m.Problem, err = tr.commitVerified(ctx, m); err != nil {
			return nil, stopped(err)
		}
	}
	if m.Problem != "" {
		return nil, cmp.Or(stopped(tr.undoMerge(ctx)), m.failure())
	}
	wanted := tr.state
	wanted.Before = ""
	free, err := tr.placeBranch(ctx, wanted)
	if err != nil {
		return nil, stopped(err)
	}
	tr.state = wanted
	return tr.mergeResult(m.Conflicts), stopped(tr.settle(ctx, free))
}

// commitVerified commits what verify has left, or says why the merge cannot stand.
func (tr *tree) commitVerified(ctx context.Context, m mergeCall) (problem string, err error) {
	if err := tr.observe(ctx); err != nil {
		return "", err
	}
	if len(tr.Withheld) > 0 {
		return "verify left a secret in " + strings.Join(tr.fromWorkspace(tr.Withheld), ", "), nil
	}
	if problem, err = tr.unfinished(ctx, m); err != nil || problem != "" {
		return problem, err
	}
	return "", tr.commitObserved(ctx, checkout.Subject("verify "+m.From))
}

func (tr *tree) undoMerge(ctx context.Context) error {
	before := tr.Before
	if before == "" {
		return nil
	}
	tr.state = state{origin: tr.origin, Head: before, Files: before}
	if err := tr.setFiles(ctx); err != nil {
		return err
	}
	return tr.moveTo(ctx, before)
}
