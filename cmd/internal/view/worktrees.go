package view

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/baton/baton/runtime/effect"
)

// A Worktree is one that the latest attempt has made or reused, or the branch of an isolated agent.
type Worktree struct {
	// ID is the Tree of the calls that work in it. An isolated agent's is its branch.
	ID     string `json:"id"`
	Label  string `json:"label"`
	Branch string `json:"branch"`
	// Call made it. Parent is the ID of the worktree that it started from, if it did.
	Call   int    `json:"call"`
	Parent string `json:"parent,omitempty"`
	// Base and Head are commits, and are empty for an isolated agent.
	Base string `json:"base,omitempty"`
	Head string `json:"head,omitempty"`
	// Kept says that the attempt has left the branch in the repository. [Run.CheckBranches] takes that back if it has
	// been Deleted since, and sets MergedInto if the branch that is checked out has its work.
	Kept       bool   `json:"kept"`
	Deleted    bool   `json:"deleted,omitempty"`
	MergedInto string `json:"mergedInto,omitempty"`
	// Merges are those into this worktree, in order.
	Merges []Merge `json:"merges"`

	// files is a git tree or commit with the work so far, less any merge that has not been verified.
	files string
	// commit is the one that an isolated agent left.
	commit string
}

// A Merge is one of a worktree into another.
type Merge struct {
	// Call is its latest step.
	Call int `json:"call"`
	// From is the label of the worktree that is merged, and Commit its head.
	From      string   `json:"from"`
	Commit    string   `json:"commit"`
	Conflicts []string `json:"conflicts"`
	// State is Running while resolve or verify is, and Failed, with a Problem, once the merge has been undone.
	State   State  `json:"state"`
	Problem string `json:"problem,omitempty"`
}

// treeFacts are what a call's events say about its tree. A reused call keeps those of the attempt that made it.
type treeFacts struct {
	// branch and commit are what an isolated agent left.
	branch, commit string
	// fields are those of the request and result that begin a merge.
	fields struct {
		From, Commit string
		Conflicts    []string
	}
	// state is that of the call's latest mark.
	state struct{ Label, Branch, Parent, Base, Head, Files, Before string }
}

const (
	opOpen  = "worktree.open"
	opBegin = "worktree.begin"
	opMerge = "worktree.merge"
)

// listsConflicts reports whether an event's value is needed, however large it is.
func (r *Run) listsConflicts(event effect.Event) bool {
	call := r.byID[event.Call]
	return call != nil && call.Op == opBegin
}

// foldTree follows an event once its call has taken it.
func (r *Run) foldTree(call *Call, event effect.Event) {
	if call == nil {
		return
	}
	r.foldIsolated(call, event)
	if call.Tree == "" {
		return
	}
	if call.tree == nil {
		call.tree = &treeFacts{}
	}
	// A value that is absent or of another shape says nothing of the tree.
	if call.Op == opBegin {
		_ = event.Request.Decode(&call.tree.fields)
		_ = json.Unmarshal(event.Value, &call.tree.fields)
	}
	if event.Mark != nil {
		call.tree.state = treeFacts{}.state
		_ = json.Unmarshal([]byte(event.Mark.State), &call.tree.state)
	}
	ended := event.Type == effect.EventFinished || event.Type == effect.EventReused
	if !ended && event.Mark == nil {
		return
	}
	tree, state := r.Worktree(call.Tree), call.tree.state
	if tree == nil && call.Op == opOpen && call.Failure == nil {
		tree = r.addWorktree(&Worktree{ID: call.Tree, Label: state.Label, Branch: state.Branch, Call: call.ID, Parent: state.Parent, Base: state.Base})
	}
	if tree == nil {
		return
	}
	if state.Head != "" {
		tree.Head = cmp.Or(state.Before, state.Head)
		tree.files = cmp.Or(state.Before, state.Files)
	}
	tree.foldMerge(call)
}

func (r *Run) foldIsolated(call *Call, event effect.Event) {
	if event.Type == effect.EventStep && event.Step.Kind == "branch" {
		event.Branches = []string{event.Step.Text}
	}
	for _, branch := range event.Branches {
		if r.Worktree(branch) == nil {
			r.addWorktree(&Worktree{ID: branch, Label: call.Label, Branch: branch, Call: call.whole().ID, Kept: true})
		}
		call.tree = cmp.Or(call.tree, &treeFacts{})
		call.tree.branch = cmp.Or(call.tree.branch, branch)
	}
	if call.tree == nil {
		return
	}
	call.tree.commit = cmp.Or(isolatedCommit(event), call.tree.commit)
	if tree := r.Worktree(call.tree.branch); tree != nil {
		tree.commit = cmp.Or(call.tree.commit, tree.commit)
	}
}

func (w *Worktree) foldMerge(call *Call) {
	switch fields := call.tree.fields; {
	case call.Op == opBegin:
		w.Merges = append(w.Merges, Merge{Call: call.ID, From: fields.From, Commit: fields.Commit, Conflicts: append([]string{}, fields.Conflicts...), State: Running})
	case call.Op == opMerge && len(w.Merges) > 0:
		merge := &w.Merges[len(w.Merges)-1]
		merge.Call = call.ID
		merge.State = call.State
		if call.Failure != nil {
			merge.Problem = call.Failure.Message
		}
	}
}

func (r *Run) addWorktree(tree *Worktree) *Worktree {
	if r.worktreesByID == nil {
		r.worktreesByID = map[string]*Worktree{}
	}
	tree.Merges = []Merge{}
	r.Worktrees = append(r.Worktrees, tree)
	r.worktreesByID[tree.ID] = tree
	return tree
}

// endWorktrees takes the branches that an attempt has left.
func (r *Run) endWorktrees(left []effect.Branch) {
	kept := map[string]bool{}
	for _, branch := range left {
		kept[branch.Name] = true
		if !slices.Contains(r.Branches, branch.Name) {
			r.Branches = append(r.Branches, branch.Name)
		}
	}
	for _, tree := range r.Worktrees {
		tree.Kept = tree.Kept || kept[tree.Branch]
		if last := len(tree.Merges) - 1; last >= 0 && tree.Merges[last].State == Running {
			tree.Merges[last].State = Cancelled
		}
	}
}

// Worktree returns the one of [Run.Worktrees] that has an ID, or nil.
func (r *Run) Worktree(id string) *Worktree { return r.worktreesByID[id] }
