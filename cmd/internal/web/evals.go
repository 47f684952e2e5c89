package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/baton/baton/cmd/internal/child"
	"github.com/baton/baton/cmd/internal/eval"
	"github.com/baton/baton/runtime/effect"
)

// longestReason is how many characters of a reason the table holds. The case's own panel has them all.
const longestReason = 400

// A shownEval is an evaluation as its page shows it. One that has not ended has only Summary and Runs.
type shownEval struct {
	Summary eval.Summary `json:"summary"`
	// Runs counts those begun so far, the judge's included.
	Runs int `json:"runs"`
	// Report has no cases, since Rows stands for them.
	Report *eval.Report `json:"report,omitempty"`
	// Verdict is the report's last line. Versus has a sentence for each comparison, and Since one for the baseline.
	Verdict string   `json:"verdict"`
	Versus  []string `json:"versus"`
	Since   string   `json:"since"`
	// Rows are the first of the cases that were asked for. Matching counts those, and Cases all.
	Rows     []caseRow `json:"rows"`
	Matching int       `json:"matching"`
	Cases    int       `json:"cases"`
}

type caseRow struct {
	Number int        `json:"number"`
	Title  string     `json:"title"`
	Cells  []caseCell `json:"cells"`
}

// A caseCell sums up the repeats of one case on one model. Verdict and Reason are those of the worst.
type caseCell struct {
	eval.Tally
	Verdict eval.Verdict `json:"verdict"`
	Reason  string       `json:"reason"`
	Repeats int          `json:"repeats"`
	// Score is the mean of the judge's scores.
	Score *float64 `json:"score"`
}

func (s *server) evals() eval.Store { return eval.Store{Root: s.Runner.Place.Root} }

func (s *server) listEvals(w http.ResponseWriter, _ *http.Request) error {
	all, err := s.evals().List()
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, map[string]any{"evals": all})
}

// ofEval resolves the evaluation that a path names, which may be a prefix or last.
func (s *server) ofEval(handle func(w http.ResponseWriter, r *http.Request, summary eval.Summary) error) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		summary, err := s.evals().Find(r.PathValue("eval"))
		if err != nil {
			return refuse(child.Unknown, "%.300v", err)
		}
		return handle(w, r, summary)
	}
}

// showEval sends the table of cases by model. only is failing or differing, and search has words that a case's name,
// arguments or reasons must hold.
func (s *server) showEval(w http.ResponseWriter, r *http.Request, summary eval.Summary) error {
	query := r.URL.Query()
	most, err := countIn(query.Get("limit"), "limit", 100)
	if err != nil {
		return err
	}
	shown := shownEval{Summary: summary, Versus: []string{}, Rows: []caseRow{}}
	report, err := s.evals().Report(summary)
	if err != nil && (summary.Status == effect.Running || summary.Status == effect.Interrupted) {
		shown.Runs = len(s.evals().Runs(summary.Eval))
		return reply(w, http.StatusOK, shown)
	} else if err != nil {
		return err
	}
	for i, cells := range report.Grid().Rows {
		row := rowOf(cells)
		_, differs := slices.BinarySearch(report.Differing, i+1)
		fails := slices.ContainsFunc(row.Cells, func(cell caseCell) bool { return cell.Verdict != eval.Passed })
		shown.Cases++
		if only := query.Get("only"); only == "failing" && !fails || only == "differing" && !differs || !caseHas(cells, query.Get("search")) {
			continue
		}
		if shown.Matching++; len(shown.Rows) < most {
			shown.Rows = append(shown.Rows, row)
		}
	}
	for _, comparison := range report.Comparisons {
		if shown.Versus = append(shown.Versus, ""); comparison.Versus != nil {
			shown.Versus[len(shown.Versus)-1] = comparison.Versus.String()
		}
	}
	if report.Baseline != nil {
		shown.Since = report.Baseline.String()
	}
	shown.Verdict, shown.Report, report.Cases = report.LastLine(), &report, nil
	return reply(w, http.StatusOK, shown)
}

func rowOf(cells []eval.Cell) caseRow {
	row := caseRow{Number: cells[0][0].Number, Title: cells[0][0].Title()}
	for _, trials := range cells {
		worst, _ := trials.First(eval.Failed, eval.Errored, eval.Unfinished, eval.Passed)
		cell := caseCell{Tally: trials.Tally(), Verdict: worst.Verdict, Reason: worst.Reason, Repeats: len(trials)}
		if start := fmt.Sprintf("%.*s", longestReason, cell.Reason); start != cell.Reason {
			cell.Reason = start + "…"
		}
		var sum, scored float64
		for _, trial := range trials {
			if trial.Judge != nil && trial.Score != nil {
				sum, scored = sum+*trial.Score, scored+1
			}
		}
		if scored > 0 {
			cell.Score = new(sum / scored)
		}
		row.Cells = append(row.Cells, cell)
	}
	return row
}

func caseHas(cells []eval.Cell, search string) bool {
	if search == "" {
		return true
	}
	texts := []string{cells[0][0].Name, string(cells[0][0].Args)}
	for _, trial := range slices.Concat(cells...) {
		texts = append(texts, trial.Reason)
	}
	return hasWords(strings.Join(texts, "\n"), search)
}

// showCase sends every trial of one case, in the order of model and repeat.
func (s *server) showCase(w http.ResponseWriter, r *http.Request, summary eval.Summary) error {
	number, badNumber := countIn(r.PathValue("case"), "the case", 0)
	report, err := s.evals().Report(summary)
	if err := cmp.Or(badNumber, err); err != nil {
		return refuse(child.Invalid, "%v", err)
	}
	trials := slices.DeleteFunc(report.Cases, func(trial eval.Result) bool { return trial.Number != number })
	if len(trials) == 0 {
		return refuse(child.Unknown, "eval %s has no case %d", summary.Eval, number)
	}
	return reply(w, http.StatusOK, map[string]any{"trials": trials})
}
