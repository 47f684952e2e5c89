package core

import "github.com/baton/baton/runtime/effect"

// Package tree has the rules. These inputs report on its tasks.

// Restored says that a call's tree has been set to a state.
type Restored struct {
	Call  *Call
	State string
}

func (in Restored) apply(s *State) Reply {
	s.trees.Restored(in.Call.live.record, in.State)
	return Reply{}
}

// Snapshotted is the state of a call's tree.
type Snapshotted Restored

func (in Snapshotted) apply(s *State) Reply {
	s.trees.Snapshotted(in.Call.live.record, in.State)
	return Reply{}
}

// TreeStates returns the state of each tree as the script has it, or nil if the run has never used a tree.
func (s *State) TreeStates() map[string]string { return s.trees.States() }

// LeftTrees follows [effect.Trees.Leave], and has the branches that it returned.
type LeftTrees struct{ Branches []effect.Branch }

func (in LeftTrees) apply(s *State) Reply {
	s.trees.Left()
	s.attempt.outcome.Branches = append(s.attempt.outcome.Branches, in.Branches...)
	return Reply{}
}
