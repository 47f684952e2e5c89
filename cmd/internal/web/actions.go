package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/baton/baton/cmd/internal/child"
	"github.com/baton/baton/cmd/internal/queue"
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
	workflow, err := s.Runner.Lookup(body.Workflow)
	if err != nil {
		return err
	}
	// A run that has to wait for a place would meet these mistakes only after its caller has left.
	mistake := workflow.Err
	if _, err := workflow.Meta.BindArgs(body.Args); mistake == nil && err != nil {
		mistake = fmt.Errorf("%s: %w", workflow.Name, err)
	}
	if mistake != nil {
		outcome := runtime.Refused(mistake)
		outcome.Workflow = workflow.Name
		outcome.Offline = s.Runner.Settings.Offline
		return replyWithOutcome(w, outcome)
	}
	attempt, err := s.Service.Queue.Submit(queue.Request{
		Workflow: workflow.Name, Path: workflow.Path, Args: body.Args, Source: queue.FromAPI, Key: r.Header.Get("Idempotency-Key"),
	})
	if err != nil {
		return err
	}
	return s.replyWithAttempt(w, r, attempt, body.Wait)
}

func (s *server) resume(w http.ResponseWriter, r *http.Request, id string) error {
	var body struct {
		Limits runtime.Caps `json:"limits"`
		Wait   bool         `json:"wait"`
	}
	if err := readBody(w, r, &body, `{"limits": {"cost": 5}, "wait": true}`); err != nil {
		return err
	}
	attempt, err := s.Service.Queue.Resume(r.Context(), id, body.Limits)
	if err != nil {
		return err
	}
	return s.replyWithAttempt(w, r, attempt, body.Wait)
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
	attempt, err := s.Service.Queue.Deliver(r.Context(), id, strings.ToLower(body.Question))
	if err != nil {
		return err
	}
	if attempt == nil {
		return s.replyWithState(w, r, id, body.Wait)
	}
	return s.replyWithAttempt(w, r, attempt, body.Wait)
}

func (s *server) cancel(w http.ResponseWriter, r *http.Request, id string) error {
	if err := s.Service.Queue.Cancel(r.Context(), id); err != nil {
		return err
	}
	return s.showRun(w, r, id)
}

func (s *server) replyWithAttempt(w http.ResponseWriter, r *http.Request, attempt *queue.Attempt, wait bool) error {
	if attempt.Repeat || attempt.Queued && !wait {
		return s.replyWithState(w, r, attempt.Run, wait)
	}
	run, err := attempt.Launched(r.Context())
	if errors.Is(err, queue.ErrClosed) {
		return s.replyWithState(w, r, attempt.Run, false)
	} else if err != nil {
		return err
	}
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
	_, outcome, err := s.stateOf(r.Context(), id, wait)
	if err != nil {
		return err
	}
	return replyWithOutcome(w, outcome)
}
