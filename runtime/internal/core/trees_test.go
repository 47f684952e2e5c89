package core

import (
	"strings"
	"testing"

	"github.com/baton/baton/runtime/effect"
)

// The calls named "tree:…" work in one worktree, whose state is the names of those that have written there.
// Package tree has the scenarios of its rules. These show that core asks it at each step of a call.

const treeName = "work"

// applyToTrees reports whether it knows the verb.
func (h *harness) applyToTrees(verb string, c *Call) bool {
	switch verb {
	case "enter": // CALL has got its slot.
		h.send(Starting{c})
	case "change": // CALL writes in the tree.
		h.write(c, false, nil)
		h.files[treeName] += strings.TrimPrefix(c.Label, "tree:")
	case "entry", "midwrite": // CALL keeps an entry, after a write or during one.
		h.send(Keeping{Call: c, Entry: effect.Entry{Kind: effect.EntryResult}, MidWrite: verb == "midwrite"})
	case "leave":
		h.say(h.state.TreeStates())
		h.send(LeftTrees{[]effect.Branch{{Name: "pr"}}})
		h.say(h.state.attempt.outcome.Branches[0].Name)
	default:
		return false
	}
	return true
}

// doInTree does the task that a reply has, and sends the input again if the reply asks for that.
func (h *harness) doInTree(input Input, reply Reply) Reply {
	var c *Call
	switch input := input.(type) {
	case Starting:
		c = input.Call
	case Keeping:
		c = input.Call
	case Finished:
		c = input.Call
	}
	if to := reply.Tree.Restore; to != nil {
		h.files[treeName] = to.State
		h.say("restore [" + to.State + "]")
		h.send(Restored{c, to.State})
	}
	if reply.Tree.Guard {
		h.say("guard")
	}
	if !reply.Tree.Snapshot {
		return reply
	}
	h.say("snapshot [" + h.files[treeName] + "]")
	h.send(Snapshotted{c, h.files[treeName]})
	reply, actions := h.state.Apply(h.state.now, input)
	h.report(actions)
	return reply
}

func TestTrees(t *testing.T) {
	const first = "begin; request tree:a; enter tree:a; change tree:a; finish tree:a"
	run(t, []scenario{
		{"a call is given each task for its tree as it comes to it", `
			begin; request tree:a; enter tree:a -> start tree:a, restore []
			change tree:a; midwrite tree:a -> guard
			entry tree:a -> snapshot [a]
			finish tree:a -> guard, snapshot [a], deliver tree:a`},
		{"a reused result moves the tree on, and the next live call finds it there", first + `
			begin; request tree:a; request tree:b; enter tree:b -> deliver tree:a, start tree:b, restore [a]`},
		{"a call's key has the version of its tree", first + `; request tree:b; enter tree:b; finish tree:b
			begin; request tree:b -> start tree:b`},
		{"a result that has seen a write falls with it", `
			begin; request tree:a tree:b; enter tree:a; enter tree:b; change tree:a; finish tree:b; finish tree:a
			begin; request tree:b -> start tree:b`},
		{"a reload lets a call go on, and the new script adopts it", `
			begin; request tree:a; enter tree:a; pay tree:a
			reload; begin reload; request tree:a -> adopt tree:a`},
		{"it is cancelled if the new script sets the tree back", first + `; request tree:b; enter tree:b; pay tree:b
			reload; begin reload; request tree:c; enter tree:c -> cancel tree:b, start tree:c, restore []`},
		{"or if it has seen another's write", `
			begin; request tree:a tree:b; enter tree:a; enter tree:b; pay tree:a; pay tree:b; change tree:a
			reload -> notice …, cancel tree:b`},
		{"the end of an attempt has the trees' states, and lists their branches", first + `
			leave -> map[work:a], pr`},
	})
}
