package trees

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"time"

	"github.com/baton/baton/bindings/internal/checkout"
	"github.com/baton/baton/runtime/effect"
)

// An Isolated is the tree of one agent, which keeps its states among its own entries. If the agent never comes to
// [Isolated.Finish], the end of the attempt puts the tree away.
type Isolated struct {
	// Dir is the folder that stands for the workspace.
	Dir string

	trees  *Trees
	id     string
	notice func(string)
}

// An IsolatedState is what an isolated agent's tree holds at one moment. Journals hold this form.
type IsolatedState struct {
	// Name is that of the checkout and of its branch. Owner is for the caller, to tell whose they are.
	Name  string `json:"name"`
	Owner string `json:"owner,omitempty"`
	// Base and Head are commits, and Files is a git tree.
	Base     string   `json:"base"`
	Head     string   `json:"head"`
	Files    string   `json:"files"`
	Withheld []string `json:"withheld,omitempty"`
}

// noRun stands for the run on a worker, where none ends an attempt or is cleaned.
const noRun = "remote"

// Isolate makes a tree of the HEAD of the call's workspace or, given a state, one that holds it. That tree has the
// state's name, with its ignored files, unless the name is empty or its branch has since been put to another use.
func (t *Trees) Isolate(ctx context.Context, label string, from *IsolatedState, notice func(string)) (*Isolated, error) {
	own := &Isolated{trees: t, notice: notice}
	if err := own.open(ctx, label, from); err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("isolation: 'worktree' %w", err))
	}
	return own, nil
}

func (i *Isolated) open(ctx context.Context, label string, from *IsolatedState) error {
	repository, err := i.trees.repository()
	if err != nil {
		return err
	}
	made := origin{Label: label, Isolated: true, base: base{Time: time.Now().Unix()}}
	newName := checkout.Slug(label) + "-" + strings.ToLower(rand.Text()[:8])
	if from == nil {
		workspace := repository.At(cmp.Or(checkout.DirOf(ctx), repository.Top))
		if made.Commit, err = checkout.ResolveBase(ctx, workspace, "HEAD"); err != nil {
			return err
		}
		checkout.NoticeMissing(ctx, workspace, i.notice)
		return i.useName(ctx, newName, func(tr *tree) error {
			if err := tr.open(ctx, made, i.notice); err != nil {
				return err
			}
			return tr.observe(ctx)
		})
	}

	made.Commit = from.Base
	wanted := state{origin: made, Head: from.Head, Files: from.Files, Withheld: from.Withheld}
	if !wanted.isIn(ctx, repository) {
		return fmt.Errorf("cannot go on, because git no longer has the agent's work; start it over with --redo %q", label)
	}
	reopen := func(tr *tree) error { return tr.reopen(ctx, wanted, i.notice) }
	if from.Name != "" {
		if err := i.useName(ctx, from.Name, reopen); !errors.Is(err, errBranchInUse) {
			return err
		}
	}
	return i.useName(ctx, newName, reopen)
}

func (i *Isolated) useName(ctx context.Context, name string, work func(*tree) error) error {
	i.id = cmp.Or(effect.RunOf(ctx), noRun) + "/" + name
	return i.trees.use(i.id, func(tr *tree) error {
		i.Dir = tr.checkout.Dir
		return work(tr)
	})
}

var errBranchInUse = errors.New("the agent's branch has been put to another use")

// reopen restores an isolated agent's state. A branch that has been put away never moves back: it was reported.
func (tr *tree) reopen(ctx context.Context, wanted state, notice func(string)) error {
	wanted.Branch = cmp.Or(tr.Branch, tr.repository.OwnBranch(ctx, path.Base(tr.id)))
	use, err := tr.lookUp(ctx, wanted.Branch)
	switch {
	case err != nil:
		return err
	case use.elsewhere != "":
		return errBranchInUse
	case use.tip == "" || use.tip == wanted.Head:
	case tr.repository.Resolve(ctx, use.tip+"^{tree}") == wanted.Files:
		wanted.Head = use.tip
	case !use.here:
		return errBranchInUse
	}
	if tr.Branch == "" {
		// The state comes from another run, or from a release that kept no record of such a tree.
		tr.state = wanted
		if err := errors.Join(tr.checkout.Adopt(), tr.save()); err != nil {
			return err
		}
	} else if !tr.Closed && tr.Head == wanted.Head && tr.Files == wanted.Files && use.here && tr.checkout.IsUnchanged() {
		return nil
	}
	if err := tr.restore(ctx, wanted, false, notice); err != nil {
		return err
	}
	return tr.observe(ctx)
}

