package checkout

import (
	"cmp"
	"context"
	"fmt"
)

// A State is what an isolated agent's worktree holds at one moment. Journals hold this form.
type State struct {
	// Name is that of the checkout and of its branch. Owner is for the caller, to tell whose they are.
	Name  string `json:"name"`
	Owner string `json:"owner,omitempty"`
	// Base and Head are commits, and Files is a git tree.
	Base  string `json:"base"`
	Head  string `json:"head"`
	Files string `json:"files"`
}

// State records the worktree. It works after ctx has ended too.
func (t *Tree) State(ctx context.Context) (state State, err error) {
	ctx = context.WithoutCancel(ctx)
	state = State{Name: t.name, Base: t.base, Head: cmp.Or(t.Head(ctx), t.base)}
	if state.Files, err = t.Snapshot(ctx); err != nil {
		err = fmt.Errorf("cannot record the agent's worktree: %w", err)
	}
	return state, err
}

// Finished returns the state that [Tree.Finish] has left on the branch.
func (t *Tree) Finished(ctx context.Context) State {
	ctx = context.WithoutCancel(ctx)
	tip := cmp.Or(t.repository.Resolve(ctx, "refs/heads/"+t.branch), t.base)
	return State{Name: t.name, Base: t.base, Head: tip, Files: t.repository.Resolve(ctx, tip+"^{tree}")}
}

// Reopen returns a worktree in a recorded state. It has the state's name, with its ignored files, unless that is
// empty or its branch has since been put to another use. No branch is ever moved back.
func Reopen(ctx context.Context, config Config, state State) (*Tree, error) {
	return open(ctx, config, func(t *Tree) error { return t.reopen(ctx, state) })
}

func (t *Tree) reopen(ctx context.Context, state State) error {
	r := t.repository
	if r.Resolve(ctx, state.Files+"^{tree}") == "" || r.Resolve(ctx, state.Head+"^{commit}") == "" {
		return fmt.Errorf("cannot go on, because git no longer has the agent's work; start it over with --redo %q", t.config.Label)
	}
	t.base = state.Base
	t.setName(ctx, state.Name)
	tip := r.Resolve(ctx, "refs/heads/"+t.branch)
	var err error
	switch {
	case state.Name != "" && t.Exists():
		t.RemoveLocks()
	case state.Name != "" && (tip == "" || t.holds(ctx, tip, state)):
		if err = t.checkOut(ctx, cmp.Or(tip, state.Head), tip); err == nil {
			err = t.ReturnIgnored()
		}
	default:
		t.setName(ctx, "")
		err = t.checkOut(ctx, state.Head, "")
	}
	if err != nil {
		return err
	}
	return t.Restore(ctx, state.Files)
}

// holds reports whether the branch has nothing but the state, and nobody has it checked out.
func (t *Tree) holds(ctx context.Context, tip string, state State) bool {
	checkedOut, err := t.repository.Run(ctx, "for-each-ref", "--format=%(worktreepath)", "refs/heads/"+t.branch)
	return err == nil && checkedOut == "" && (tip == state.Head || t.repository.Resolve(ctx, tip+"^{tree}") == state.Files)
}
