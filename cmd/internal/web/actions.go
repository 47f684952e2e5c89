package web

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/baton/baton/cmd/internal/child"
	"github.com/baton/baton/runtime"
)

func (s *server) start(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Workflow string          `json:"workflow"`
		Args     json.RawMessage `json:"args"`
		Wait     bool            `json:"wait"`
	}
	const example = `{"workflow": "NAME", "args": {}, "wait": true}`
	if err := readBody(w, r, &body, example); err != nil {
		return err
	}
	if body.Workflow == "" {
		return refuse(child.Invalid, "name the workflow, as in %s", example)
	}
	run, err := s.Runner.Start(body.Workflow, body.Args)
	if err != nil {
		return err
	}
	return s.replyWithAttempt(w, r, run, body.Wait)
}

func (s *server) resume(w http.ResponseWriter, r *http.Request, id string) error {
	var body struct {
		Limits runtime.Caps `json:"limits"`
		Wait   bool         `json:"wait"`
	}
	if err := readBody(w, r, &body, `{"limits": {"cost": 5}, "wait": true}`); err != nil {
		return err
	}
	run, err := s.Runner.Resume(r.Context(), id, body.Limits)
	if err != nil {
		return err
	}
	return s.replyWithAttempt(w, r, run, body.Wait)
}

func (s *server) answer(w http.ResponseWriter, r *http.Request, id string) error {
	var body struct {
		Question string `json:"question"`
		Answer   string `json:"answer"`
		By       string `json:"by"`
		Wait     bool   `json:"wait"`
	}
	if err := readBody(w, r, &body, `{"question": "q1", "answer": "TEXT", "by": "NAME", "wait": true}`); err != nil {
		return err
	}
	if err := s.Runner.Answer(r.Context(), id, body.Question, body.Answer, body.By); err != nil {
		return err
	}
	run, err := s.Runner.Deliver(r.Context(), id, strings.ToLower(body.Question))
	if err != nil {
		return err
	}
	if run == nil {
		return s.replyWithState(w, r, id, body.Wait)
	}
	return s.replyWithAttempt(w, r, run, body.Wait)
}

func (s *server) cancel(w http.ResponseWriter, r *http.Request, id string) error {
	if err := s.Runner.Stop(r.Context(), id); err != nil {
		return err
	}
	return s.showRun(w, r, id)
}

func (s *server) replyWithAttempt(w http.ResponseWriter, r *http.Request, run *child.Run, wait bool) error {
	if !wait && run.Begun() {
		return s.replyWithState(w, r, run.ID(), false)
	}
	// Shutting down ends the run and then the request, and the outcome must win.
	outcome, err := run.Wait(context.WithoutCancel(r.Context()))
	if err != nil {
		return err
	}
	return replyWithOutcome(w, outcome)
}

func (s *server) replyWithState(w http.ResponseWriter, r *http.Request, id string, wait bool) error {
	follower := s.Runner.Follow(id)
	if err := follower.Until(r.Context(), func(bool) bool { return !wait || follower.Outcome != nil }); err != nil {
		return err
	}
	return replyWithOutcome(w, follower.Report(nil).Outcome)
}
