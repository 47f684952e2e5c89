package effect

import "context"

// Trees are workspaces apart from the run's own, which can be set back to any state that they have been in. The
// runtime records a tree's state after each write, so it needs no hashes of the files that calls read there.
// A tree is named by [Call.Tree]. The runtime never calls two methods for the same tree at once.
type Trees interface {
	// Context returns the context in which a handler works in a tree.
	Context(ctx context.Context, tree string) (context.Context, error)
	// Snapshot saves what a tree holds, and returns a text that differs whenever that does.
	Snapshot(ctx context.Context, tree string) (state string, err error)
	// Guard keeps a copy of what someone else has changed in a tree since its last snapshot, which the next one would
	// take for the run's work. It is called only while no call is writing there.
	Guard(ctx context.Context, tree string, notice func(string)) error
	// Restore sets a tree to a state. untouched says that only calls with [Request.ManagesTree] have written there.
	Restore(ctx context.Context, tree, state string, untouched bool, notice func(string)) error
	// Leave ends an attempt that has used trees, and returns the branches that hold their work.
	Leave(ctx context.Context, end TreesEnd, notice func(string)) ([]Branch, error)
}

type runKey struct{}

// WithRun returns the context for a call with [Request.OwnTree].
func WithRun(ctx context.Context, run string) context.Context {
	return context.WithValue(ctx, runKey{}, run)
}

// RunOf returns the ID of the run that such a call belongs to, or "" on a worker.
func RunOf(ctx context.Context) string {
	run, _ := ctx.Value(runKey{}).(string)
	return run
}

const (
	// KindWorktree is a [Failure] to make a tree, or a [Stop] for one that cannot be set to the script's state.
	KindWorktree = "worktree"
	// KindMerge is the [Failure] of a merge that has been undone. It follows from the results before it, so it is
	// not tried again as other failures are.
	KindMerge = "merge"
)

// TreesEnd is how an attempt leaves its trees.
type TreesEnd struct {
	Run    string
	Status Status
	// Finished says that the script returned or called fail, so it has brought each tree as far as it will.
	Finished bool
	// States holds each tree's state, as the results that the script was given have left it.
	States map[string]string
}

// A Branch holds work that was done in a worktree.
type Branch struct {
	Name string `json:"name"`
	// Label is that of the agent, or the name of the worktree.
	Label string `json:"label"`
}

// A TreeMark says what a tree held when a call in it finished, or kept an entry.
type TreeMark struct {
	// State comes from the latest [Trees.Snapshot].
	State string `json:"state,omitempty"`
	// Writes is a hash of the writes that have finished in the tree, this call's included. It stands for what a
	// snapshot leaves out, such as git-ignored files.
	Writes string `json:"writes,omitempty"`
	// Since is a hash of the tree as the previous write to finish had left it.
	Since string `json:"since,omitempty"`
	// With lists the other calls that were in the middle of a write.
	With []int `json:"with,omitempty"`
}
