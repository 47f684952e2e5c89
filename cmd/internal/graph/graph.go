// Package graph draws a run as the places in its script that call an agent or ask a person, joined in the
// order in which they came. A fan-out is one node, and a loop is a cycle.
package graph

import (
	"fmt"
	"strings"

	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime/effect"
)

// A Graph is one attempt's flow.
type Graph struct {
	Nodes []*Node `json:"nodes"`
	Edges []Edge  `json:"edges"`

	nodeOf map[int]*Node
	byKey  map[nodeKey]*Node
	joined map[Edge]bool
}

// A Node is a place in the script, or one role of the supervisor there.
type Node struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	// Asks says that the place asks a person.
	Asks bool            `json:"asks"`
	Site effect.Position `json:"site"`
	// Phase is that of the first call.
	Phase string `json:"phase"`
	view.Tally

	calls []*view.Call
}

// An Edge says that calls of To came after calls of From, or were delegated by them.
type Edge struct {
	From      string `json:"from"`
	To        string `json:"to"`
	Delegates bool   `json:"delegates"`
}

type nodeKey struct {
	site       effect.Position
	asks       bool
	supervisor *Node
	role       string
}

// An Order remembers what a view does not: the order in which the latest attempt's results came.
// The zero value is ready for events.
type Order struct {
	rank  map[int]int
	count int
}

// Apply folds in one event.
func (o *Order) Apply(event effect.Event) {
	switch event.Type {
	case effect.EventAttempt:
		o.rank = map[int]int{}
	case effect.EventFinished, effect.EventReused, effect.EventCancelled:
		o.count++
		o.rank[event.Call] = o.count
	}
}

// Build returns the graph of a run. The view and the order must have had the same events.
func Build(run *view.Run, order *Order) *Graph {
	g := &Graph{Nodes: []*Node{}, Edges: []Edge{}, nodeOf: map[int]*Node{}, byKey: map[nodeKey]*Node{}, joined: map[Edge]bool{}}
	steps := stepsOf(run, order)
	for _, step := range steps {
		g.place(run, step.Call, nil)
	}
	g.joinSteps(steps)
	for _, node := range g.Nodes {
		node.Title = titleOf(node.calls)
	}
	return g
}

// NodeOf returns the ID of a call's node, or "" for a call that is not drawn.
func (g *Graph) NodeOf(call int) string {
	if node := g.nodeOf[call]; node != nil {
		return node.ID
	}
	return ""
}

func (g *Graph) place(run *view.Run, call *view.Call, supervisor *Node) {
	key := nodeKey{site: call.Site, asks: !call.IsAgent(), supervisor: supervisor}
	if supervisor != nil {
		key.role = call.Role
	}
	node := g.byKey[key]
	if node == nil {
		node = &Node{ID: fmt.Sprint("n", len(g.Nodes)+1), Asks: key.asks, Site: call.Site, Phase: call.Phase}
		g.byKey[key], g.Nodes = node, append(g.Nodes, node)
	}
	g.nodeOf[call.ID], node.calls = node, append(node.calls, call)
	node.Add(call)
	if supervisor != nil {
		g.join(Edge{From: supervisor.ID, To: node.ID, Delegates: true})
	}
	for _, delegate := range run.Delegates(call) {
		if call.Reused || delegate.Attempt == run.Attempt.Number {
			g.place(run, delegate, node)
		}
	}
}

func (g *Graph) join(edge Edge) {
	if !g.joined[edge] {
		g.joined[edge], g.Edges = true, append(g.Edges, edge)
	}
}

// titleOf names calls by what they share: a role, a label, or the first words of their labels.
func titleOf(calls []*view.Call) string {
	role, first := calls[0].Role, calls[0].Label
	shared, same := strings.Fields(first), true
	for _, call := range calls[1:] {
		if call.Role != role {
			role = ""
		}
		if call.Label == first {
			continue
		}
		words, n := strings.Fields(call.Label), 0
		for n < len(shared) && n < len(words) && shared[n] == words[n] {
			n++
		}
		shared, same = shared[:n], false
	}
	switch {
	case role != "":
		return role
	case same:
		return first
	case len(shared) > 0:
		return strings.Join(shared, " ") + " …"
	}
	return first + ", …"
}
