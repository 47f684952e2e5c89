package web

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// searchedArgs is how many characters of a run's arguments a search looks at.
const searchedArgs = 2000

// A listedRun is a run in the page's list.
type listedRun struct {
	runtime.Summary
	// Asks says that a question is open. Other calls of the run may still be going.
	Asks bool `json:"asks"`
}

// A runIndex remembers what the list needs besides summaries, since every open page asks for it every few seconds.
type runIndex struct {
	mu sync.Mutex
	// going follows the runs that are running.
	going map[string]*view.Follower
	// args holds the arguments that each run was started with.
	args map[string]string
}

// searchRuns lists the runs that wait for a person, and then the latest of the others. With search, it lists those
// that have all of its words in their ID, workflow, status or arguments.
func (s *server) searchRuns(w http.ResponseWriter, r *http.Request) error {
	most, err := countIn(r.URL.Query().Get("limit"), "limit", 50)
	if err != nil {
		return err
	}
	history := s.Runner.Place.History()
	summaries, err := history.List()
	if err != nil {
		return err
	}
	search := r.URL.Query().Get("search")
	waiting, first, others := 0, []listedRun{}, []listedRun{}
	for _, run := range s.index.list(history, summaries) {
		if run.Asks {
			waiting++
		}
		switch {
		case search != "" && !s.index.matches(history, run, search):
		case run.Asks:
			first = append(first, run)
		default:
			others = append(others, run)
		}
	}
	return reply(w, http.StatusOK, map[string]any{
		"runs": append(first, others[:min(most, len(others))]...), "waiting": waiting, "more": max(0, len(others)-most),
	})
}

func (x *runIndex) list(history runtime.History, summaries []runtime.Summary) []listedRun {
	x.mu.Lock()
	defer x.mu.Unlock()
	runs, going := make([]listedRun, len(summaries)), map[string]*view.Follower{}
	for i, summary := range summaries {
		if runs[i] = (listedRun{summary, summary.Status == effect.Waiting}); summary.Status != effect.Running {
			continue
		}
		follower := x.going[summary.Run]
		if follower == nil {
			follower = &view.Follower{History: history, ID: summary.Run}
		}
		_, _ = follower.Poll() // The summary reports damage.
		going[summary.Run] = follower
		runs[i].Asks = slices.ContainsFunc(follower.Calls, func(call *view.Call) bool { return call.State == view.Waiting && call.Question != nil })
	}
	if x.going = going; len(x.args) > len(summaries) {
		clear(x.args)
	}
	return runs
}

func (x *runIndex) matches(history runtime.History, run listedRun, search string) bool {
	text := fmt.Sprintln(run.Run, run.Workflow, run.Status, x.argsOf(history, run.Run))
	if run.Asks {
		text += string(effect.Waiting)
	}
	if run.OpenBatches > 0 {
		text += " batch open"
	}
	return hasWords(text, search)
}

// hasWords reports whether a text holds every word of a search, in any letter case.
func hasWords(text, search string) bool {
	text = strings.ToLower(text)
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(search)), func(word string) bool { return !strings.Contains(text, word) })
}

func (x *runIndex) argsOf(history runtime.History, id string) string {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.args == nil {
		x.args = map[string]string{}
	}
	if _, known := x.args[id]; !known {
		// A damaged run is still found by its summary.
		x.args[id] = fmt.Sprintf("%.*s", searchedArgs, view.FirstAttempt(history, id).Args)
	}
	return x.args[id]
}
