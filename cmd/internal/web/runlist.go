package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// searchedArgs is how many characters of a run's arguments a search looks at.
const searchedArgs = 2000

// briefColumns is the most that the list shows of a question, or of arguments.
const briefColumns = 160

// A listedRun is a run in the page's list.
type listedRun struct {
	runtime.Summary
	// Asks says that a question is open. Other calls of the run may still be going.
	Asks bool `json:"asks"`
	// Question is the first of those, and Args the run's arguments, each on one short line.
	Question string `json:"question"`
	Args     string `json:"args"`
}

// A runIndex remembers what the list needs besides summaries, since every open page asks for it every few seconds.
type runIndex struct {
	mu sync.Mutex
	// going follows the runs that are running.
	going map[string]*view.Follower
	// waiting holds the questions of the runs that wait, as of an attempt.
	waiting map[string]askedIn
	// args holds the arguments that each run was started with.
	args map[string]string
}

type askedIn struct {
	attempt   int
	questions []effect.Question
}

// searchRuns lists the runs that wait for a person, and then the latest of the others. With search, it lists those
// that have all of its words in their ID, workflow, status, arguments or question.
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
	listed := append(first, others[:min(most, len(others))]...)
	for i, run := range listed {
		listed[i].Args = inBrief(s.index.argsOf(history, run.Run))
	}
	return reply(w, http.StatusOK, map[string]any{"runs": listed, "waiting": waiting, "more": max(0, len(others)-most)})
}

// inBrief writes arguments as the command line takes them. They may have been cut short.
func inBrief(args string) string {
	parsed := gjson.Parse(args)
	if !parsed.IsObject() {
		return plain.Line(parsed.String(), briefColumns)
	}
	var words []string
	for name, value := range parsed.ForEach {
		words = append(words, name.Str+"="+plain.Line(value.String(), briefColumns/2))
	}
	return plain.Line(strings.Join(words, " "), briefColumns)
}

func (x *runIndex) list(history runtime.History, summaries []runtime.Summary) []listedRun {
	x.mu.Lock()
	defer x.mu.Unlock()
	runs, going, waiting := make([]listedRun, len(summaries)), map[string]*view.Follower{}, map[string]askedIn{}
	for i, summary := range summaries {
		var questions []effect.Question
		switch id := summary.Run; summary.Status {
		case effect.Running:
			going[id] = cmp.Or(x.going[id], &view.Follower{History: history, ID: id})
			_, _ = going[id].Poll() // The summary reports damage.
			for _, call := range going[id].Calls {
				if call.State == view.Waiting && call.Question != nil {
					questions = append(questions, *call.Question)
				}
			}
		case effect.Waiting:
			questions = x.waiting[id].questions
			if x.waiting[id].attempt != summary.Attempts {
				questions, _ = history.Questions(id) // The summary reports damage.
			}
			waiting[id] = askedIn{summary.Attempts, questions}
		default:
		}
		runs[i] = listedRun{Summary: summary}
		for _, question := range questions {
			if _, answered := history.Answered(summary.Run, question.ID); !answered {
				runs[i].Asks = true
				runs[i].Question = plain.Line(question.Question, briefColumns)
				break
			}
		}
	}
	x.going = going
	x.waiting = waiting
	if len(x.args) > len(summaries) {
		clear(x.args)
	}
	return runs
}

func (x *runIndex) matches(history runtime.History, run listedRun, search string) bool {
	args := x.argsOf(history, run.Run)
	text := fmt.Sprintln(run.Run, run.Workflow, run.Status, run.Question, args, inBrief(args))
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
