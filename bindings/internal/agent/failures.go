package agent

import (
	"cmp"
	"errors"
	"strings"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/runtime/effect"
)

func formatFailure(problem error, text string) *effect.Failure {
	failure := effect.Failf(effect.KindFormat, "the answer was still wrong after %d corrections: %s", mostCorrections, problem)
	failure.Text = text
	return failure
}

func truncatedFailure() *effect.Failure {
	return effect.Failf(effect.KindTruncated, "the reply was cut off at the token limit; raise maxTokens, or ask for less in one call")
}

func turnsFailure(turns int64) *effect.Failure {
	return effect.Failf(effect.KindTurns, "no answer within maxTurns (%d); raise it, or split the task", turns)
}

func (j *job) refusalFailure(text string) *effect.Failure {
	return effect.Failf(effect.KindRefusal, "%s refused to answer: %s", j.model, cmp.Or(wire.Excerpt(text), "it gave no reason"))
}

// withText adds what the model did say to a failure. A cap's failure is the runtime's, and stays as it is.
func withText(err error, text string) error {
	const longest = 1 << 20
	failure, ok := errors.AsType[*effect.Failure](err)
	if !ok || failure.Text != "" || failure.Kind == effect.KindLimit {
		return err
	}
	told := *failure
	told.Text = strings.ToValidUTF8(text[:min(len(text), longest)], "")
	return &told
}
