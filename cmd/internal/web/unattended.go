package web

import (
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/baton/baton/cmd/internal/child"
	"github.com/baton/baton/cmd/internal/queue"
	"github.com/baton/baton/cmd/internal/spend"
	"github.com/baton/baton/cmd/internal/webhook"
)

// receiveWebhook replies once the run is on disk, since senders wait only seconds. The sender has no token, so it learns
// nothing of the run but its ID.
func (s *server) receiveWebhook(w http.ResponseWriter, r *http.Request) error {
	hook, found := s.Service.Plan().Webhook(r.PathValue("name"))
	if !found || r.Method != http.MethodPost {
		return refuse(child.Unknown, "there is no webhook for %.20s %.200s; POST to the name of a [[webhook]] in baton.toml", r.Method, r.URL.Path)
	}
	overLimit := refuse(tooLarge, "the delivery is over the limit of %d MB", maxBodyBytes>>20)
	if r.ContentLength > maxBodyBytes {
		return overLimit
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Minute))
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return overLimit
	} else if err != nil {
		return refuse(child.Invalid, "cannot read the delivery: %v", err)
	}
	delivery, err := hook.Read(r.Header, body, time.Now())
	if errors.Is(err, webhook.ErrNotJSON) {
		return refuse(child.Invalid, "%v", err)
	} else if err != nil {
		return refuse(unauthorised, "%v", err)
	}
	attempt, err := s.Service.Queue.Submit(queue.Request{
		Workflow: hook.Workflow, Path: hook.Workflow, Args: delivery.Args, Source: "webhook " + hook.Name, Key: delivery.ID,
	})
	if err != nil {
		return err
	}
	w.Header().Set("Location", "/api/runs/"+attempt.Run)
	return reply(w, http.StatusAccepted, map[string]any{"run": attempt.Run, "repeat": attempt.Repeat})
}

func (s *server) showQueue(w http.ResponseWriter, _ *http.Request) error {
	schedules, firesThem := s.Service.Schedules()
	return reply(w, http.StatusOK, map[string]any{
		"maxRuns": s.Service.Queue.MaxRuns, "runs": queue.List(s.Runner.Place.History()),
		"schedules": schedules, "firesSchedules": firesThem, "webhooks": s.Service.Plan().Webhooks,
	})
}

func (s *server) showSpending(w http.ResponseWriter, r *http.Request) error {
	project, err := s.Runner.Place.Load()
	if err != nil {
		return refuse(child.Invalid, "%v", err)
	}
	report, err := spend.Read(project, spend.Query{Since: r.URL.Query().Get("since"), By: r.URL.Query().Get("by")}, time.Now())
	if _, isMistake := errors.AsType[spend.QueryError](err); isMistake {
		return refuse(child.Invalid, "%v", err)
	} else if err != nil {
		return err
	}
	return reply(w, http.StatusOK, report)
}
