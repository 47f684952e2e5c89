package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/baton/baton/cmd/internal/remote/protocol"
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/secret"
)

// deliver packs a report with the agent's edits. What Temporal cannot carry stays here, and the call says where.
// The entries are part of the answer only if another call may follow this one.
func (w *worker) deliver(ctx context.Context, id string, shared *sharedCheckout, report protocol.Report, followable bool) ([]byte, error) {
	if _, err := protocol.Pack(report, nil); err != nil && !followable {
		report.Entries = nil
	}
	if w.secrets.Holds(report.Value) {
		report.Notices = append(slices.Clip(report.Notices), secret.Notice("the answer of call "+id))
	}
	if report.Branch != "" {
		packed, err := w.packWithEdits(ctx, shared, report)
		if err == nil {
			// A branch that cannot be deleted is only clutter.
			_ = shared.files.DeleteBranch(ctx, report.Branch)
			return packed, nil
		}
		fail(&report, fmt.Sprintf("the agent's edits cannot come back as a patch: %v; they are on the branch %s of worker %s, so fetch it from there", err, report.Branch, w.Name))
	}
	packed, err := w.pack(report)
	if err == nil {
		return packed, nil
	}
	kept := w.stateDir("undelivered-" + effect.Hash([]byte(id)) + ".json")
	encoded, _ := effect.JSON(report.Result) // It is made of JSON.
	if err := os.WriteFile(kept, w.secrets.BlankJSON(encoded), 0o600); err != nil {
		kept = "no file (" + err.Error() + ")"
	}
	report.Result, report.Entries, report.Observed = effect.Result{}, nil, protocol.Observed{Unchecked: true}
	fail(&report, fmt.Sprintf("the answer is too large to come back: %v; it is in %s on worker %s", err, kept, w.Name))
	return w.pack(report)
}

func (w *worker) packWithEdits(ctx context.Context, shared *sharedCheckout, report protocol.Report) (packed []byte, err error) {
	if report.Patch, err = shared.files.Patch(ctx, report.Branch); err != nil {
		return nil, err
	}
	if w.secrets.Holds(report.Patch) {
		return nil, errors.New("it holds one of the worker's keys")
	}
	return w.pack(report)
}

// pack gives up the transcript before anything else.
func (w *worker) pack(report protocol.Report) ([]byte, error) {
	packed, err := protocol.Pack(report, w.secrets)
	if err != nil && report.Steps != nil {
		report.Steps = nil
		report.Notices = append(slices.Clip(report.Notices), "a transcript was too large for Temporal to carry, so its end is missing")
		return protocol.Pack(report, w.secrets)
	}
	return packed, err
}

// fail makes a call fail, since part of its work is not where the run would look for it. The answer, if any,
// becomes the failure's text.
func fail(report *protocol.Report, message string) {
	report.Notices = append(slices.Clip(report.Notices), message)
	if report.Failure == nil {
		report.Result = effect.Result{Failure: &effect.Failure{Kind: effect.KindRequest, Message: message, Text: string(report.Value)}}
	}
}
