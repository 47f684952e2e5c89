package trees

import (
	"context"
	"os"
	"path"

	"github.com/baton/baton/bindings/internal/checkout"
	"github.com/baton/baton/runtime/effect"
)

// Forget removes what deleted runs have left in the repository, except their branches and what is not their own.
// With DropIgnored, it also deletes the ignored files that were moved out of the checkouts of any run that is gone.
func (t *Trees) Forget(ctx context.Context, runs []string, notice func(string)) error {
	repository, err := t.repository()
	if err != nil {
		return nil //nolint:nilerr // Without a repository, no run has made a tree.
	}
	said := map[string]bool{}
	noticeOnce := func(text string) {
		if !said[text] {
			said[text] = true
			notice(text)
		}
	}
	for _, run := range runs {
		if err := t.forgetRun(ctx, repository, run, noticeOnce); err != nil {
			return err
		}
	}
	if !t.config.DropIgnored {
		return nil
	}
	var inUse []string
	others, _ := os.ReadDir(runsFolder(repository)) // There is no such folder at first.
	for _, run := range others {
		for _, id := range ids(repository, run.Name()) {
			inUse = append(inUse, path.Base(id))
		}
	}
	return repository.DeleteRescued(inUse)
}

func (t *Trees) forgetRun(ctx context.Context, repository *checkout.Repository, run string, notice func(string)) error {
	made := ids(repository, run)
	if len(made) == 0 {
		return nil
	}
	for _, id := range made {
		if err := t.use(id, func(tr *tree) error { return tr.forget(ctx, notice) }); err != nil {
			return err
		}
	}
	if err := deleteRefs(ctx, repository, run); err != nil {
		return err
	}
	return os.RemoveAll(runFolder(repository, run))
}

// forget removes the checkout of a deleted run, with a commit of an isolated agent's work.
func (tr *tree) forget(ctx context.Context, notice func(string)) error {
	if tr.Isolated && !tr.Closed {
		if stays, err := tr.leaveIsolated(ctx, effect.TreesEnd{Finished: true}, notice); err != nil {
			return err
		} else if stays {
			notice("work kept on branch " + tr.Branch)
		}
	}
	if err := tr.release(ctx, notice); err != nil {
		return err
	}
	return tr.checkout.Remove(ctx, notice)
}

// deleteRefs deletes those of a run or of a tree.
func deleteRefs(ctx context.Context, repository *checkout.Repository, owner string) error {
	deletions, err := repository.Pipe(ctx, nil, "for-each-ref", "--format=delete %(refname)", "refs/baton/"+owner+"/")
	if err != nil {
		return err
	}
	_, err = repository.Pipe(ctx, deletions, "update-ref", "--stdin")
	return err
}
