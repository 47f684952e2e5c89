package checkout

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/baton/baton/bindings/git"
	"github.com/baton/baton/runtime/effect"
)

// BranchProbe names [ProbeBranch]. Journals hold the name, so it cannot change.
const BranchProbe = "git.branch"

// Kept is the hash of a search for work that is still in the repository.
const Kept = "kept"

type branchWork struct {
	// Name lacks the branch's prefix, which can differ between a worker's repository and the run's.
	Name   string `json:"name"`
	Commit string `json:"commit"`
}

// BranchSearch makes a call's result depend on the branch that has its work, so that work which has been deleted is
// done again.
func BranchSearch(branch, commit string) effect.Search {
	input, _ := effect.JSON(branchWork{branch[len("baton/"):], commit})
	return effect.Search{Probe: BranchProbe, Input: input, Scope: ".git", Title: "the branch " + branch, Hash: Kept}
}

// ProbeBranch returns the probe for [BranchSearch]. Work that was merged before its branch was deleted counts as kept.
func ProbeBranch(workspace string, env []string) func(context.Context, json.RawMessage) string {
	return func(ctx context.Context, input json.RawMessage) string {
		var work branchWork
		if json.Unmarshal(input, &work) != nil || strings.HasPrefix(work.Commit, "-") {
			return ""
		}
		g := git.In(workspace, env)
		found, _ := g.Run(ctx, "for-each-ref", "refs/heads/baton/"+work.Name, "refs/heads/baton-"+work.Name)
		if found == "" {
			found, _ = g.Run(ctx, "for-each-ref", "--count=1", "--contains", work.Commit, "refs/heads", "refs/remotes", "refs/tags")
		}
		if found == "" {
			return ""
		}
		return Kept
	}
}
