package diff

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime/effect"
)

// A Diff is what differs between two attempts, A and B. Its JSON is what baton diff --json prints.
type Diff struct {
	A Totals `json:"a"`
	B Totals `json:"b"`
	// Same says that nothing differs but the totals.
	Same bool `json:"same"`
	// First says, on one line, which difference matters first.
	First string `json:"first,omitempty"`
	// Script has a change for each file, Args one or none, and Outcome one for each of status, error and result.
	Script  []Change `json:"script"`
	Args    []Change `json:"args"`
	Outcome []Change `json:"outcome"`
	// Calls are the pairs that differ, the likeliest cause first. SameCalls counts the others.
	Calls     []Pair `json:"calls"`
	SameCalls int    `json:"sameCalls"`
}

// Totals sum up one attempt.
type Totals struct {
	Run      string            `json:"run"`
	Attempt  int               `json:"attempt"`
	Workflow string            `json:"workflow"`
	Status   effect.Status     `json:"status"`
	Calls    effect.CallCounts `json:"calls"`
	// Usage is what the attempt paid, and Saved what its reused answers once cost.
	Usage   effect.Bill `json:"usage"`
	Saved   effect.Bill `json:"saved"`
	Seconds float64     `json:"seconds"`
}

// A Change is one thing that differs, as text for a person.
type Change struct {
	Name string `json:"name"`
	A    string `json:"a"`
	B    string `json:"b"`
}

// A Pair is a call of A and the call of B that does the same job.
type Pair struct {
	// A and B are the calls' numbers. One is 0 if only the other attempt made the call.
	A     int    `json:"a"`
	B     int    `json:"b"`
	Label string `json:"label"`
	// Summary says in a few words what differs.
	Summary string `json:"summary"`
	// Inputs are the fields of the request, and the files read, that differ. Answer has one change or none.
	Inputs []Change `json:"inputs"`
	Answer []Change `json:"answer"`
	// Follows says that earlier answers account for the difference.
	Follows bool `json:"follows"`

	class effect.Class
}

// Compare says how b differs from a.
func Compare(a, b Side) Diff {
	d := Diff{A: totalsOf(a), B: totalsOf(b), Script: changes(a.sources, b.sources), Calls: []Pair{}}
	d.Args = changes(map[string]string{"arguments": show(a.Attempt.Args)}, map[string]string{"arguments": show(b.Attempt.Args)})
	d.Outcome = changes(outcomeOf(a), outcomeOf(b))
	d.compareCalls(a, b)
	slices.SortStableFunc(d.Calls, func(x, y Pair) int { return x.rank() - y.rank() })
	switch {
	case len(d.Calls) > 0:
		d.First = d.Calls[0].title() + ": " + d.Calls[0].Summary
	case len(d.Args) > 0:
		d.First = "the arguments differ, though no call does"
	case len(d.Script) > 0:
		d.First = "the script differs, though no call does"
	case len(d.Outcome) > 0:
		d.First = "the " + d.Outcome[0].Name + " differs, though no call does"
	default:
		d.Same = true
	}
	return d
}

func totalsOf(s Side) Totals {
	return Totals{
		Run: s.Attempt.Run, Attempt: s.Attempt.Number, Workflow: s.Attempt.Workflow, Status: s.Status(), Calls: s.Counts(),
		Usage: s.Spent.Minus(s.Attempt.Spent).Bill(), Saved: s.Saved.Bill(), Seconds: s.Elapsed().Seconds(),
	}
}

func outcomeOf(s Side) map[string]string {
	outcome := s.Report(nil).Outcome
	parts := map[string]string{"status": string(outcome.Status), "result": show(outcome.Result)}
	if outcome.Error != nil {
		parts["error"] = outcome.Error.Message
	}
	return parts
}

// show differs for a text and for the value that it spells, so "1" and 1 are told apart.
func show(value json.RawMessage) string {
	text := plain.Value(value)
	if bytes.HasPrefix(value, []byte(`"`)) && json.Valid([]byte(text)) && !strings.ContainsAny(text, "{[") {
		return string(value)
	}
	return text
}

func changes(a, b map[string]string) []Change {
	found, names := []Change{}, maps.Clone(a)
	if names == nil {
		names = map[string]string{}
	}
	maps.Copy(names, b)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if a[name] != b[name] {
			found = append(found, Change{name, a[name], b[name]})
		}
	}
	return found
}

