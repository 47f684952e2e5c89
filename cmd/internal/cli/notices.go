package cli

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/cmd/internal/notice"
	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime/effect"
)

// A herald turns the events of a session's run into notices. It is safe for concurrent use.
type herald struct {
	ctx context.Context //nolint:containedctx // Posts begin with events, which carry none.
	// delay is how long a question is open before it is told of, so that those which come together make one notice.
	delay time.Duration
	// posts is false for a run whose server posts for it.
	posts bool
	print func(string)

	mu sync.Mutex
	// outbox has the settings of the latest attempt.
	outbox  notice.Outbox
	attempt effect.Attempt
	// timer is nil unless a question of this attempt has yet to be told of.
	timer      *time.Timer
	delivering sync.WaitGroup
	noted      []string
}

func (h *herald) use(outbox notice.Outbox) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.outbox = outbox
}

func (h *herald) event(event effect.Event) {
	if event.Type != effect.EventAttempt && event.Type != effect.EventAsked && event.Type != effect.EventEnd {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case event.Type == effect.EventAttempt:
		h.attempt = *event.Attempt
	case event.Type == effect.EventEnd:
		h.timer = nil
	case h.timer == nil && h.outbox.Project != nil && h.outbox.Project.File.Notify.Wants(effect.Waiting):
		h.timer = time.AfterFunc(h.delay, h.tellOfQuestions)
	}
}

// tellOfQuestions is for a run whose other branches go on, perhaps for hours.
func (h *herald) tellOfQuestions() {
	h.mu.Lock()
	isDue := h.timer != nil
	history := h.outbox.Project.History()
	id := h.attempt.Run
	h.timer = nil
	h.mu.Unlock()
	if !isDue {
		return
	}
	if run, err := view.Read(history, id, nil); err == nil && run.Outcome == nil {
		h.tell(run.Report(nil).Outcome)
	}
}

// tell queues what is news in an outcome, and starts to post it.
func (h *herald) tell(outcome effect.Outcome) {
	h.mu.Lock()
	defer h.mu.Unlock()
	outbox := h.outbox
	if outbox.Project == nil || outbox.Project.File.Notify.URL == "" || outcome.Status == effect.Interrupted {
		return
	}
	if err := outbox.Add(outcome, h.attempt.Number); err != nil {
		h.note("no notice is sent: " + err.Error())
	} else if h.posts {
		h.delivering.Go(func() {
			if err := outbox.Deliver(h.ctx); err != nil {
				h.mu.Lock()
				defer h.mu.Unlock()
				h.note("a notice is not posted yet (" + err.Error() + "); the next run, or baton serve, tries again")
			}
		})
	}
}

// note says a thing once. Call it with the lock held.
func (h *herald) note(text string) {
	if !slices.Contains(h.noted, text) {
		h.noted = append(h.noted, text)
		h.print("note: " + plain.Line(text, 400) + "\n")
	}
}

// wait returns once the posts have ended. Close the run first, since a receiver may answer and resume it before it replies.
func (h *herald) wait() {
	h.mu.Lock()
	h.posts = false
	h.mu.Unlock()
	h.delivering.Wait()
}
