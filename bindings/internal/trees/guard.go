package trees

import (
	"context"
	"fmt"
	"path"
)

// Guard implements [effect.Trees].
func (t *Trees) Guard(ctx context.Context, id string, notice func(string)) error {
	return stopped(t.use(id, func(tr *tree) error { return tr.glance(ctx, notice) }))
}

// glance is [tree.guard] between two writes of one attempt.
func (tr *tree) glance(ctx context.Context, notice func(string)) error {
	if tr.checkout.IsUnchanged() {
		return nil
	}
	if err := tr.guardCommits(ctx, notice); err != nil {
		return err
	}
	return tr.checkout.Glance(ctx, notice)
}

// guard keeps all in the checkout that the run did not put there. It comes before any reset.
func (tr *tree) guard(ctx context.Context, notice func(string)) error {
	if err := tr.guardCommits(ctx, notice); err != nil {
		return err
	}
	return tr.checkout.Guard(ctx, notice)
}

// guardCommits gives a HEAD that the run has not recorded a ref which baton never deletes.
func (tr *tree) guardCommits(ctx context.Context, notice func(string)) error {
	if !tr.checkout.Exists() {
		return nil
	}
	head := tr.checkout.Head(ctx)
	if head == "" || head == tr.Head || head == tr.Commit || tr.hasKept(ctx, head) {
		return nil
	}
	ref := fmt.Sprintf("refs/baton/kept/%s-%.8s", path.Base(tr.id), head)
	if err := tr.repository.Do(ctx, []string{"update-ref", ref, head}); err != nil {
		return err
	}
	notice("a worktree has commits that the run did not make or did not finish; see them with git log " + ref)
	return nil
}
