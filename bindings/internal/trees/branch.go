package trees

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/baton/baton/runtime/effect"
)

// A branchUse is a branch as the repository has it now. tip is empty if there is no such branch.
type branchUse struct {
	tip string
	// here says that it is checked out in the tree's own checkout; elsewhere is the folder of any other that has it.
	here      bool
	elsewhere string
}

func (tr *tree) lookUp(ctx context.Context, branch string) (use branchUse, err error) {
	var listed string
	err = tr.repository.LockedWorktrees(ctx, func() error {
		listed, err = tr.repository.Run(ctx, "for-each-ref", "--count=1", "--format=%(refname) %(objectname) %(worktreepath)", "refs/heads/"+branch)
		return err
	})
	// The pattern also matches the branches in a folder of that name.
	if found, ok := strings.CutPrefix(listed, "refs/heads/"+branch+" "); ok {
		use.tip, use.elsewhere, _ = strings.Cut(found, " ")
	}
	if use.here = use.elsewhere != "" && tr.checkout.IsAt(use.elsewhere); use.here {
		use.elsewhere = ""
	}
	return use, err
}

func (tr *tree) keptRef(object string) string { return "refs/baton/" + tr.id + "/" + object }

// keep puts objects under refs/baton/, so that git gc leaves them for a resume, and old tips can be found.
func (tr *tree) keep(ctx context.Context, objects ...string) error {
	var commands []byte
	for _, object := range objects {
		// Most are kept already, and git would sync each ref again.
		if object != "" && !tr.hasLooseRef(object) {
			commands = fmt.Appendf(commands, "update %s %s\n", tr.keptRef(object), object)
		}
	}
	if commands == nil {
		return nil
	}
	_, err := tr.repository.Pipe(ctx, commands, "update-ref", "--stdin")
	return err
}

func (tr *tree) hasLooseRef(object string) bool {
	_, err := os.Stat(filepath.Join(tr.repository.CommonDir, tr.keptRef(object)))
	return err == nil
}

// hasKept reports whether the run has recorded an object of this tree.
func (tr *tree) hasKept(ctx context.Context, object string) bool {
	return tr.hasLooseRef(object) || tr.repository.Resolve(ctx, tr.keptRef(object)) != ""
}

// owns reports whether a branch is where this run left it. An agent may have moved it just before a crash, but then
// the tree's checkout is still on it, and [tree.guardCommits] has kept the tip.
func (tr *tree) owns(ctx context.Context, use branchUse) bool {
	return use.tip == "" || use.here || use.tip == tr.Commit || tr.hasKept(ctx, use.tip)
}

// placeBranch moves the branch to the tip of a state, and reports whether the checkout may go on it. It stops the
// run rather than move a branch that a person is using.
func (tr *tree) placeBranch(ctx context.Context, wanted state) (free bool, err error) {
	branch, tip := wanted.Branch, wanted.tip()
	use, err := tr.lookUp(ctx, branch)
	if err != nil || use.tip == tip {
		return use.elsewhere == "", err
	}
	switch owned := tr.owns(ctx, use); {
	case !owned && tr.tip() == tip:
		return false, nil
	case !owned:
		return false, effect.Stopf(effect.KindWorktree, "the branch %s must be rebuilt, but it holds commits that this run did not make; "+
			"keep them under another name, as with git branch -m %[1]s %[1]s-mine, and resume", branch)
	case use.elsewhere != "":
		return false, effect.Stopf(effect.KindWorktree, "the branch %s must be moved, but it is checked out in %s; switch to another branch there, and resume", branch, use.elsewhere)
	}
	if err := tr.keep(ctx, use.tip, tip); err != nil {
		return false, err
	}
	return true, tr.repository.Do(ctx, []string{"update-ref", "-m", "baton", "refs/heads/" + branch, tip, use.tip})
}

// removeLocks deletes the lock files of a git that died with the machine. They are of what only this tree changes.
func (tr *tree) removeLocks() {
	tr.checkout.RemoveLocks()
	kept := filepath.Join(tr.repository.CommonDir, tr.keptRef(""))
	entries, _ := os.ReadDir(kept)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".lock") {
			_ = os.Remove(filepath.Join(kept, entry.Name()))
		}
	}
	if tr.Branch != "" {
		_ = os.Remove(filepath.Join(tr.repository.CommonDir, "refs", "heads", tr.Branch+".lock"))
	}
}

// newCommit makes a commit whose ID depends on nothing but its content and the run. Work that is done again with
// the same outcome then gives the same commit, and the merges of it are reused.
func (tr *tree) newCommit(ctx context.Context, files, message string, parents ...string) (string, error) {
	times, err := tr.repository.Run(ctx, append([]string{"rev-list", "--no-walk", "--timestamp"}, parents...)...)
	if err != nil {
		return "", err
	}
	when := tr.Time
	for line := range strings.Lines(times) {
		seconds, _ := strconv.ParseInt(strings.Fields(line)[0], 10, 64)
		when = max(when, seconds+1)
	}
	date := fmt.Sprintf("@%d +0000", when)
	message = tr.trees.config.Secrets.Blank(message)
	return tr.repository.With("GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date).Commit(ctx, files, message, parents...)
}

// commitFiles returns a commit of the state's files, which is its head if they have not changed.
func (tr *tree) commitFiles(ctx context.Context, s state, message string) (string, error) {
	if len(s.Withheld) > 0 {
		return "", fmt.Errorf("the work on %s is not committed, because %s would put a secret in git; take it out, or add the file to .gitignore. The files are in %s",
			s.Branch, strings.Join(s.Withheld, ", "), tr.checkout.Top())
	}
	if s.Merging != "" {
		return tr.newCommit(ctx, s.Files, message, s.Head, s.Merging)
	}
	// The files of a tree that has not been recorded yet are named by its base.
	if s.Files == s.Head || s.Files == tr.repository.Resolve(ctx, s.Head+"^{tree}") {
		return s.Head, nil
	}
	return tr.newCommit(ctx, s.Files, message, s.Head)
}

// commit commits all that the checkout holds.
func (tr *tree) commit(ctx context.Context, message string) error {
	if err := tr.observe(ctx); err != nil {
		return err
	}
	return tr.commitObserved(ctx, message)
}

// commitObserved is [tree.commit] just after [tree.observe].
func (tr *tree) commitObserved(ctx context.Context, message string) error {
	head, err := tr.commitFiles(ctx, tr.state, message)
	if err != nil {
		return err
	}
	return tr.moveTo(ctx, head)
}

// at returns the state once its files are in a commit.
func (s state) at(head string) state {
	s.Head = head
	s.Merging, s.Unresolved = "", nil
	return s
}

// moveTo makes a commit of the checkout's files its head.
func (tr *tree) moveTo(ctx context.Context, head string) error {
	changed := head != tr.Head
	wanted := tr.at(head)
	free, err := tr.placeBranch(ctx, wanted)
	if err != nil {
		return err
	}
	tr.state = wanted
	if err := tr.settle(ctx, free); err != nil || !changed {
		return err
	}
	return tr.checkout.Committed(ctx)
}

// deleteBranch leaves a branch that a person is using.
func (tr *tree) deleteBranch(ctx context.Context) (stays bool, err error) {
	use, err := tr.lookUp(ctx, tr.Branch)
	if err != nil || use.tip == "" || use.elsewhere != "" || !tr.owns(ctx, use) {
		return use.tip != "", err
	}
	return false, tr.repository.Do(ctx, []string{"update-ref", "-d", "refs/heads/" + tr.Branch, use.tip})
}
