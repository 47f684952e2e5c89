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
	// Follows says that earlier differences account for this one.
	Follows bool `json:"follows"`

	cause cause
	// edit is the one that the pair shows, if any.
	edit *edit
}

// Compare says how b differs from a.
func Compare(a, b Side) Diff {
	d := Diff{A: totalsOf(a), B: totalsOf(b), Script: changes(a.sources, b.sources)}
	d.Args = changes(map[string]string{"arguments": show(a.Attempt.Args)}, map[string]string{"arguments": show(b.Attempt.Args)})
	d.Outcome = changes(outcomeOf(a), outcomeOf(b))
	calls := newComparison(a, b)
	d.Calls, d.SameCalls = calls.pairs()
	for i, p := range d.Calls {
		d.Calls[i].Follows = p.cause == followed
	}
	slices.SortStableFunc(d.Calls, byCause)
	switch {
	case len(d.Calls) > 0:
		d.First = d.Calls[0].headline(calls.edits)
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
	parts := map[string]string{"status": string(outcome.Status), "result": s.rename(show(outcome.Result))}
	if outcome.Error != nil {
		parts["error"] = s.rename(outcome.Error.Message)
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

// blame keeps the lowest cause, and the edit that goes with it.
func (p *Pair) blame(found cause, shown *edit) {
	if found < p.cause {
		p.cause = found
		p.edit = shown
	}
}

func (p Pair) summariseInputs() string {
	var names []string
	for _, change := range p.Inputs[:min(len(p.Inputs), 4)] {
		names = append(names, change.Name)
	}
	summary := strings.Join(names, ", ") + " changed"
	if p.cause == followed {
		summary += " with earlier answers"
	}
	return summary + p.consequence()
}

func (p Pair) consequence() string {
	if len(p.Answer) == 0 {
		return ", but not the answer"
	}
	return ", and so did the answer"
}

// byCause orders pairs by their causes. Of two edits, one that changed an answer comes first.
func byCause(x, y Pair) int {
	if x.cause == edited && y.cause == edited {
		return len(y.Answer) - len(x.Answer)
	}
	return int(x.cause - y.cause)
}

// headline names a pair as the first difference. An edit that no request shows may still have decided which calls
// were made, or what became of their answers, so it is named before a difference that may be chance.
func (p Pair) headline(edits []edit) string {
	line := p.title() + ": " + p.Summary
	switch {
	case p.cause >= chance && len(edits) > 0:
		return edits[0].name + " changed; the first call to differ is " + line
	case p.edit != nil && p.edit.isArgument:
		return line + " (" + p.edit.name + " changed)"
	}
	return line
}

func (p Pair) title() string { return fmt.Sprintf("#%d %s", cmp.Or(p.B, p.A), plain.Line(p.Label, 60)) }
