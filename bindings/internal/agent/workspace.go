package agent

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/baton/baton/bindings/internal/worktree"
	"github.com/baton/baton/runtime/effect"
)

// work gets the answer, in a worktree if the call asks for one.
func (j *job) work(ctx context.Context) (any, error) {
	if j.Isolation == "" {
		return j.answer(ctx, worktree.DirOf(ctx))
	}
	config := j.service.config
	tree, err := worktree.Create(ctx, worktree.Config{
		Workspace: cmp.Or(worktree.DirOf(ctx), config.Workspace), StateDir: filepath.Join(cmp.Or(config.Root, config.Workspace), ".baton"),
		Env: j.service.envWithKeys(nil), Label: j.label, Notice: j.host.Notice,
	})
	if err != nil {
		return nil, err
	}
	answer, err := j.answer(ctx, tree.Dir)
	branch, finishErr := tree.Finish(ctx)
	if branch != "" {
		j.host.Record(effect.Step{Kind: "branch", Text: branch})
		j.host.Searched(tree.Search(ctx))
	}
	// The answer is paid for and the work is still on disk, so the call stands.
	if finishErr != nil {
		j.host.Notice(finishErr.Error())
	}
	return answer, err
}
