package progress

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/runtime/effect"
)

// DescribeBatch says on one line how far a batch had come at some time.
func DescribeBatch(batch effect.Batch, at time.Time) string {
	submitted := time.UnixMilli(batch.SubmittedAt)
	waited, since := max(at.Sub(submitted), 0).Truncate(time.Second), submitted.Format("15:04")
	if submitted.Format(time.DateOnly) != at.Format(time.DateOnly) {
		since = submitted.Format("Jan 2 15:04")
	}
	text := fmt.Sprintf("%d: %s to %s, ", batch.Number, plain.Count(batch.Requests, "request"), plain.Line(batch.Model, 80))
	switch {
	case batch.State == effect.BatchDropped:
		return text + "not taken"
	case batch.State == effect.BatchCollected:
		return text + fmt.Sprintf("%s answered after %s", plain.Number(batch.Done), waited)
	case batch.State == effect.BatchSubmitting:
		return text + "being submitted since " + since
	case batch.Cancelled:
		text += "being cancelled, "
	case batch.Done > 0:
		text += plain.Number(batch.Done) + " done, "
	}
	return text + fmt.Sprintf("waiting since %s (%s), as %s", since, waited, plain.Line(batch.ID, 80))
}

// openBatches lists those that an attempt has left, whose cost its totals lack.
func openBatches(outcome effect.Outcome, options Options) string {
	if len(outcome.Batches) == 0 {
		return ""
	}
	var out strings.Builder
	for _, batch := range outcome.Batches {
		out.WriteString("batch " + DescribeBatch(batch, time.Now()) + "\n")
	}
	if outcome.Status != effect.Running {
		fmt.Fprintf(&out, "A batch goes on without baton, and is not in the cost until a resume collects it. To end it: %s batch cancel %s\n", cmp.Or(options.Command, "baton"), outcome.Run)
	}
	return out.String()
}
