package trees

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/baton/baton/bindings/internal/checkout"
)

// Snapshot implements [effect.Trees].
func (t *Trees) Snapshot(ctx context.Context, id string) (encoded string, err error) {
	err = t.use(id, func(tr *tree) error {
		if !tr.Closed {
			if err := tr.observe(ctx); err != nil {
				return fmt.Errorf("cannot record the worktree of %s: %w", tr.Branch, err)
			}
		}
		text, err := json.Marshal(tr.state)
		encoded = string(text)
		return err
	})
	return encoded, err
}

// observe brings the state up to date with the checkout.
func (tr *tree) observe(ctx context.Context) (err error) {
	was := tr.state
	if tr.Head, err = tr.checkout.Vet(ctx, tr.Branch); err != nil {
		return err
	} else if tr.Head == "" {
		return fmt.Errorf("%s is on a branch that has no commit", tr.checkout.Dir)
	}
	taken, err := tr.checkout.Snapshot(ctx)
	if err != nil {
		return err
	}
	tr.Files, tr.Withheld = taken.Files, taken.Withheld
	tr.Merging = tr.checkout.MergeHead()
	if tr.Unresolved, err = tr.checkout.Unresolved(ctx); err != nil {
		return err
	}
	if err := tr.keep(ctx, tr.Head, tr.Files); err != nil {
		return err
	}
	// The journal has the files of any other tree, for the end of the attempt.
	if tr.Head == was.Head && !tr.Isolated {
		return nil
	}
	return tr.save()
}

// Restore implements [effect.Trees].
func (t *Trees) Restore(ctx context.Context, id, encoded string, untouched bool, notice func(string)) error {
	if encoded == "" {
		return nil
	}
	return stopped(t.use(id, func(tr *tree) error {
		var wanted state
		if err := json.Unmarshal([]byte(encoded), &wanted); err != nil {
			return err
		}
		if !wanted.isIn(ctx, tr.repository) {
			return fmt.Errorf("git no longer has the work on %s; start it over with --redo %q", wanted.Branch, openLabel(wanted.Label))
		}
		return tr.restore(ctx, wanted, untouched, notice)
	}))
}

func (s state) isIn(ctx context.Context, repository *checkout.Repository) bool {
	return repository.Resolve(ctx, s.Files+"^{tree}") != "" && repository.Resolve(ctx, s.Head+"^{commit}") != ""
}

// restore makes the branch and the checkout hold a state, whatever has become of them.
func (tr *tree) restore(ctx context.Context, wanted state, untouched bool, notice func(string)) error {
	tr.removeLocks()
	if err := tr.guard(ctx, notice); err != nil {
		return err
	}
	free, err := tr.placeBranch(ctx, wanted)
	if err != nil {
		return err
	}
	fresh := tr.Commit != wanted.Commit || !tr.checkout.Ready(wanted.Setup)
	if untouched && !fresh {
		// An ignored file that has changed may be one that setup made, so only a new checkout is sure to be as it was.
		if fresh, err = tr.checkout.RescueIgnored(ctx, notice); err != nil {
			return err
		}
	}
	if fresh {
		if err := tr.create(ctx, wanted.origin, notice); err != nil {
			return err
		}
		if len(wanted.Withheld) > 0 {
			notice(fmt.Sprintf("the work on %s has lost its changes to %s, which held a secret and so were only in its checkout", wanted.Branch, strings.Join(wanted.Withheld, ", ")))
		}
	}
	tr.state = wanted
	if err := tr.setFiles(ctx); err != nil {
		return err
	}
	if !untouched {
		if err := tr.checkout.ReturnIgnored(); err != nil {
			return err
		}
	}
	return tr.settle(ctx, free)
}

// create makes a new checkout of the base, on no branch, and runs setup in it.
func (tr *tree) create(ctx context.Context, from origin, notice func(string)) error {
	c := tr.checkout
	if err := c.Create(ctx, from.Commit, notice); err != nil {
		return err
	}
	if len(from.Setup) > 0 {
		if err := tr.trees.config.Setup(ctx, c.Dir, from.Setup); err != nil {
			_ = c.Discard(context.WithoutCancel(ctx))
			return fmt.Errorf("the setup of %s failed: %w", from.Label, err)
		}
		if changes, _ := c.Git().List(ctx, "status", "--porcelain", "-z", "--no-renames"); len(changes) > 0 {
			notice(fmt.Sprintf("%s changes files that git does not ignore, such as %s; they are committed with the work", strings.Join(from.Setup, " "), changes[0][3:]))
		}
	}
	return c.MarkReady(ctx, from.Setup)
}

// setFiles makes the checkout hold the state, on no branch.
func (tr *tree) setFiles(ctx context.Context) error {
	c := tr.checkout
	if err := c.SetHead(ctx, "", tr.Head); err != nil {
		return err
	}
	if tr.Merging == "" {
		return tr.resetTo(ctx, tr.snapshot())
	}
	// Only a real merge puts the conflicts in the index, where git checkout --theirs and the like look for them.
	if err := tr.resetTo(ctx, checkout.Snapshot{Files: tr.Head}); err != nil {
		return err
	}
	if _, err := tr.startMerge(ctx, tr.Merging, func(string) {}); err != nil {
		return err
	}
	if err := c.Restore(ctx, tr.snapshot()); err != nil {
		return err
	}
	return c.MarkUnresolved(tr.Unresolved)
}

// resetTo sets the files to a snapshot and the index to HEAD, and ends any merge.
func (tr *tree) resetTo(ctx context.Context, files checkout.Snapshot) error {
	// The first pass leaves what was ignored only by a .gitignore that it takes away.
	for range 2 {
		if err := tr.checkout.Restore(ctx, files); err != nil {
			return err
		}
	}
	return tr.checkout.ResetIndex(ctx)
}

// settle saves the state, and puts the checkout on its branch if that is free and no merge is under way.
func (tr *tree) settle(ctx context.Context, free bool) error {
	branch := tr.Branch
	if !free || tr.Before != "" {
		branch = ""
	}
	if err := tr.checkout.SetHead(ctx, branch, tr.Head); err != nil {
		return err
	}
	return tr.save()
}
