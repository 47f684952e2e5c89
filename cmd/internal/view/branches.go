package view

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/git"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// Git returns git in the run's workspace.
func (r *Run) Git(history runtime.History) git.Git {
	return git.In(filepath.Join(history.Root, filepath.FromSlash(r.Attempt.Workspace)), os.Environ())
}

// CheckBranches asks the repository what has become of the branches that an ended attempt left, and reports whether
// that is news. If git cannot say, they stay as they are.
func (r *Run) CheckBranches(ctx context.Context, history runtime.History) (changed bool) {
	left := slices.DeleteFunc(slices.Clone(r.Worktrees), func(tree *Worktree) bool { return !tree.Kept && !tree.Deleted })
	if r.Outcome == nil || len(left) == 0 {
		return false
	}
	g := r.Git(history)
	all, errAll := g.Run(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
	merged, errMerged := g.Run(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", "--merged=HEAD", "refs/heads")
	current, errCurrent := g.Run(ctx, "rev-parse", "--abbrev-ref", "HEAD")
	if cmp.Or(errAll, errMerged, errCurrent) != nil {
		return false
	}
	branches, mergedBranches := strings.Fields(all), strings.Fields(merged)
	for _, tree := range left {
		exists, into := slices.Contains(branches, tree.Branch), ""
		isMerged := slices.Contains(mergedBranches, tree.Branch)
		if work := cmp.Or(tree.Head, tree.commit); !exists && work != "" {
			isMerged = g.Contains(ctx, "HEAD", work)
		}
		if isMerged && current != tree.Branch {
			into = current
		}
		changed = changed || tree.Kept != exists || tree.MergedInto != into
		tree.Kept = exists
		tree.Deleted = !exists
		tree.MergedInto = into
	}
	return changed
}

// Diff returns a worktree's changes since its base as a patch, those not yet committed included. It works while the
// run is going, and after its branch has been merged or deleted. The patch is a model's text.
func (r *Run) Diff(ctx context.Context, history runtime.History, tree *Worktree) (string, error) {
	g := r.Git(history)
	from, to := tree.Base, tree.files
	if from == "" {
		to = cmp.Or(tree.commit, "refs/heads/"+tree.Branch)
		from = cmp.Or(r.isolatedBase(history, tree), to+"^")
	}
	from = g.Resolve(ctx, from+"^{tree}")
	to = g.Resolve(ctx, to+"^{tree}")
	if from == "" || to == "" {
		return "", cmp.Or(ctx.Err(), fmt.Errorf("the repository no longer has the work on %s", tree.Branch))
	}
	return g.Patch(ctx, from, to)
}

// isolatedBase returns the commit that an isolated agent started from, or "" if it kept no entry with its tree.
func (r *Run) isolatedBase(history runtime.History, tree *Worktree) (base string) {
	isOwn := func(event effect.Event) bool {
		return base == "" && event.Type == effect.EventEntry && r.Call(event.Call) == r.Call(tree.Call)
	}
	_, _ = history.Events(r.Attempt.Run, 0, isOwn, func(event effect.Event) error { // The run has just been read.
		if isOwn(event) {
			base = gjson.GetBytes(event.Value, "tree.base").Str
		}
		return nil
	})
	return base
}

// isolatedCommit returns the commit that an event's isolated agent has left on its branch, if it says.
func isolatedCommit(event effect.Event) string {
	for _, search := range event.Searches {
		if strings.HasPrefix(search.Title, "the branch ") {
			return gjson.GetBytes(search.Input, "commit").Str
		}
	}
	return ""
}
