package diff

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime/effect"
)

// compareSeen adds the files that both calls read and found different or, if no other edit shows, such searches.
func (c *comparison) compareSeen(p *Pair, a, b *view.Call) {
	inA, inB := c.sides[sideA].facts, c.sides[sideB].facts
	var searches []Change
	for _, seen := range changes(inA.seenBy(a), inB.seenBy(b)) {
		shown := Change{seen.Name, fmt.Sprintf("hash %.12s", seen.A), fmt.Sprintf("hash %.12s", seen.B)}
		path, isFile := strings.CutPrefix(seen.Name, filePrefix)
		switch {
		case seen.A == "" || seen.B == "" || b.Class == effect.File:
		case !isFile:
			searches = append(searches, shown)
		default:
			p.Inputs = append(p.Inputs, shown)
			p.blame(c.causeOfFile(path, seen.B), nil)
		}
	}
	if b.Tree != "" && !strings.HasPrefix(b.Op, "worktree.") {
		for _, path := range c.committedFilesNamedBy(b) {
			p.Inputs = append(p.Inputs, Change{filePrefix + path, "as in A's base commit", "as in B's base commit"})
			p.blame(edited, nil)
		}
	}
	switch {
	case len(searches) == 0 || b.Tree != "" || p.cause == edited:
	case !c.disturbed[""] || b.Request["atRevision"] != nil:
		p.Inputs = append(p.Inputs, searches...)
		p.blame(outside, nil)
	case len(p.Inputs) == 0:
		p.Inputs = searches
	}
}

// compareTranscripts adds the first tool call that both agents made and had another result for, unless an input is
// already known to differ. No hash stands for what a command, a server or an isolated agent's worktree has shown.
func (c *comparison) compareTranscripts(p *Pair, a, b *view.Call) {
	hasOwnFiles := b.OwnTree && b.Tree == ""
	if p.cause <= outside || c.disturbed[b.Tree] && !hasOwnFiles || len(b.Parts()) > 1 || b.Request["agents"] != nil {
		return
	}
	inA, inB := toolUsesOf(a), toolUsesOf(b)
	for i := 0; i < min(len(inA), len(inB)) && inA[i].call == inB[i].call; i++ {
		if inA[i].result != inB[i].result {
			p.Inputs = append(p.Inputs, Change{"the result of " + plain.Line(inB[i].call, 80), inA[i].result, inB[i].result})
			p.blame(outside, nil)
			return
		}
	}
}

type toolUse struct{ call, result string }

func toolUsesOf(agent *view.Call) (uses []toolUse) {
	byID := map[string]int{}
	for _, step := range agent.Steps {
		if step.Kind == "tool_call" {
			byID[step.ID] = len(uses)
			uses = append(uses, toolUse{call: step.Tool + " " + step.Text})
		} else if at, called := byID[step.ID]; called && step.Kind == "tool_result" {
			uses[at].result = step.Text
		}
	}
	return uses
}

// causeOfFile says who left a file of the workspace with the hash that B read.
func (c *comparison) causeOfFile(path, hash string) cause {
	switch {
	case c.disturbed[""] && slices.Contains(c.sides[sideB].facts.written[path], hash):
		return followed
	case slices.Contains(c.sides[sideA].facts.written[path], hash):
		return outside
	case c.namedByCommands[path]:
		return chance
	}
	return edited
}

func (c *comparison) committedFilesNamedBy(call *view.Call) []string {
	if len(c.committed) == 0 {
		return nil
	}
	named := namesIn(string(call.Request["path"]) + string(call.Request["attach"]) + string(call.Request["argv"]) + toolCallsOf(call))
	return slices.DeleteFunc(slices.Clone(c.committed), func(path string) bool { return !named[path] })
}

// namesIn returns all that may be a path in a command or in JSON.
func namesIn(text string) map[string]bool {
	names := map[string]bool{}
	for _, separators := range []string{`"`, "\"' \t\n\\<>|;&=()"} {
		for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
			names[strings.TrimPrefix(name, "./")] = true
		}
	}
	return names
}

// causeOfFileCall explains another result of the script's own read or search.
func (c *comparison) causeOfFileCall(a, b *view.Call) cause {
	inA, inB := c.sides[sideA].facts, c.sides[sideB].facts
	for _, change := range changes(inA.seenBy(a), inB.seenBy(b)) {
		if path, isFile := strings.CutPrefix(change.Name, filePrefix); isFile && change.B != "" {
			return c.causeOfFile(path, change.B)
		}
	}
	// A search lists paths. One that only one attempt found is a person's, unless a run has written it.
	listed := [2]map[string]bool{piecesOf(a.Result), piecesOf(b.Result)}
	for side, paths := range listed {
		for path := range paths {
			if !listed[1-side][path] && inA.written[path] == nil && inB.written[path] == nil && !c.namedByCommands[path] {
				return edited
			}
		}
	}
	if c.disturbed[b.Tree] {
		return followed
	}
	return outside
}

// filesBetween lists those that differ between two commits, or none if the repository has lost one.
func (s Side) filesBetween(from, to string) []string {
	paths, _ := s.Git(s.history).List(context.Background(), "diff-tree", "-r", "-z", "--name-only", "--relative", "--end-of-options", from, to)
	return paths
}
