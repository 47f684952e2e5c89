package agent

import (
	"cmp"
	"context"

	"github.com/baton/baton/bindings/internal/checkout"
	"github.com/baton/baton/bindings/internal/trees"
	"github.com/baton/baton/runtime/effect"
)

// work gets the outcome, in a worktree if the call asks for one.
func (c *conversation) work(ctx context.Context) (outcome Part, err error) {
	c.dir = checkout.DirOf(ctx)
	if c.Isolation == "" {
		return c.answer(ctx)
	}
	if c.own, err = c.openTree(ctx); err != nil {
		return Part{}, err
	}
	c.dir = c.own.Dir
	outcome, err = c.answer(ctx)
	if err == nil {
		// Putting the worktree away takes time, in which a crash would lose the reply.
		err = c.save()
	}
	// The next part goes on in the same checkout.
	if err == nil && outcome.waits() && c.tree != nil {
		return outcome, nil
	}
	branch, left, finishErr := c.own.Finish(ctx)
	if finishErr != nil {
		if err != nil {
			c.host.Notice(finishErr.Error())
		}
		return Part{}, cmp.Or(err, finishErr)
	}
	if branch != "" {
		c.host.Record(effect.Step{Kind: "branch", Text: branch})
		c.host.Searched(checkout.BranchSearch(branch, left.Head))
	}
	if c.tree != nil {
		left.Owner = c.Fork
		c.tree = &left
	}
	return outcome, err
}

// openTree makes the agent's worktree, as its history has left it. A fork gets one of its own.
func (c *conversation) openTree(ctx context.Context) (*trees.Isolated, error) {
	from := c.tree
	if from != nil && from.Owner != c.Fork {
		from = new(*from)
		from.Name = ""
	}
	return c.service.config.Trees.Isolate(ctx, c.label, from, c.host.Notice)
}

// saveWithTree saves an entry with the state of the agent's own worktree, if it has one.
func (c *conversation) saveWithTree(ctx context.Context, e entry) (err error) {
	if e.Tree, err = c.treeState(ctx); err != nil {
		return err
	}
	return c.save(e)
}

func (c *conversation) treeState(ctx context.Context) (*trees.IsolatedState, error) {
	if c.own == nil {
		return nil, nil //nolint:nilnil // An agent in the workspace has no state to keep.
	}
	state, err := c.own.State(ctx)
	state.Owner = c.Fork
	return &state, err
}
