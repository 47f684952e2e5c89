package checkout

import (
	"context"
	"strings"
)

// fill checks out the files of a commit. A worktree is whole even if the user's checkout is sparse, except that it
// lacks the files that a partial clone has never fetched for that reason: their origin may be out of reach.
func (c *Checkout) fill(ctx context.Context, commit string, notice func(string)) error {
	absent, err := c.repository.unfetched(ctx, commit)
	if err != nil {
		return err
	}
	if len(absent) == 0 {
		return c.own.Do(ctx, []string{"reset", "--hard", "--quiet"})
	}
	notice("worktrees lack the files that your sparse checkout has not fetched, such as " + absent[0] + "; their commits keep them as they are")
	if err := c.own.Do(ctx, []string{"read-tree", commit}); err != nil {
		return err
	}
	if _, err := c.own.Feed(ctx, absent, "update-index", "--skip-worktree", "-z", "--stdin"); err != nil {
		return err
	}
	return c.own.Do(ctx, []string{"checkout-index", "--all", "--index"})
}

// unfetched returns the files of a commit that the user's checkout leaves out, and whose content the repository lacks.
func (r *Repository) unfetched(ctx context.Context, commit string) (paths []string, err error) {
	leftOut := r.leftOut()
	if len(leftOut) == 0 {
		return nil, nil
	}
	objects, err := r.Run(ctx, "rev-list", "--objects", "--no-walk", "--no-object-names", "--missing=print", commit)
	if err != nil {
		return nil, err
	}
	missing := map[string]bool{}
	for _, object := range strings.Fields(objects) {
		if id, ok := strings.CutPrefix(object, "?"); ok {
			missing[id] = true
		}
	}
	files, err := r.List(ctx, "ls-tree", "-r", "-z", commit)
	for _, line := range files {
		if path, file := parseTreeEntry(line); missing[file.id] && leftOut[path] {
			paths = append(paths, path)
		}
	}
	return paths, err
}

// listLeftOut returns the files that the user's checkout leaves out, if it is a partial clone.
func (r *Repository) listLeftOut() map[string]bool {
	ctx := context.Background()
	if !r.Succeeds(ctx, "config", "--get-regexp", `^(remote\..*\.promisor|extensions\.partialclone)$`) {
		return nil
	}
	listed, _ := r.List(ctx, "ls-files", "-t", "-z") // Without the list, git fetches what it needs.
	leftOut := map[string]bool{}
	for _, entry := range listed {
		if path, ok := strings.CutPrefix(entry, "S "); ok {
			leftOut[path] = true
		}
	}
	return leftOut
}
