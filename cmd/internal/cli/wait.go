package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/baton/baton/runtime/effect"
)

// attemptUntilEnd makes an attempt and, with --wait, another whenever the last has stopped until a stated time.
func (s *session) attemptUntilEnd(ctx context.Context) effect.Outcome {
	for {
		workflow, err := s.load()
		if err != nil {
			return s.refused(workflow, err)
		}
		s.closeEngines(1)
		outcome := s.run.Attempt(ctx, workflow, s.options)
		if !s.wait || outcome.GoesOnAt().IsZero() {
			return outcome
		}
		s.herald.tell(outcome)
		s.display.Finish(outcome)
		s.display.Print(fmt.Sprintf("Going on by itself at %s. Ctrl-C ends.\n", outcome.GoesOnAt().Local().Format("2006-01-02 15:04:05 MST")))
		if !s.awaitTurn(ctx, outcome) {
			outcome.Status = effect.Interrupted
			outcome.Error = &effect.Problem{Kind: "interrupted", Message: context.Cause(ctx).Error()}
			return outcome
		}
		s.options.Redo = nil
		s.options.RetryFailed = false
	}
}

// awaitTurn looks at the clock again and again, since a timer stands still while the machine sleeps.
func (s *session) awaitTurn(ctx context.Context, outcome effect.Outcome) bool {
	for {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(followInterval):
		}
		if s.place.History().CanGoOn(outcome) {
			return true
		}
	}
}
