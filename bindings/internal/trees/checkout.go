package trees

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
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
	if tr.Files, err = tr.checkout.Snapshot(ctx); err != nil {
		return err
	}
	if tr.Head, tr.Merging = tr.checkout.Head(ctx), tr.checkout.MergeHead(); tr.Head == "" {
		return fmt.Errorf("%s is on a branch that has no commit", tr.checkout.Dir)
	}
	if err := tr.keep(ctx, tr.Head, tr.Files); err != nil || tr.Head == was.Head {
		return err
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
		if tr.repository.Resolve(ctx, wanted.Files+"^{tree}") == "" || tr.repository.Resolve(ctx, wanted.Head+"^{commit}") == "" {
			return fmt.Errorf("git no longer has the work on %s; start it over with --redo %q", wanted.Branch, openLabel(wanted.Label))
		}
		return tr.restore(ctx, wanted, untouched, notice)
	}))
}

func (tr *tree) restore(ctx context.Context, wanted state, untouched bool, notice func(string)) error {
	tr.removeLocks()
	fresh := tr.Commit != wanted.Commit || !tr.checkout.Ready(wanted.Setup)
	free, err := tr.placeBranch(ctx, wanted)
	if err != nil {
		return err
	}
	if untouched && !fresh {
		// An ignored file that has changed may be one that setup made, so only a new checkout is sure to be as it was.
		if err := tr.checkout.RescueIgnored(ctx, func(text string) { tr.trees.sparing(notice)(text); fresh = true }); err != nil {
			return err
		}
	}
	if fresh {
		if err := tr.create(ctx, wanted.origin, notice); err != nil {
			return err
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
	if c.Ready(tr.Setup) {
		if err := c.RescueIgnored(ctx, tr.trees.sparing(notice)); err != nil {
			return err
		}
	}
	if err := c.Create(ctx, from.Commit, notice); err != nil {
		return err
	}
	if len(from.Setup) > 0 {
		if err := tr.trees.config.Setup(ctx, c.Dir, from.Setup); err != nil {
			_ = c.Remove(context.WithoutCancel(ctx))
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
	if tr.Merging != "" {
		// Only a real merge puts the conflicts in the index, where git checkout --theirs and the like look for them.
		if err := tr.resetTo(ctx, tr.Head); err != nil {
			return err
		}
		if _, err := tr.startMerge(ctx, tr.Merging, func(string) {}); err != nil {
			return err
		}
		return c.Restore(ctx, tr.Files)
	}
	return tr.resetTo(ctx, tr.Files)
}

// resetTo sets the files to a git tree or commit and the index to HEAD, and ends any merge.
func (tr *tree) resetTo(ctx context.Context, files string) error {
	// The first pass leaves what was ignored only by a .gitignore that it takes away.
	for range 2 {
		if err := tr.checkout.Restore(ctx, files); err != nil {
			return err
		}
	}
	return tr.checkout.Git().Do(ctx, []string{"reset", "--quiet"})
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

// sparing passes on the first few notices of files left behind, since hundreds of trees may each leave a cache.
func (t *Trees) sparing(notice func(string)) func(string) {
	const shown = 3
	return func(text string) {
		if t.leftFiles.Add(1) > shown {
			text = "further worktrees left files; see " + filepath.Join(t.config.StateDir, "worktrees") + " and git worktree list"
		}
		notice(text)
	}
}
