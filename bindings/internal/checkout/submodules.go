package checkout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/baton/baton/bindings/git"
)

// gitlinks maps the path of each clone or submodule in an index to its commit, which is "" in a conflict.
func gitlinks(ctx context.Context, g git.Git) (map[string]string, error) {
	index, err := g.List(ctx, "ls-files", "--stage", "-z")
	links := map[string]string{}
	for _, entry := range index {
		if entry, ok := strings.CutPrefix(entry, gitlinkMode+" "); ok {
			about, path, _ := strings.Cut(entry, "\t")
			commit, stage, _ := strings.Cut(about, " ")
			if links[path] = commit; stage != "0" {
				links[path] = ""
			}
		}
	}
	return links, err
}

// submodules is gitlinks, but starts no git for a checkout that has none.
func submodules(ctx context.Context, g git.Git, root string) (map[string]string, error) {
	if !exists(root, ".gitmodules") {
		return nil, nil
	}
	return gitlinks(ctx, g)
}

// nested never lets git find the repository above a folder that has none.
func (r *Repository) nested(dir string) git.Git {
	return r.Neutral().At(dir).With("GIT_DIR=.git").Set(localClones)
}

// localClones lets a submodule come from the user's copy, whatever protocols the user's settings allow.
const localClones = "protocol.file.allow=always"

// holdsWork reports whether a nested repository has changes, or commits that none of its remotes has.
func (r *Repository) holdsWork(ctx context.Context, dir string) bool {
	if content, _ := os.ReadDir(dir); len(content) == 0 {
		return false
	}
	changes, statusErr := r.nested(dir).Run(ctx, "status", "--porcelain")
	commits, listErr := r.nested(dir).Run(ctx, "rev-list", "-1", "--all", "--not", "--remotes")
	return changes != "" || commits != "" || statusErr != nil || listErr != nil
}

// moveSubmodules runs a change of an index and its files, and makes the submodules follow it. Git leaves their folders
// as they were, and the next snapshot would take that for an edit which undoes the change. It returns the paths of those
// that are left empty.
func (r *Repository) moveSubmodules(ctx context.Context, g git.Git, root, source string, change func() error) (empty []string, err error) {
	before, err := submodules(ctx, g, root)
	if err == nil {
		err = change()
	}
	if err != nil {
		return nil, err
	}
	after, err := submodules(ctx, g, root)
	for path := range before {
		dir := filepath.Join(root, path)
		if _, stays := after[path]; err == nil && !stays && exists(dir, ".git") && !r.holdsWork(ctx, dir) {
			err = os.RemoveAll(dir)
		}
	}
	for path, commit := range after {
		if err != nil || commit == "" {
			continue
		}
		var below []string
		below, err = r.placeSubmodule(ctx, filepath.Join(root, path), filepath.Join(source, path), commit)
		for _, name := range below {
			empty = append(empty, filepath.ToSlash(filepath.Join(path, name)))
		}
	}
	return empty, err
}

// placeSubmodule checks out a commit in a folder. It takes it from the user's copy, and so needs no network.
func (r *Repository) placeSubmodule(ctx context.Context, dir, source, commit string) (empty []string, err error) {
	nested := r.nested(dir)
	content, _ := os.ReadDir(dir)
	switch isNew := len(content) == 0; {
	case !isNew && (!exists(dir, ".git") || nested.Resolve(ctx, "HEAD") == commit):
		return nil, nil
	case isNew && r.nested(source).Resolve(ctx, commit+"^{commit}") == "":
		return []string{"."}, ctx.Err()
	case isNew:
		err = r.cloneSubmodule(ctx, dir, source, commit)
	case nested.Resolve(ctx, commit+"^{commit}") != "":
	case r.holdsWork(ctx, dir):
		return nil, fmt.Errorf("the submodule %s must move to the commit %s, which it lacks, and it holds work of its own", dir, commit)
	default:
		if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o777)); err != nil {
			return nil, err
		}
		return r.placeSubmodule(ctx, dir, source, commit)
	}
	if err != nil {
		return nil, err
	}
	return r.moveSubmodules(ctx, nested, dir, source, func() error {
		// A clone shares the user's objects, so a commit that no remote has is still not work of its own.
		if r.nested(source).Resolve(ctx, commit+"^{commit}") != "" {
			if err := nested.Do(ctx, []string{"update-ref", "refs/remotes/baton/" + commit, commit}); err != nil {
				return err
			}
		}
		return nested.Do(ctx, []string{"checkout", "--quiet", "--detach", commit})
	})
}

// cloneSubmodule checks nothing out.
func (r *Repository) cloneSubmodule(ctx context.Context, dir, source, commit string) error {
	if err := r.Set(localClones).Do(ctx, []string{"clone", "--quiet", "--shared", "--no-checkout", "--origin=origin", "--", source, dir}); err != nil {
		return err
	}
	// A tag that is on no branch would look like work of the clone's own.
	steps := [][]string{{"fetch", "--quiet", ".", "refs/tags/*:refs/remotes/baton/tags/*"}}
	if r.nested(dir).Resolve(ctx, commit+"^{commit}") == "" {
		// Git does not share the objects of a shallow source.
		steps = append(steps, []string{"fetch", "--quiet", "--update-shallow", "origin", commit})
	}
	if url, err := r.nested(source).Run(ctx, "remote", "get-url", "origin"); err == nil {
		steps = append(steps, []string{"remote", "set-url", "--", "origin", url})
	}
	return r.nested(dir).Do(ctx, steps...)
}

// WithSubmodules runs a git command that changes the checkout's index and files, and makes its submodules follow.
func (c *Checkout) WithSubmodules(ctx context.Context, notice func(string), change func() error) error {
	c.unwatch()
	empty, err := c.repository.moveSubmodules(ctx, c.own, c.root, c.repository.Top, change)
	for _, path := range empty {
		notice(fmt.Sprintf("the submodule %s is empty in a worktree, since your checkout lacks the commit that it needs; run git submodule update --init --recursive", path))
	}
	return err
}
