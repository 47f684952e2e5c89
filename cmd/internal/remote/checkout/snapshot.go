package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/baton/baton/runtime/lazy"
)

// A Snapshot names the files that a call needs: a commit, and perhaps some changes to it.
type Snapshot struct {
	Commit string `json:"commit"`
	// Prefix is the workspace's path in the repository.
	Prefix string `json:"prefix,omitempty"`
	// Tree is what Patch makes of Commit. Both are empty if there are no changes.
	Tree  string `json:"tree,omitempty"`
	Patch []byte `json:"patch,omitempty"`
}

// ID is the same for snapshots of the same files.
func (s Snapshot) ID() string { return s.Commit + " " + s.Tree + " " + s.Prefix }

var objectID = lazy.Regexp(`^[0-9a-f]{40,64}$`)

// check keeps what another machine wrote from being taken for an option of git, or for a folder elsewhere.
func (s Snapshot) check() error {
	if !objectID().MatchString(s.Commit) || !objectID().MatchString(cmp.Or(s.Tree, s.Commit)) || !filepath.IsLocal(cmp.Or(s.Prefix, ".")) {
		return fmt.Errorf("%q does not name a folder of a commit", s.ID())
	}
	return nil
}

// Status returns HEAD, and the paths from Top of the files that differ from it and that git does not ignore.
func (r *Repository) Status(ctx context.Context) (head string, changed []string, err error) {
	status, err := r.Run(ctx, "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all")
	if err != nil {
		return "", nil, err
	}
	fieldCounts := map[string]int{"1": 9, "u": 11, "?": 2}
	for entry := range strings.SplitSeq(status, "\x00") {
		kind, _, _ := strings.Cut(entry, " ")
		if id, ok := strings.CutPrefix(entry, "# branch.oid "); ok {
			head = id
		} else if count := fieldCounts[kind]; count > 0 {
			changed = append(changed, strings.SplitN(entry, " ", count)[count-1])
		}
	}
	if !objectID().MatchString(head) {
		return "", nil, errors.New("the git repository has no commit yet")
	}
	return head, changed, nil
}

// Capture returns a snapshot of a commit, with some of the files as they are now.
func (r *Repository) Capture(ctx context.Context, commit string, paths []string) (snapshot Snapshot, err error) {
	snapshot = Snapshot{Commit: commit, Prefix: r.Prefix}
	if len(paths) == 0 {
		return snapshot, nil
	}
	list := []byte(strings.Join(paths, "\x00") + "\x00")
	tree, err := r.editTree(ctx, commit, list, "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
	if err != nil {
		return snapshot, err
	}
	if snapshot.Patch, err = r.diff(ctx, commit, tree); len(snapshot.Patch) > 0 {
		snapshot.Tree = tree
	}
	return snapshot, err
}

// base returns a commit of the snapshot's files, whose tree the repository must have.
func (r *Repository) base(ctx context.Context, snapshot Snapshot) (string, error) {
	if snapshot.Tree == "" {
		return snapshot.Commit, nil
	}
	return r.Commit(ctx, snapshot.Tree, "baton: uncommitted changes that an agent started from", snapshot.Commit)
}

// Branch commits a patch on top of a snapshot that this repository captured, and returns the branch. A
// branch that it has made before is left as it is.
func (r *Repository) Branch(ctx context.Context, snapshot Snapshot, patch []byte, name, subject string) (string, error) {
	if err := snapshot.check(); err != nil {
		return "", err
	}
	branch := r.OwnBranch(ctx, strings.TrimLeft(strings.TrimPrefix(name, "baton"), "/-"))
	if r.Resolve(ctx, "refs/heads/"+branch) != "" {
		return branch, nil
	}
	base, err := r.base(ctx, snapshot)
	if err != nil {
		return "", err
	}
	tree, err := r.patchTree(ctx, base, patch)
	if err != nil {
		return "", err
	}
	tip, err := r.Commit(ctx, tree, "baton: "+subject, base)
	if err == nil {
		_, err = r.Run(ctx, "update-ref", "refs/heads/"+branch, tip, "")
	}
	return branch, err
}