// State records the tree. It works after ctx has ended too.
func (i *Isolated) State(ctx context.Context) (now IsolatedState, err error) {
	err = i.trees.use(i.id, func(tr *tree) error {
		if err := tr.observe(context.WithoutCancel(ctx)); err != nil {
			return fmt.Errorf("cannot record the agent's worktree: %w", err)
		}
		now = tr.isolatedState()
		return nil
	})
	return now, err
}

func (tr *tree) isolatedState() IsolatedState {
	return IsolatedState{Name: path.Base(tr.id), Base: tr.Commit, Head: tr.Head, Files: tr.Files, Withheld: tr.Withheld}
}

// Finish commits what was done and removes the checkout. branch is empty if nothing was. It works after ctx has ended
// too. After an error the checkout stays, and the error says where.
func (i *Isolated) Finish(ctx context.Context) (branch string, left IsolatedState, err error) {
	ctx = context.WithoutCancel(ctx)
	err = i.trees.use(i.id, func(tr *tree) error {
		if err := tr.commitIsolated(ctx); err != nil && len(tr.Withheld) > 0 {
			return err
		} else if err != nil {
			return fmt.Errorf("the agent's work is still in %s, because it could not be committed: %w", tr.checkout.Top(), err)
		}
		left = tr.isolatedState()
		if tr.Head != tr.Commit {
			branch = tr.Branch
		}
		// The work is safe, so what is left over is no failure of the call.
		if err := tr.closeIsolated(ctx, i.notice); err != nil {
			i.notice(fmt.Sprintf("the worktree %s could not be put away: %v", tr.checkout.Top(), err))
		}
		return nil
	})
	return branch, left, failed(err)
}

// commitIsolated points the branch at all of the agent's work.
func (tr *tree) commitIsolated(ctx context.Context) error {
	tr.removeLocks()
	if err := tr.observe(ctx); err != nil {
		return err
	}
	// An agent may have committed, and then checked out something else.
	onBranch := tr.repository.Resolve(ctx, "refs/heads/"+tr.Branch)
	if onBranch != "" && onBranch != tr.Commit && !tr.repository.Contains(ctx, tr.Head, onBranch) {
		tr.Merging = onBranch
	}
	if err := tr.keep(ctx, onBranch); err != nil {
		return err
	}
	return tr.commitObserved(ctx, checkout.Subject(tr.Label))
}

func (tr *tree) closeIsolated(ctx context.Context, notice func(string)) error {
	if err := tr.clear(ctx, notice); err != nil {
		return err
	}
	if tr.Head == tr.Commit {
		if _, err := tr.deleteBranch(ctx); err != nil {
			return err
		}
	}
	if path.Dir(tr.id) == noRun {
		return errors.Join(deleteRefs(ctx, tr.repository, tr.id), os.Remove(tr.stateFile()))
	}
	tr.Closed = true
	return tr.save()
}

// leaveIsolated puts away the tree of an agent that has not finished: one that was killed, or whose script ended in
// one of its tools. Its work is committed, unless the run only waits for a person. An agent that has finished has
// reported its branch itself.
func (tr *tree) leaveIsolated(ctx context.Context, end effect.TreesEnd, notice func(string)) (stays bool, err error) {
	if tr.Closed {
		return false, nil
	}
	if err := tr.release(ctx, notice); err != nil {
		return false, err
	}
	use, err := tr.lookUp(ctx, tr.Branch)
	if err != nil {
		return false, err
	}
	if end.Status != effect.Waiting && tr.checkout.Exists() && len(tr.Withheld) == 0 {
		head, err := tr.commitFiles(ctx, tr.state, checkout.Subject(tr.Label))
		if err != nil {
			return false, err
		}
		wanted := tr.at(head)
		if use.elsewhere != "" || !tr.owns(ctx, use) {
			wanted.Branch = fmt.Sprintf("%s-%.8s", tr.Branch, head)
		}
		if err := tr.record(ctx, wanted); err != nil {
			return false, err
		}
	}
	if end.Finished {
		if err := tr.clear(ctx, notice); err != nil {
			return false, err
		}
	}
	tip := tr.repository.Resolve(ctx, "refs/heads/"+tr.Branch)
	if tip == tr.Commit && end.Finished {
		return tr.deleteBranch(ctx)
	}
	return tip != "" && tip != tr.Commit, nil
}
