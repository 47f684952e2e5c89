package web

import (
	"encoding/json"
	"net/http"
	"slices"

	"github.com/baton/baton/cmd/internal/child"
	"github.com/baton/baton/cmd/internal/diff"
)

// A comparison is two attempts as the page sets them side by side.
type comparison struct {
	A shownSide `json:"a"`
	B shownSide `json:"b"`
	// First is empty if nothing differs but the totals.
	First   string        `json:"first"`
	Script  []shownChange `json:"script"`
	Args    []shownChange `json:"args"`
	Outcome []shownChange `json:"outcome"`
	// Calls are the first of the DifferentCalls, the likeliest cause first.
	Calls          []shownPair `json:"calls"`
	DifferentCalls int         `json:"differentCalls"`
	SameCalls      int         `json:"sameCalls"`
}

type shownSide struct {
	diff.Totals
	// Attempts counts those of the whole run.
	Attempts int             `json:"attempts"`
	Result   json.RawMessage `json:"result"`
}

type shownChange struct {
	Name string `json:"name"`
	// Lines are as [diff.Change.Lines] returns them.
	Lines []string `json:"lines"`
}

type shownPair struct {
	A       int           `json:"a"`
	B       int           `json:"b"`
	Label   string        `json:"label"`
	Summary string        `json:"summary"`
	Changes []shownChange `json:"changes"`
}

// compareRuns takes a and b as baton diff takes its runs. Without a, it compares b with what came before.
func (s *server) compareRuns(w http.ResponseWriter, r *http.Request) error {
	query, history := r.URL.Query(), s.Runner.Place.History()
	most, err := countIn(query.Get("limit"), "limit", 50)
	if err != nil {
		return err
	}
	a, b, err := diff.ReadBoth(history, query.Get("a"), query.Get("b"))
	if err != nil {
		return refuse(child.Unknown, "%.500v", err)
	}
	d := diff.Compare(a, b)
	shown := comparison{
		A:     shownSide{d.A, history.Summary(d.A.Run).Attempts, a.Report(nil).Result},
		B:     shownSide{d.B, history.Summary(d.B.Run).Attempts, b.Report(nil).Result},
		First: d.First, Script: linesOf(d.Script), Args: linesOf(d.Args), Outcome: linesOf(d.Outcome),
		Calls: []shownPair{}, DifferentCalls: len(d.Calls), SameCalls: d.SameCalls,
	}
	for _, pair := range d.Calls[:min(most, len(d.Calls))] {
		shown.Calls = append(shown.Calls, shownPair{pair.A, pair.B, pair.Label, pair.Summary, linesOf(slices.Concat(pair.Inputs, pair.Answer))})
	}
	return reply(w, http.StatusOK, shown)
}

func linesOf(changes []diff.Change) []shownChange {
	shown := make([]shownChange, len(changes))
	for i, change := range changes {
		shown[i] = shownChange{change.Name, change.Lines()}
	}
	return shown
}
