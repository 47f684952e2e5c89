package agent

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/baton/baton/bindings/internal/checkout"
	"github.com/baton/baton/bindings/internal/secrets"
	"github.com/baton/baton/runtime/effect"
)

// work gets the outcome, in a worktree if the call asks for one.
func (c *conversation) work(ctx context.Context) (outcome Part, err error) {
	if c.dir = checkout.DirOf(ctx); c.Isolation == "" {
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
	if err == nil && outcome.Calls != nil && c.tree != nil {
		return outcome, nil
	}
	branch, finishErr := c.own.Finish(ctx)
	if branch != "" {
		c.host.Record(effect.Step{Kind: "branch", Text: branch})
		c.host.Searched(c.own.Search(ctx))
	}
	// The answer is paid for and the work is still on disk, so the call stands.
	if finishErr != nil {
		c.host.Notice(finishErr.Error())
	} else if c.tree != nil {
		c.tree = new(c.own.Finished(ctx))
		c.tree.Owner = c.Fork
	}
	return outcome, err
}

// openTree makes the agent's worktree, as its history has left it.
func (c *conversation) openTree(ctx context.Context) (*checkout.Tree, error) {
	config := c.service.config
	from := checkout.Config{
		Workspace: cmp.Or(c.dir, config.Workspace), StateDir: filepath.Join(cmp.Or(config.Root, config.Workspace), ".baton"),
		Env: c.service.secrets().Env(secrets.Command), Label: c.label, Notice: c.host.Notice,
	}
	if c.tree == nil {
		return checkout.Create(ctx, from)
	}
	state := *c.tree
	if state.Owner != c.Fork {
		state.Name = ""
	}
	return checkout.Reopen(ctx, from, state)
}

// saveWithTree saves an entry with the state of the agent's own worktree, if it has one.
func (c *conversation) saveWithTree(ctx context.Context, e entry) (err error) {
	if e.Tree, err = c.treeState(ctx); err != nil {
		return err
	}
	return c.save(e)
}

func (c *conversation) treeState(ctx context.Context) (*checkout.State, error) {
	if c.own == nil {
		return nil, nil //nolint:nilnil // An agent in the workspace has no state to keep.
	}
	state, err := c.own.State(ctx)
	state.Owner = c.Fork
	return &state, err
}
