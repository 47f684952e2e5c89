package web

import (
	"errors"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/baton/baton/cmd/internal/child"
	"github.com/baton/baton/cmd/internal/graph"
	"github.com/baton/baton/cmd/internal/queue"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

func (s *server) listWorkflows(w http.ResponseWriter, _ *http.Request) error {
	type workflow struct {
		Name  string       `json:"name"`
		Path  string       `json:"path"`
		Meta  runtime.Meta `json:"meta"`
		Error string       `json:"error,omitempty"`
		// Problem is Error with its place and source line.
		Problem *effect.Problem `json:"problem,omitempty"`
	}
	listings, err := s.Runner.Workflows()
	if err != nil {
		return err
	}
	workflows := make([]workflow, len(listings))
	for i, listing := range listings {
		if workflows[i] = (workflow{Name: listing.Name, Path: listing.Path, Meta: listing.Meta}); listing.Err != nil {
			workflows[i].Error = listing.Err.Error()
			workflows[i].Problem, _ = errors.AsType[*effect.Problem](listing.Err)
		}
	}
	return reply(w, http.StatusOK, map[string]any{
		"project": filepath.Base(s.Runner.Place.Workspace), "offline": s.Runner.Settings.Offline, "workflows": workflows,
	})
}

func (s *server) listRuns(w http.ResponseWriter, r *http.Request) error {
	most, err := countIn(r.URL.Query().Get("limit"), "limit", 100)
	if err != nil {
		return err
	}
	runs, err := s.Runner.Place.History().List()
	if err != nil {
		return err
	}
	runs = queue.WithUnbegun(s.Runner.Place.History(), runs)
	if name := r.URL.Query().Get("workflow"); name != "" {
		runs = slices.DeleteFunc(runs, func(run runtime.Summary) bool { return run.Workflow != name })
	}
	return reply(w, http.StatusOK, map[string]any{"runs": runs[:min(most, len(runs))]})
}

func countIn(text, name string, otherwise int) (int, error) {
	if text == "" {
		return otherwise, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return 0, refuse(child.Invalid, "%s must be a whole number, not %.40q", name, text)
	}
	return n, nil
}

func (s *server) showRun(w http.ResponseWriter, r *http.Request, id string) error {
	wait := r.URL.Query().Get("wait")
	if wait != "" && wait != "true" && wait != "false" {
		return refuse(child.Invalid, "wait must be true or false, not %.40q", wait)
	}
	run, outcome, err := s.stateOf(r.Context(), id, wait == "true")
	if err != nil {
		return err
	}
	run.CheckBranches(r.Context(), s.Runner.Place.History())
	report := run.Report(slices.DeleteFunc(append([]*view.Call{}, run.Calls...), (*view.Call).IsMinor))
	report.Outcome = outcome
	return reply(w, http.StatusOK, report)
}

// attemptIn returns the attempt that a request's query names, or 0 for the latest.
func (s *server) attemptIn(r *http.Request, id string) (int, error) {
	number := r.URL.Query().Get("attempt")
	if number == "" {
		return 0, nil
	}
	_, attempt, err := view.FindAttempt(s.Runner.Place.History(), id+"@"+number)
	if err != nil {
		return 0, refuse(child.Unknown, "%.300v", err)
	}
	return attempt, nil
}

// readAttempt reads the attempt that a request names, with the detail of some calls.
func (s *server) readAttempt(r *http.Request, id string, calls ...*view.Call) (*view.Run, error) {
	attempt, err := s.attemptIn(r, id)
	if err != nil {
		return nil, err
	}
	return view.ReadAttempt(s.Runner.Place.History(), id, attempt, calls)
}

// findCall returns the call that a path names, and its run, without their detail.
func (s *server) findCall(r *http.Request, id string) (*view.Run, *view.Call, error) {
	number, err := countIn(r.PathValue("call"), "the call", 0)
	if err != nil {
		return nil, nil, err
	}
	run, err := s.readAttempt(r, id)
	if err != nil {
		return nil, nil, err
	}
	if run.Call(number) == nil {
		return nil, nil, refuse(child.Unknown, "run %s has no call %d; its items list them", id, number)
	}
	return run, run.Call(number), nil
}

func (s *server) showCall(w http.ResponseWriter, r *http.Request, id string) error {
	_, call, err := s.findCall(r, id)
	if err != nil {
		return err
	}
	run, err := s.readAttempt(r, id, call)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, run.Call(call.ID))
}

// sendAttachment gives the bytes no type, so that no browser opens them as a document of this origin.
func (s *server) sendAttachment(w http.ResponseWriter, r *http.Request, id string) error {
	content, err := view.ReadAttachment(s.Runner.Place.History(), id, r.PathValue("hash"))
	if err != nil {
		return err
	} else if content == nil {
		return refuse(child.Unknown, "run %s has no attachment %.40q; a call's attachments list their hashes", id, r.PathValue("hash"))
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	_, _ = w.Write(content)
	return nil
}

func (s *server) showDiff(w http.ResponseWriter, r *http.Request, id string) error {
	history := s.Runner.Place.History()
	run, err := s.readAttempt(r, id)
	if err != nil {
		return err
	}
	tree := run.Worktree(r.URL.Query().Get("worktree"))
	if tree == nil {
		return refuse(child.Unknown, "run %s has no worktree %.80q; give the id of one of its worktrees", id, r.URL.Query().Get("worktree"))
	}
	patch, err := run.Diff(r.Context(), history, tree)
	if err != nil {
		return refuse(child.Conflict, "%v", err)
	}
	return reply(w, http.StatusOK, map[string]string{"patch": patch})
}

func (s *server) showLimits(w http.ResponseWriter, _ *http.Request) error {
	ceiling, err := s.Runner.Ceiling()
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, ceiling)
}

func (s *server) showGraph(w http.ResponseWriter, _ *http.Request, id string) error {
	drawn, err := graph.Read(s.Runner.Place.History(), id)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = io.WriteString(w, drawn.Mermaid())
	return nil
}
