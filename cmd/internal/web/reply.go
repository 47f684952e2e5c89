package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/baton/baton/cmd/internal/child"
	"github.com/baton/baton/runtime/effect"
)

const (
	unauthorised child.Reason = "unauthorized"
	tooLarge     child.Reason = "too_large"
)

var statusOfReason = map[child.Reason]int{
	child.Invalid: http.StatusBadRequest, unauthorised: http.StatusUnauthorized, child.Forbidden: http.StatusForbidden,
	child.Unknown: http.StatusNotFound, child.Conflict: http.StatusConflict, tooLarge: http.StatusRequestEntityTooLarge,
	child.Busy: http.StatusTooManyRequests,
}

func refuse(reason child.Reason, format string, args ...any) error {
	return &child.Refusal{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// A handler's error becomes the response, so it must not have written one.
type handler func(http.ResponseWriter, *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := h(w, r)
	if err == nil {
		return
	}
	status, problem := http.StatusInternalServerError, effect.Problem{Kind: "server", Message: err.Error()}
	if refusal, ok := errors.AsType[*child.Refusal](err); ok {
		status, problem.Kind = statusOfReason[refusal.Reason], string(refusal.Reason)
		if refusal.Problem != nil {
			problem.Position, problem.Source = refusal.Problem.Position, refusal.Problem.Source
		}
	}
	if status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "5")
	}
	_ = reply(w, status, map[string]effect.Problem{"error": problem})
}

func reply(w http.ResponseWriter, status int, value any) error {
	body, err := effect.JSON(value)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // There is no telling a client that has left.
	return nil
}

// replyWithOutcome keeps 200 for a run that is done, as the command line keeps exit 0.
func replyWithOutcome(w http.ResponseWriter, outcome effect.Outcome) error {
	if outcome.Run != "" {
		w.Header().Set("Location", "/api/runs/"+outcome.Run)
	}
	switch outcome.Status {
	case effect.Done:
		return reply(w, http.StatusOK, outcome)
	case effect.Queued, effect.Running, effect.Waiting:
		return reply(w, http.StatusAccepted, outcome)
	case effect.Invalid:
		return reply(w, http.StatusBadRequest, outcome)
	default:
		return reply(w, http.StatusUnprocessableEntity, outcome)
	}
}

// readBody decodes a JSON object of the shape that example shows. An empty body is an empty object.
func readBody(w http.ResponseWriter, r *http.Request, into any, example string) error {
	overLimit := refuse(tooLarge, "the request is over the limit of %d MB; put large inputs in a file, and pass its path", maxBodyBytes>>20)
	if r.ContentLength > maxBodyBytes {
		return overLimit
	}
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(time.Minute))
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil {
		if _, err = decoder.Token(); err == nil {
			err = errors.New("more follows the first value")
		}
	}
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return overLimit
	}
	if !errors.Is(err, io.EOF) {
		return refuse(child.Invalid, "the body must be JSON like %s: %.200v", example, err)
	}
	_ = control.SetReadDeadline(time.Time{})
	return nil
}
