package web

import (
	"fmt"
	"net/http"
	"time"

	"github.com/baton/baton/runtime/effect"
)

// keepAlive is the longest that a stream is silent, so that proxies leave it open.
const keepAlive = 15 * time.Second

// A stream sends server-sent events. A write that fails ends the request's context, which ends the stream.
type stream struct {
	w    http.ResponseWriter
	sent time.Time
}

func newStream(w http.ResponseWriter) *stream {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	return &stream{w: w}
}

// send writes one message, after some fields that each end with a line end.
func (s *stream) send(fields string, value any) {
	data, _ := effect.JSON(value) // All of it was read as JSON.
	fmt.Fprintf(s.w, "%sdata: %s\n\n", fields, data)
	s.sent = time.Now()
}

func (s *stream) flush() {
	if time.Since(s.sent) > keepAlive {
		fmt.Fprint(s.w, ":\n\n")
		s.sent = time.Now()
	}
	_ = http.NewResponseController(s.w).Flush()
}

func (s *stream) fail(err error) {
	s.send("event: error\n", map[string]effect.Problem{"error": {Kind: "server", Message: err.Error()}})
}

// streamEvents sends a run's journal, numbered from 1, until its latest attempt has ended.
func (s *server) streamEvents(w http.ResponseWriter, r *http.Request, id string) error {
	seen, err := countIn(r.Header.Get("Last-Event-ID"), "Last-Event-ID", 0)
	if err != nil {
		return err
	}
	out, follower, number, ended := newStream(w), s.Runner.Follow(id), 0, false
	follower.Whole = func(effect.Event) bool { return true }
	follower.OnEvent = func(event effect.Event) {
		ended = event.Type == effect.EventEnd
		if number++; number > seen {
			out.send(fmt.Sprintf("id: %d\n", number), event)
		}
	}
	err = follower.Until(r.Context(), func(bool) bool {
		out.flush()
		return follower.Outcome != nil
	})
	if err != nil {
		out.fail(err)
	} else if !ended {
		// The process was killed. This event is not in the journal, so it has no number.
		out.send("", effect.Event{Type: effect.EventEnd, Time: follower.UpdatedAt, Outcome: follower.Outcome})
	}
	return nil
}