// compareCalls goes through B's calls in order, so that each is compared after the answers that it can depend on.
func (d *Diff) compareCalls(a, b Side) {
	partner := pair(a.calls(), b.calls())
	// answered holds the words of the answers that have differed so far, on either side.
	answered := map[string]bool{}
	for _, call := range a.calls() {
		if partner[call] == nil {
			maps.Copy(answered, wordsOf(call.Result))
		}
	}
	diverged := false
	for _, call := range b.calls() {
		old := partner[call]
		if old == nil {
			d.Calls = append(d.Calls, alone(call, false, diverged))
			maps.Copy(answered, wordsOf(call.Result))
			continue
		}
		p := Pair{A: old.ID, B: call.ID, Label: call.Label, class: call.Class, Inputs: changes(inputsOf(old), inputsOf(call)), Answer: changes(answerOf(old), answerOf(call))}
		if call.Class != effect.File {
			p.Inputs = append(p.Inputs, changedFiles(a.readsOf(old), b.readsOf(call))...)
		}
		if len(p.Inputs)+len(p.Answer) == 0 {
			d.SameCalls++
			continue
		}
		p.Follows = len(p.Inputs) > 0 && len(answered) > 0 && differOnlyIn(answered, old, call)
		p.Summary = p.summarise()
		if d.Calls = append(d.Calls, p); len(p.Answer) > 0 {
			diverged = true
			maps.Copy(answered, wordsOf(old.Result, call.Result))
		}
	}
	for _, call := range a.calls() {
		if partner[call] == nil {
			d.Calls = append(d.Calls, alone(call, true, diverged))
		}
	}
}

func alone(call *view.Call, inA, follows bool) Pair {
	if inA {
		return Pair{A: call.ID, Label: call.Label, Summary: "only in A", Inputs: changes(inputsOf(call), nil), Answer: changes(answerOf(call), nil), Follows: follows}
	}
	return Pair{B: call.ID, Label: call.Label, Summary: "only in B", Inputs: changes(nil, inputsOf(call)), Answer: changes(nil, answerOf(call)), Follows: follows}
}

func inputsOf(call *view.Call) map[string]string {
	inputs := map[string]string{}
	for name, value := range call.Request {
		if !slices.Contains(chainFields, name) {
			inputs[name] = show(value)
		}
	}
	// The back end is part of the model's name.
	delete(inputs, "backend")
	return inputs
}

func answerOf(call *view.Call) map[string]string {
	switch {
	case call.Failure != nil:
		return map[string]string{"answer": fmt.Sprintf("(failed, %s: %s)", call.Failure.Kind, call.Failure.Message)}
	case call.State != view.Done:
		return map[string]string{"answer": "(" + string(call.State) + ")"}
	}
	return map[string]string{"answer": show(call.Result)}
}

// changedFiles lists the files that both calls read, and found different.
func changedFiles(a, b map[string]string) (files []Change) {
	for _, change := range changes(a, b) {
		if change.A != "" && change.B != "" {
			files = append(files, Change{"file " + change.Name, fmt.Sprintf("hash %.12s", change.A), fmt.Sprintf("hash %.12s", change.B)})
		}
	}
	return files
}

// differOnlyIn reports whether two calls asked the same model, and every word that only one request has is among some words.
func differOnlyIn(words map[string]bool, a, b *view.Call) bool {
	inA, inB := wordsOf(slices.Collect(maps.Values(a.Request))...), wordsOf(slices.Collect(maps.Values(b.Request))...)
	for _, sets := range [][2]map[string]bool{{inA, inB}, {inB, inA}} {
		for word := range sets[0] {
			if !sets[1][word] && !words[word] && strings.Trim(word, "0123456789") != "" {
				return false
			}
		}
	}
	return bytes.Equal(a.Request["model"], b.Request["model"]) && requestOf(a) != requestOf(b)
}

func (p Pair) summarise() string {
	var names []string
	for _, change := range p.Inputs[:min(len(p.Inputs), 4)] {
		names = append(names, change.Name)
	}
	inputs := strings.Join(names, ", ") + " changed"
	if p.Follows {
		inputs += " with earlier answers"
	}
	switch {
	case len(p.Inputs) == 0 && p.class == effect.Agent:
		return "the same request got another answer"
	case len(p.Inputs) == 0 && p.class == effect.File:
		return "the files changed"
	case len(p.Inputs) == 0:
		return "the same request had another result"
	case len(p.Answer) == 0:
		return inputs + ", but not the answer"
	}
	return inputs + ", and so did the answer"
}

// rank puts an edit that changed an answer first, then a chance difference, and what follows from either last.
func (p Pair) rank() int {
	switch {
	case p.Follows:
		return 3
	case len(p.Answer) == 0:
		return 2
	case len(p.Inputs) == 0 && p.class != effect.File:
		return 1
	}
	return 0
}

func (p Pair) title() string { return fmt.Sprintf("#%d %s", cmp.Or(p.B, p.A), plain.Line(p.Label, 60)) }
