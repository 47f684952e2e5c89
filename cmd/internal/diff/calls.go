package diff

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime/effect"
)

const opBase, opOpen = "worktree.base", "worktree.open"

// A comparison sets the calls of two attempts against each other.
type comparison struct {
	sides   [2]Side
	edits   []edit
	places  map[*view.Call]place
	partner map[*view.Call]*view.Call
	quotes  [2]*quotes

	// The rest grows as B's calls are compared, in order.

	// disturbed holds the worktrees in which the attempts have written differently. The workspace is "".
	disturbed map[string]bool
	// namedByCommands holds the paths in the commands that did so in the workspace, which cannot say what they wrote.
	namedByCommands map[string]bool
	// committed lists the files that differ between the commits from which the worktrees start.
	committed []string
	// sessions holds, for each of B's calls whose conversation differs, where it first does.
	sessions map[*view.Call]Change
}

func newComparison(a, b Side) *comparison {
	c := &comparison{
		sides: [2]Side{a, b}, edits: editsBetween(a, b), quotes: [2]*quotes{newQuotes(), newQuotes()},
		disturbed: map[string]bool{}, namedByCommands: map[string]bool{}, sessions: map[*view.Call]Change{},
	}
	c.places = placesOf(c.sides)
	c.partner = pair(a.calls(), b.calls(), c.places)
	for side, s := range c.sides {
		for _, call := range s.calls() {
			c.noteAnswers(side, call)
		}
	}
	return c
}

// noteAnswers takes what a call gave its script, and its partner did not: an answer, or calls of the script's tools.
func (c *comparison) noteAnswers(side int, call *view.Call) {
	other, ended := cmp.Or(c.partner[call], &view.Call{}), c.sides[side].facts.ended
	if at := ended[call.LastID()]; at != 0 && answerOf(call) != answerOf(other) {
		c.quotes[side].add(valueOf(call), valueOf(other), at)
	}
	for i, part := range call.Parts() {
		counterpart := other.Parts()[min(i, len(other.Parts())-1)]
		if len(part.ToolCalls) > 0 && string(part.ToolCalls) != string(counterpart.ToolCalls) {
			c.quotes[side].add(part.ToolCalls, counterpart.ToolCalls, ended[part.ID])
		}
	}
}

// pairs returns those that differ, in B's order and then A's, and counts the others.
func (c *comparison) pairs() (different []Pair, same int) {
	different = []Pair{}
	for _, call := range c.sides[sideB].calls() {
		var p Pair
		if old := c.partner[call]; old == nil {
			p = c.alone(sideB, call)
		} else if p = c.compare(old, call); len(p.Inputs)+len(p.Answer) == 0 {
			same++
			continue
		}
		c.noteDifference(call, p)
		different = append(different, p)
	}
	for _, call := range c.sides[sideA].calls() {
		if c.partner[call] == nil {
			different = append(different, c.alone(sideA, call))
		}
	}
	return different, same
}

// noteDifference keeps what a call of B that differs means for later ones.
func (c *comparison) noteDifference(call *view.Call, p Pair) {
	if c.sides[sideB].facts.hasWritten(call) {
		c.disturbed[call.Tree] = true
		if call.Tree == "" && !call.IsAgent() {
			maps.Copy(c.namedByCommands, namesIn(string(call.Request["argv"])))
		}
	}
	if call.Request["session"] != nil && c.sessions[call].Name == "" {
		first := slices.Concat(p.Inputs, p.Answer)[0]
		c.sessions[call] = Change{fmt.Sprintf("%s of #%d", first.Name, call.ID), first.A, first.B}
	}
}

// madeAt is the moment at which a script made a call.
func (c *comparison) madeAt(side int, call *view.Call) moment {
	return c.sides[side].facts.ended[call.After]
}

// alone describes a call that only one attempt made.
func (c *comparison) alone(side int, call *view.Call) Pair {
	p := Pair{Label: call.Label, Summary: "only in " + "AB"[side:side+1], cause: outside}
	var inputs, answers [2]map[string]string
	inputs[side] = inputsOf(call)
	answers[side] = map[string]string{"answer": answerOf(call)}
	p.Inputs = changes(inputs[sideA], inputs[sideB])
	p.Answer = changes(answers[sideA], answers[sideB])
	if side == sideA {
		p.A = call.ID
	} else {
		p.B = call.ID
	}

	at := c.madeAt(side, call)
	tokens := c.quotes[side].mark(requestOf(call), at)
	phrases := phrasesOf(tokens)
	shown := slices.IndexFunc(c.edits, func(e edit) bool { return e.isOnlyIn(side, phrases) })
	switch {
	case call.Parent != 0:
		p.cause = followed
	case shown >= 0:
		p.blame(suspected, &c.edits[shown])
	case c.places[call].edited:
		p.cause = suspected
	case !c.quotes[side].hasAny(at):
	case len(c.edits) == 0 || countQuotations(tokens) > 0:
		p.cause = followed
	default:
		p.cause = chance
	}
	return p
}

