package graph

import (
	"cmp"
	"math"
	"slices"

	"github.com/baton/baton/cmd/internal/view"
)

// A step is an agent call or a question that the script itself made.
type step struct {
	*view.Call
	// made and ended count the results that had come by then.
	made, ended int
	// before is the step whose result led to this one, through any files, commands and timers between.
	before *step
	// followed says that this is some step's before.
	followed bool
}

// stepsOf lists an attempt's steps in the order in which they were made. That is not the order of their
// events: a reused call has its event when it is served.
func stepsOf(run *view.Run, order *Order) (steps []*step) {
	// nearest maps a call to its own step, or else to the step before it.
	nearest := map[int]*step{}
	for _, call := range run.Calls {
		if call.Parent != 0 {
			continue
		}
		before := nearest[call.After]
		if !call.IsAgent() && call.Op != "ask" {
			nearest[call.ID] = before
			continue
		}
		made := &step{Call: call, made: order.rank[call.After], ended: cmp.Or(order.rank[call.LastID()], math.MaxInt), before: before}
		for _, part := range call.Parts() {
			nearest[part.ID] = made
		}
		steps = append(steps, made)
		if before != nil {
			before.followed = true
		}
	}
	slices.SortStableFunc(steps, func(a, b *step) int {
		return cmp.Or(cmp.Compare(a.made, b.made), cmp.Compare(a.Site.Line, b.Site.Line), cmp.Compare(a.Site.Column, b.Site.Column))
	})
	return steps
}

// joinSteps adds the edges. A step knows only the last result that the script waited for, so the other
// branches of a barrier are found as loose ends: steps that nothing follows. They are joined to the steps
// made next when none is outstanding, unless those repeat a place of the same stretch, as the last item of
// a pipeline does.
func (g *Graph) joinSteps(steps []*step) {
	var looseEnds []*Node
	stretch, busyUntil := map[*Node]bool{}, 0
	for len(steps) > 0 {
		size := 1
		for size < len(steps) && steps[size].made == steps[0].made {
			size++
		}
		together := steps[:size]
		steps = steps[size:]

		var awaited []*Node
		if busyUntil <= together[0].made && !slices.ContainsFunc(together, func(s *step) bool { return stretch[g.nodeOf[s.ID]] }) {
			awaited, looseEnds, stretch = looseEnds, nil, map[*Node]bool{}
		}
		for _, s := range together {
			node := g.nodeOf[s.ID]
			for _, from := range awaited {
				g.join(Edge{From: from.ID, To: node.ID})
			}
			if s.before != nil {
				g.join(Edge{From: g.nodeOf[s.before.ID].ID, To: node.ID})
			}
			// A step that was abandoned, as the loser of a race is, holds nothing up and leads nowhere.
			if stretch[node] = true; s.State == view.Cancelled {
				continue
			}
			busyUntil = max(busyUntil, s.ended)
			if !s.followed && !slices.Contains(looseEnds, node) {
				looseEnds = append(looseEnds, node)
			}
		}
	}
}