// compare returns a pair with no inputs and no answer if nothing differs.
func (c *comparison) compare(a, b *view.Call) Pair {
	p := Pair{A: a.ID, B: b.ID, Label: b.Label, cause: followed}
	p.Answer = changes(map[string]string{"answer": answerOf(a)}, map[string]string{"answer": answerOf(b)})
	if len(p.Answer) == 0 && (c.sides[sideA].facts.hasWritten(a) || c.sides[sideB].facts.hasWritten(b)) {
		p.Answer = changes(map[string]string{"tool calls": toolCallsOf(a)}, map[string]string{"tool calls": toolCallsOf(b)})
	}
	p.Inputs = changes(inputsOf(a), inputsOf(b))
	showItems(p.Inputs, a, b)
	for _, change := range p.Inputs {
		found, shown := c.causeOf(c.rewriteOf(change, a, b))
		// A supervisor's model writes its delegates' tasks, and a merge names commits that hold earlier work.
		isDerived := b.Parent != 0 || strings.HasPrefix(b.Op, "worktree.") && found > suspected && len(c.disturbed) > 0
		if !isDerived {
			p.blame(found, shown)
		}
	}
	c.compareToolResults(&p, a, b)
	c.compareSeen(&p, a, b)
	c.compareTranscripts(&p, a, b)

	start := c.sessions[c.sides[sideB].Call(b.Follows)]
	if start.Name != "" {
		c.sessions[b] = start
	}
	switch {
	case len(p.Inputs) > 0:
		p.Summary = p.summariseInputs()
	case start.Name != "":
		p.Inputs = []Change{start}
		p.Summary = "its session changed at the " + start.Name + p.consequence()
	case len(p.Answer) > 0:
		c.explainResult(&p, a, b)
	}
	return p
}

func (c *comparison) rewriteOf(change Change, a, b *view.Call) rewrite {
	return rewrite{change, [2]moment{c.madeAt(sideA, a), c.madeAt(sideB, b)}, c.places[b].edited}
}

// compareToolResults adds what the script's own tools and check told an agent, unless the model asked them other things.
func (c *comparison) compareToolResults(p *Pair, a, b *view.Call) {
	change := Change{"what its script tools gave", c.sides[sideA].toolResultsOf(a), c.sides[sideB].toolResultsOf(b)}
	if change.A == change.B {
		return
	}
	by := [2]moment{c.sides[sideA].facts.ended[a.LastID()], c.sides[sideB].facts.ended[b.LastID()]}
	found, shown := c.causeOf(rewrite{Change: change, by: by})
	askedAlike := len(a.Parts()) == len(b.Parts()) && toolCallsOf(a) == toolCallsOf(b)
	if found == edited || askedAlike {
		p.Inputs = append(p.Inputs, change)
		p.blame(found, shown)
	}
}

// explainResult says why the same request has ended otherwise.
func (c *comparison) explainResult(p *Pair, a, b *view.Call) {
	switch {
	case b.Op == opBase:
		c.committed = c.sides[sideB].filesBetween(c.sides[sideA].facts.bases[a.ID], c.sides[sideB].facts.bases[b.ID])
		p.cause = outside
		p.Summary = "the commit changed"
		if len(c.committed) > 0 {
			p.Summary += ", in " + strings.Join(c.committed[:min(len(c.committed), 4)], ", ")
		}
	case b.Tree != "" && c.disturbed[b.Tree] && (!b.IsAgent() || toolCallsOf(b) != ""):
		p.Summary = "the same request had another result, after other work in its worktree"
	case b.IsAgent() && p.Answer[0].Name != "answer":
		p.cause = chance
		p.Summary = "the same request got other " + p.Answer[0].Name
	case b.IsAgent():
		p.cause = chance
		p.Summary = "the same request got another answer"
	case b.Class == effect.File:
		p.cause = c.causeOfFileCall(a, b)
		p.Summary = "the files changed"
		if p.cause == followed {
			p.Summary += " with earlier answers"
		}
	default:
		p.cause = outside
		p.Summary = "the same request had another result"
		if found, _ := c.causeOf(c.rewriteOf(p.Answer[0], a, b)); found == followed && c.disturbed[b.Tree] {
			p.cause = followed
		}
	}
}

func inputsOf(call *view.Call) map[string]string {
	inputs := map[string]string{}
	for name, value := range call.Request {
		inputs[name] = show(value)
	}
	// The back end is part of the model's name. Of the instructions, only which there are is here: each is a file.
	maps.DeleteFunc(inputs, func(name, _ string) bool { return name == "backend" || slices.Contains(chainFields, name) })
	if given := call.Request["instructions"]; given != nil {
		inputs["instructions"] = strings.Join(slices.Sorted(maps.Keys(instructionsOf(call))), "\n")
	}
	return inputs
}

// valueOf returns what the script got of a call.
func valueOf(call *view.Call) json.RawMessage {
	if call.Failure == nil {
		return call.Result
	}
	value, _ := effect.JSON([]any{call.Failure.Kind, call.Failure.Message, call.Failure.Details}) // It was read as JSON.
	return value
}

func answerOf(call *view.Call) string {
	switch {
	case call.Failure != nil:
		return fmt.Sprintf("(failed, %s: %s)", call.Failure.Kind, call.Failure.Message)
	case call.State != view.Done:
		return "(" + string(call.State) + ")"
	}
	return show(call.Result)
}

func toolCallsOf(call *view.Call) string {
	var calls strings.Builder
	for _, step := range call.Steps {
		if step.Kind == "tool_call" {
			fmt.Fprintln(&calls, step.Tool, step.Text)
		}
	}
	return calls.String()
}
